//! Whose code has made an access on the host.

use frontend::loader::{self, Scope, patch};
use frontend::stack::{function_of, is_inside_any};
use liboffload::HostRange;
use std::ffi::CStr;
use std::sync::OnceLock;

/// An object that imports a name with one of these starts has offloading code.
pub(super) const OFFLOADING_IMPORTS: [&[u8]; 6] =
    [b"__tgt_", b"omp_target_", b"GOMP_target", b"GOACC_", b"acc_", b"olInit"];

/// Enough to get from the handler to `realloc`.
const ALLOCATOR_DEPTH: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Code {
    /// The runtime, the loader, the allocator, or the rest of the C library. It may have a lock that judging needs, and
    /// its string functions read beyond what they use.
    Untouchable,
    /// `memcpy`, `memset` or a system call, which use each byte that they get.
    Bulk,
    Other,
}

struct Known {
    untouchable: Vec<HostRange>,
    bulk: Vec<usize>,
    allocators: Vec<usize>,
}

static KNOWN: OnceLock<Known> = OnceLock::new();

pub(super) fn learn() {
    let addresses = |names: &[&CStr]| Vec::from_iter(names.iter().filter_map(|name| Scope::GLOBAL.address(name)));
    let functions = |names: &[&CStr]| {
        Vec::from_iter(addresses(names).into_iter().map(|address| function_of(address + 1)).filter(|&start| start != 0))
    };
    // The first `malloc` may only pass calls on: to glibc, jemalloc, tcmalloc or mimalloc.
    let mut inside = addresses(&[c"malloc", c"__libc_malloc", c"mallctl", c"tc_malloc", c"mi_malloc"]);
    inside.extend(addresses(&[c"gnu_get_libc_version", c"__tls_get_addr"]));
    inside.push(learn as *const () as usize);
    _ = KNOWN.set(Known {
        untouchable: loader::objects_at(&inside).iter().map(loader::Object::extent).collect(),
        bulk: functions(&[c"memcpy", c"memmove", c"memset"]),
        allocators: functions(&[
            c"calloc",
            c"realloc",
            c"__libc_malloc",
            c"__libc_calloc",
            c"__libc_realloc",
            c"__libc_free",
        ]),
    });
}

/// For the instruction that the thread's signal handler has interrupted. It allocates nothing.
pub(super) fn of(access: &page_watch::Access<'_>) -> Code {
    let Some(known) = KNOWN.get() else { return Code::Untouchable };
    let is_system_call = access.registers.is_none();
    if !known.untouchable.iter().any(|object| (object.start()..object.end()).contains(&access.instruction)) {
        return if is_system_call { Code::Bulk } else { Code::Other };
    }
    let is_bulk = is_system_call || known.bulk.contains(&function_of(access.instruction + 1));
    if is_bulk && !is_inside_any(&known.allocators, ALLOCATOR_DEPTH) { Code::Bulk } else { Code::Untouchable }
}

/// Whether the instruction is in the executable, or in a library that has offloading code. Other libraries may stand for
/// ones that know about devices.
pub(super) fn is_programs(instruction: usize) -> bool {
    loader::object_at(instruction).is_some_and(|object| {
        !frontend::system_code::is_system_library(&object)
            && (object.is_executable() || OFFLOADING_IMPORTS.iter().any(|prefix| patch::imports(instruction, prefix)))
    })
}

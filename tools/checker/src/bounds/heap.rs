//! Heap blocks, which the library that `offload check` preloads keeps track of.

use super::{Extent, Fit};
use crate::finding::Severity;
use frontend::loader::{self, function_at, patch};
use host_process::arch::{page_size, weak_symbol};
use std::ops::Range;
use std::os::unix::fs::FileExt;

pub(super) fn fit(section: &Range<usize>) -> Fit {
    type BlockAt = extern "C" fn(address: usize, bounds: &mut [usize; 2]) -> bool;
    // SAFETY: the library defines it with this type, and is never unloaded.
    let Some(block_at) = (unsafe { function_at::<BlockAt>(weak_symbol!("offload_heap_block_at").addr()) }) else {
        return Fit::Unknown;
    };
    let find = |address| {
        let mut bounds = [0; 2];
        let what = || "the host's allocation".to_owned();
        block_at(address, &mut bounds).then(|| Extent {
            addresses: bounds[0]..bounds[1],
            what: what(),
            severity: Severity::Error,
        })
    };
    match Fit::among(section, find) {
        Fit::Beyond(extent) if !agrees_with_glibc(&extent.addresses) || can_free_unseen() => Fit::Unknown,
        fit => fit,
    }
}

/// Whether glibc's word before the block has about the same size. It has not, as a rule, if the record is out of date.
fn agrees_with_glibc(block: &Range<usize>) -> bool {
    const FLAGS: usize = 7;
    const HAS_OWN_PAGES: usize = 2;
    /// The header, rounding, and a remainder that is too small to split off.
    const MOST_SLACK: usize = 64;
    word_at(block.start - size_of::<usize>()).is_some_and(|word| {
        let alignment = 1 << block.start.trailing_zeros();
        let slack = if word & HAS_OWN_PAGES == 0 { MOST_SLACK } else { 2 * page_size() + alignment };
        (block.len()..block.len() + slack).contains(&(word & !FLAGS))
    })
}

/// The page may be gone, or protected, in which case only the process's file can read it.
fn word_at(address: usize) -> Option<usize> {
    let mut bytes = [0; size_of::<usize>()];
    if host_process::read_own_memory(address, &mut bytes) != Some(bytes.len()) {
        let read = || std::fs::File::open("/proc/thread-self/mem")?.read_exact_at(&mut bytes, address as u64);
        host_process::descriptor::above_standard(read).ok()?;
    }
    Some(usize::from_ne_bytes(bytes))
}

/// Whether some library calls glibc directly, as one does that was opened with `RTLD_DEEPBIND`.
fn can_free_unseen() -> bool {
    let glibc = loader::object_at(libc::gnu_get_libc_version as *const () as usize);
    let is_direct = |function: usize| glibc.as_ref().is_none_or(|glibc| glibc.holds(function));
    [c"free", c"realloc"].into_iter().flat_map(patch::bindings).any(is_direct)
        || patch::is_imported(b"__libc_free\0")
        || patch::is_imported(b"__libc_realloc\0")
}

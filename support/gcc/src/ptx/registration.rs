//! The entry points through which an object's constructor and destructor register and unregister its PTX.

use super::registry::{KernelEntry, LIBRARIES, PtxLibrary, VariableEntry};
use crate::images::{self, Format};
use crate::variables::HostVariable;
use frontend::abi::{slice, string};
use frontend::entry_points;
use frontend::loader::Scope;
use std::ffi::{CStr, c_char, c_int, c_uint};

const NVIDIA_PTX: c_int = 5;

#[repr(C)]
struct HostTable {
    functions: *const usize,
    functions_end: *const usize,
    variables: *const [usize; 2],
    variables_end: *const [usize; 2],
}

/// Its lists are in the order of the host's.
#[repr(C)]
struct PtxTable {
    parts: *const Part,
    part_count: c_uint,
    variable_names: *const *const c_char,
    variable_count: c_uint,
    kernels: *const KernelRecord,
    kernel_count: c_uint,
}

#[repr(C)]
struct Part {
    code: *const u8,
    bytes: usize,
}

#[repr(C)]
struct KernelRecord {
    name: *const c_char,
    dimensions: [u16; 3],
}

/// # Safety
/// The tables must be as gcc makes them, and the result must not be used after their object is unloaded.
unsafe fn read(host: &HostTable, ptx: &PtxTable) -> PtxLibrary {
    // SAFETY: the caller vouches for the tables.
    unsafe {
        let name = |name| string(name).map(CStr::to_string_lossy).unwrap_or_default();
        let functions = slice(host.functions, host.functions_end.offset_from_unsigned(host.functions));
        let variables = slice(host.variables, host.variables_end.offset_from_unsigned(host.variables));
        let kernels = slice(ptx.kernels, ptx.kernel_count as usize);
        let variable_names = slice(ptx.variable_names, ptx.variable_count as usize);
        let kernel = |(&host_function, record): (_, &KernelRecord)| KernelEntry {
            host_function,
            name: name(record.name),
            dimensions: record.dimensions,
        };
        let variable = |(&pair, &symbol)| Some(VariableEntry { host: HostVariable::decode(pair)?, name: name(symbol) });
        PtxLibrary {
            has_matching_tables: functions.len() == kernels.len() && variables.len() == variable_names.len(),
            parts: slice(ptx.parts, ptx.part_count as usize).iter().map(|part| slice(part.code, part.bytes)).collect(),
            kernels: functions.iter().zip(kernels).map(kernel).collect(),
            variables: variables.iter().zip(variable_names).filter_map(variable).collect(),
        }
    }
}

/// Returns `None` for the image of another kind of device.
fn ptx_table(version: c_uint, kind: c_int, data: *const usize) -> Option<*const PtxTable> {
    // The upper half is libgomp's version. From 2, which is gcc 13, a word for OpenMP's `requires` comes first.
    let skipped_words = usize::from(version >> 16 > 1);
    (kind == NVIDIA_PTX && !data.is_null()).then(|| data.wrapping_add(skipped_words).cast())
}

/// Calls libgomp's function of that name too, if it is loaded, for the constructs that still go to libgomp.
///
/// # Safety
/// The arguments must be those of the entry point `name`.
unsafe fn forward(name: &CStr, version: c_uint, host: Option<&HostTable>, kind: c_int, data: *const usize) {
    type EntryPoint = unsafe extern "C" fn(c_uint, Option<&HostTable>, c_int, *const usize);
    // SAFETY: both entry points have that type, and the caller vouches for the arguments.
    unsafe {
        if let Some(next) = Scope::NEXT.function::<EntryPoint>(name) {
            next(version, host, kind, data);
        }
    }
}

entry_points! {
    version "GOMP_4.5";

    fn GOMP_offload_register_ver(version: c_uint, host: Option<&HostTable>, kind: c_int, data: *const usize) {
        // SAFETY: from libgomp's version 2, the first word has the bits of OpenMP's `requires`.
        let requirements = if version >> 16 > 1 && !data.is_null() { unsafe { *data as u32 } } else { 0 };
        images::note(if kind == NVIDIA_PTX { Format::Ptx } else { Format::Foreign }, requirements);
        if let (Some(host), Some(ptx)) = (host, ptx_table(version, kind, data)) {
            // SAFETY: gcc made the tables, and unregisters them before their object goes.
            LIBRARIES.register(ptx.addr(), unsafe { read(host, &*ptx) });
        }
        // SAFETY: these are this entry point's arguments.
        unsafe { forward(c"GOMP_offload_register_ver", version, host, kind, data) };
    }

    fn GOMP_offload_unregister_ver(version: c_uint, host: Option<&HostTable>, kind: c_int, data: *const usize) {
        if let Some(ptx) = ptx_table(version, kind, data) {
            LIBRARIES.unregister(ptx.addr());
        }
        // SAFETY: these are this entry point's arguments.
        unsafe { forward(c"GOMP_offload_unregister_ver", version, host, kind, data) };
    }
}

//! How gcc registers a program's PTX.

use crate::gpu::{self, KernelEntry, Library, VariableEntry};
use frontend::abi::{slice, string};
use frontend::entry_points;
use frontend::loader::Scope;
use liboffload::HostRange;
use std::ffi::{CStr, c_char, c_int, c_uint};

const NVIDIA_PTX: c_int = 5;
/// In a variable's size.
const LINK: usize = 1 << 63;

#[repr(C)]
struct HostTable {
    functions: *const usize,
    functions_end: *const usize,
    variables: *const [usize; 2],
    variables_end: *const [usize; 2],
}

/// Its lists are in the order of the host's.
#[repr(C)]
struct Ptx {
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
/// The tables must be as gcc makes them, and the result be dropped when they are unregistered.
unsafe fn read(host: &HostTable, ptx: &Ptx) -> Library {
    // SAFETY: the caller vouches for the tables.
    unsafe {
        let name = |name| string(name).map(CStr::to_string_lossy).unwrap_or_default();
        let functions = slice(host.functions, host.functions_end.offset_from_unsigned(host.functions));
        let variables = slice(host.variables, host.variables_end.offset_from_unsigned(host.variables));
        let (records, names) =
            (slice(ptx.kernels, ptx.kernel_count as usize), slice(ptx.variable_names, ptx.variable_count as usize));
        let kernel = |(&host, record): (_, &KernelRecord)| KernelEntry {
            host,
            name: name(record.name),
            dimensions: record.dimensions,
        };
        let variable = |(&[address, size], &symbol): (&[usize; 2], _)| {
            Some(VariableEntry {
                range: HostRange::new(address, size & !LINK)?,
                name: name(symbol),
                is_link: size & LINK != 0,
            })
        };
        Library {
            address: std::ptr::from_ref(ptx).addr(),
            is_consistent: (functions.len(), variables.len()) == (records.len(), names.len()),
            parts: slice(ptx.parts, ptx.part_count as usize).iter().map(|part| slice(part.code, part.bytes)).collect(),
            kernels: functions.iter().zip(records).map(kernel).collect(),
            variables: variables.iter().zip(names).filter_map(variable).collect(),
        }
    }
}

/// From gcc 13, whose library version in the upper half is 2 or more, OpenMP's requirements come first.
unsafe fn ptx<'a>(version: c_uint, kind: c_int, data: *const usize) -> Option<&'a Ptx> {
    // SAFETY: the caller vouches for the data.
    unsafe { data.wrapping_add(usize::from(version >> 16 > 1)).cast::<Ptx>().as_ref() }
        .filter(|_| kind == NVIDIA_PTX && !data.is_null())
}

/// The program may have gcc's OpenMP too, which stays with libgomp.
unsafe fn pass_on(name: &CStr, version: c_uint, host: Option<&HostTable>, kind: c_int, data: *const usize) {
    type Registration = unsafe extern "C" fn(c_uint, Option<&HostTable>, c_int, *const usize);
    // SAFETY: both functions have that type, and the caller vouches for the arguments.
    unsafe { Scope::NEXT.function::<Registration>(name).inspect(|next| next(version, host, kind, data)) };
}

entry_points! {
    version "GOMP_4.5";

    fn GOMP_offload_register_ver(version: c_uint, host: Option<&HostTable>, kind: c_int, data: *const usize) {
        // SAFETY: the ABI; the library is dropped when it is unregistered.
        unsafe {
            host.zip(ptx(version, kind, data)).inspect(|(host, ptx)| gpu::register(read(host, ptx)));
            pass_on(c"GOMP_offload_register_ver", version, host, kind, data);
        }
    }

    fn GOMP_offload_unregister_ver(version: c_uint, host: Option<&HostTable>, kind: c_int, data: *const usize) {
        // SAFETY: the ABI.
        unsafe {
            ptx(version, kind, data).inspect(|&ptx| gpu::unregister(std::ptr::from_ref(ptx).addr()));
            pass_on(c"GOMP_offload_unregister_ver", version, host, kind, data);
        }
    }
}

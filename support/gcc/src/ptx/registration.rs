//! The entry points through which an object's constructor and destructor register and unregister its PTX.

use super::error::LoadError;
use super::registry::{KernelEntry, LIBRARIES, PtxLibrary, VariableEntry};
use crate::images::{self, Format};
use crate::variables::HostVariable;
use frontend::abi::{slice, string};
use frontend::loader::{Scope, patch};
use frontend::{driver_exit, entry_points};
use liboffload::DeviceKind;
use std::ffi::{CStr, c_char, c_int, c_uint};
use std::mem::MaybeUninit;

const NVIDIA_PTX: c_int = 5;

/// The layout of an object's tables.
#[derive(Clone, Copy)]
struct Version {
    /// libgomp's: 1 for gcc 12, 2 for gcc 13, and 3 for gcc 14 to 16.
    library: u16,
    /// That of the image's own format.
    format: u16,
}

impl Version {
    fn decode(packed: c_uint) -> Self {
        Self { library: (packed >> 16) as u16, format: packed as u16 }
    }

    /// Whether a word for OpenMP's `requires` comes before the image's table.
    fn has_requirements(self) -> bool {
        self.library >= 2
    }

    fn has_indirect_functions(self) -> bool {
        self.library >= 3
    }

    fn check_known(self) -> Result<(), LoadError> {
        let Self { library, format } = self;
        if library <= 3 && format <= 1 { Ok(()) } else { Err(LoadError::NewerVersion { library, format }) }
    }
}

/// From version 3, the start and the end of the list of `indirect` functions follow it.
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
    /// Padding before version 3.
    indirect_count: MaybeUninit<c_uint>,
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
unsafe fn read(version: Version, host: *const HostTable, ptx: *const PtxTable) -> Result<PtxLibrary, LoadError> {
    version.check_known()?;
    // SAFETY: the caller vouches for the tables, and their version says what they have.
    unsafe {
        let (indirect, indirect_count) = if version.has_indirect_functions() {
            let [start, end] = host.add(1).cast::<[*const usize; 2]>().read();
            (slice(start, end.offset_from_unsigned(start)), (*ptx).indirect_count.assume_init() as usize)
        } else {
            (&[][..], 0)
        };
        let (host, ptx) = (&*host, &*ptx);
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
        if [functions.len(), variables.len(), indirect.len()] != [kernels.len(), variable_names.len(), indirect_count] {
            return Err(LoadError::MismatchedTables);
        }
        Ok(PtxLibrary {
            parts: slice(ptx.parts, ptx.part_count as usize).iter().map(|part| slice(part.code, part.bytes)).collect(),
            kernels: functions.iter().zip(kernels).map(kernel).collect(),
            variables: variables.iter().zip(variable_names).filter_map(variable).collect(),
            indirect_functions: indirect.to_vec(),
        })
    }
}

/// Returns `None` for the image of another kind of device.
fn ptx_table(version: c_uint, kind: c_int, data: *const usize) -> Option<*const PtxTable> {
    let skipped_words = usize::from(Version::decode(version).has_requirements());
    (kind == NVIDIA_PTX && !data.is_null()).then(|| data.wrapping_add(skipped_words).cast())
}

/// Calls libgomp's function of that name too, if it is loaded, for the constructs that still go to libgomp.
///
/// # Safety
/// The arguments must be those of the entry point `name`.
unsafe fn forward(name: &CStr, version: c_uint, host: *const HostTable, kind: c_int, data: *const usize) {
    type EntryPoint = unsafe extern "C" fn(c_uint, *const HostTable, c_int, *const usize);
    // SAFETY: both entry points have that type, and the caller vouches for the arguments.
    unsafe {
        if let Some(next) = Scope::NEXT.function::<EntryPoint>(name) {
            next(version, host, kind, data);
        }
    }
}

/// To be called when this library is loaded. An executable registers its PTX only after it has constructed its globals,
/// whose destructors would then come too late to offload.
pub fn on_load() {
    if patch::executable_imports(b"GOMP_offload_register_ver\0") {
        driver_exit::expect_use(DeviceKind::Cuda);
    }
}

entry_points! {
    version "GOMP_4.5";

    fn GOMP_offload_register_ver(version: c_uint, host: *const HostTable, kind: c_int, data: *const usize) {
        let decoded = Version::decode(version);
        if let Some(ptx) = ptx_table(version, kind, data).filter(|_| !host.is_null()) {
            // SAFETY: gcc made the tables, and unregisters them before their object goes.
            LIBRARIES.register(ptx.addr(), unsafe { read(decoded, host, ptx) });
            driver_exit::expect_use(DeviceKind::Cuda);
        }
        let has_requirements = decoded.has_requirements() && decoded.check_known().is_ok() && !data.is_null();
        // SAFETY: that version's data starts with the word.
        let requirements = if has_requirements { unsafe { *data as u32 } } else { 0 };
        images::note(if kind == NVIDIA_PTX { Format::Ptx } else { Format::Foreign }, requirements);
        // SAFETY: these are this entry point's arguments.
        unsafe { forward(c"GOMP_offload_register_ver", version, host, kind, data) };
    }

    fn GOMP_offload_unregister_ver(version: c_uint, host: *const HostTable, kind: c_int, data: *const usize) {
        if let Some(ptx) = ptx_table(version, kind, data) {
            LIBRARIES.unregister(ptx.addr());
        }
        // SAFETY: these are this entry point's arguments.
        unsafe { forward(c"GOMP_offload_unregister_ver", version, host, kind, data) };
    }
}

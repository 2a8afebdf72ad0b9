//! The client's side of NVTX 3, which is headers with no library.
//!
//! A client loads the profiler's injection library and hands it tables of slots, in which that stores its functions. Each
//! library of a process is a client with slots of its own, so the program's use of NVTX is not affected.

use super::Profiler;
use frontend::loader::{Scope, function_at};
use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering};

const SETTING: &str = "NVTX_INJECTION64_PATH";
const RECORDER: &str = "liboffload-recorder.so";
const DOMAIN: &CStr = c"offload";
const VERSION: u16 = 3;

/// The number of callback ids in each `NvtxCallbackModule`, from 1 on. Ids start at 1, and count the invalid 0.
const MODULE_SIZES: [usize; 6] = [16, 9, 15, 7, 16, 7];
const LARGEST_MODULE: usize = 16;
/// The index of `NVTX_CB_MODULE_CORE2`, and the ids of its functions.
const CORE2: usize = 4;
const DOMAIN_RANGE_PUSH_EX: usize = 4;
const DOMAIN_RANGE_POP: usize = 5;
const DOMAIN_CREATE_A: usize = 12;

static SLOTS: [[AtomicUsize; LARGEST_MODULE]; MODULE_SIZES.len()] =
    [const { [const { AtomicUsize::new(0) }; LARGEST_MODULE] }; MODULE_SIZES.len()];

/// Each module's pointers to its slots, with null before and after them.
static TABLES: [[Option<&AtomicUsize>; LARGEST_MODULE + 1]; MODULE_SIZES.len()] = {
    let mut tables = [[None; LARGEST_MODULE + 1]; MODULE_SIZES.len()];
    let mut index = 0;
    while index < MODULE_SIZES.len() * LARGEST_MODULE {
        let (module, id) = (index / LARGEST_MODULE, index % LARGEST_MODULE);
        if id > 0 && id < MODULE_SIZES[module] {
            tables[module][id] = Some(&SLOTS[module][id]);
        }
        index += 1;
    }
    tables
};

/// `NvtxExportTableCallbacks`
#[repr(C)]
struct Callbacks {
    size: usize,
    module_table: extern "C" fn(c_uint, Option<&mut *const c_void>, Option<&mut c_uint>) -> c_int,
}

/// `NvtxExportTableVersionInfo`
#[repr(C)]
struct VersionInfo {
    size: usize,
    version: u32,
    reserved: u32,
    set_injection_version: extern "C" fn(u32),
}

/// `nvtxEventAttributes_t`
#[derive(Default)]
#[repr(C)]
struct Attributes {
    version: u16,
    size: u16,
    category: u32,
    color_type: i32,
    color: u32,
    payload_type: i32,
    reserved: i32,
    payload: u64,
    message_type: i32,
    message: *const c_char,
}

extern "C" fn export_table(id: u32) -> *const c_void {
    const CALLBACKS_ID: u32 = 1;
    const VERSION_INFO_ID: u32 = 3;
    extern "C" fn set_injection_version(_: u32) {}
    static CALLBACKS: Callbacks = Callbacks { size: size_of::<Callbacks>(), module_table };
    static VERSION_INFO: VersionInfo =
        VersionInfo { size: size_of::<VersionInfo>(), version: VERSION as u32, reserved: 0, set_injection_version };
    match id {
        CALLBACKS_ID => (&raw const CALLBACKS).cast(),
        VERSION_INFO_ID => (&raw const VERSION_INFO).cast(),
        _ => ptr::null(),
    }
}

extern "C" fn module_table(module: c_uint, table: Option<&mut *const c_void>, size: Option<&mut c_uint>) -> c_int {
    let Some(index) = (module as usize).checked_sub(1).filter(|&index| index < TABLES.len()) else { return 0 };
    if let Some(table) = table {
        *table = TABLES[index].as_ptr().cast();
    }
    if let Some(size) = size {
        *size = MODULE_SIZES[index] as c_uint;
    }
    1
}

/// Nsight Systems, Nsight Compute, or any other NVTX injection library. The ranges are in the domain `offload`.
pub struct Nvtx {
    domain: usize,
}

/// What the injection has stored for a function of the module with domains. It may change that at any time.
///
/// # Safety
/// `F` must be the pointer type of the function that has `id`.
unsafe fn function<F: Copy>(id: usize) -> Option<F> {
    // SAFETY: a slot is 0 or such a function.
    unsafe { function_at(SLOTS[CORE2][id].load(Ordering::Relaxed)) }
}

impl Profiler for Nvtx {
    const PREFIX: &str = "";

    fn is_attached() -> bool {
        // The recorder wants only the program's own ranges.
        std::env::var_os(SETTING).is_some_and(|path| !path.is_empty() && !Path::new(&path).ends_with(RECORDER))
    }

    fn connect() -> Result<Option<Self>, String> {
        type Initialize = extern "C" fn(extern "C" fn(u32) -> *const c_void) -> c_int;
        let path = CString::new(std::env::var_os(SETTING).unwrap_or_default().into_vec()).unwrap_or_default();
        // SAFETY: the profiler has asked for this library to be loaded.
        let library =
            unsafe { Scope::open(&path) }.map_err(|reason| format!("{SETTING} cannot be loaded: {reason}"))?;
        // SAFETY: that is its type in NVTX's headers.
        let initialize = unsafe { library.function::<Initialize>(c"InitializeInjectionNvtx2") }
            .ok_or_else(|| format!("{SETTING} names a library without InitializeInjectionNvtx2"))?;
        if initialize(export_table) == 0 {
            return Ok(None);
        }
        // SAFETY: that is the type of `nvtxDomainCreateA`.
        let create = unsafe { function::<extern "C" fn(*const c_char) -> usize>(DOMAIN_CREATE_A) };
        Ok(Some(Self { domain: create.map_or(0, |create| create(DOMAIN.as_ptr())) }))
    }

    fn push(&self, name: &CStr, bytes: usize) {
        const ASCII: i32 = 1;
        const UNSIGNED_64: i32 = 1;
        let attributes = Attributes {
            version: VERSION,
            size: size_of::<Attributes>() as u16,
            payload_type: if bytes == 0 { 0 } else { UNSIGNED_64 },
            payload: bytes as u64,
            message_type: ASCII,
            message: name.as_ptr(),
            ..Attributes::default()
        };
        // SAFETY: that is the type of `nvtxDomainRangePushEx`.
        if let Some(push) = unsafe { function::<extern "C" fn(usize, &Attributes) -> c_int>(DOMAIN_RANGE_PUSH_EX) } {
            push(self.domain, &attributes);
        }
    }

    fn pop(&self) {
        // SAFETY: that is the type of `nvtxDomainRangePop`.
        if let Some(pop) = unsafe { function::<extern "C" fn(usize) -> c_int>(DOMAIN_RANGE_POP) } {
            pop(self.domain);
        }
    }
}

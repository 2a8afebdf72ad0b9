//! Stands in front of ROCTx and `omp_control_tool` under `offload record`, and hands their calls to the recorder.
//!
//! The recorder itself is not preloaded, since a runtime would then start it in place of the user's own OMPT tool.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};

const RECORDER: &[u8] = b"liboffload-recorder.so";

/// Tells this library from the real ones.
#[unsafe(export_name = "offload_interposer")]
static MARK: u8 = 0;

/// Loads the recorder from this library's folder. Null if that fails.
#[cold]
fn find(name: &CStr) -> *mut c_void {
    // SAFETY: the address is in this library, so `dladdr` gives its path. The recorder is sound to load at any time.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        if libc::dladdr(find as *const c_void, &raw mut info) == 0 {
            return null_mut();
        }
        let own = CStr::from_ptr(info.dli_fname).to_bytes();
        let folder = &own[..own.iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash + 1)];
        let recorder =
            libc::dlopen(CString::new([folder, RECORDER].concat()).unwrap_or_default().as_ptr(), libc::RTLD_LAZY);
        if recorder.is_null() { null_mut() } else { libc::dlsym(recorder, name.as_ptr()) }
    }
}

/// Each function comes with what it gives if there is no recorder.
macro_rules! forward {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty = $otherwise:expr;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> $result {
            const NAME: &CStr = match CStr::from_bytes_with_nul(concat!("offload_recorder_", stringify!($name), "\0").as_bytes()) {
                Ok(name) => name,
                Err(_) => unreachable!(),
            };
            static TARGET: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
            if TARGET.load(Ordering::Acquire).is_null() {
                TARGET.store(find(NAME), Ordering::Release);
            }
            type Function = unsafe extern "C" fn($($type),*) -> $result;
            // SAFETY: the recorder's function has the same type, and asks of its arguments what this one does.
            unsafe {
                match std::mem::transmute::<*mut c_void, Option<Function>>(TARGET.load(Ordering::Acquire)) {
                    Some(function) => function($($argument),*),
                    None => $otherwise,
                }
            }
        }
    )*};
}

forward! {
    fn omp_control_tool(command: c_int, modifier: c_int, argument: *mut c_void) -> c_int = -2;
    fn roctxMarkA(text: *const c_char) -> () = ();
    fn roctxRangePushA(text: *const c_char) -> c_int = -1;
    fn roctxRangePop() -> c_int = -1;
    fn roctxRangeStartA(text: *const c_char) -> u64 = 0;
    fn roctxRangeStop(id: u64) -> () = ();
    fn roctxProfilerPause(thread: u64) -> c_int = -1;
    fn roctxProfilerResume(thread: u64) -> c_int = -1;
}

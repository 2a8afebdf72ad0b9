//! ROCTx, which is a library that AMD's profilers hook.
//!
//! A program may link it with no profiler there, so what tells is the variable that each profiler sets for its own tool.

use super::Profiler;
use frontend::loader::Scope;
use frontend::settings::{self, parse_switch};
use std::ffi::{CStr, c_char, c_int};

/// rocprofv3 puts its folder on the library path, and preloads it for `--marker-trace` but not for `--kernel-rename`.
const SDK_LIBRARY: &CStr = c"librocprofiler-sdk-roctx.so";

/// rocprofv3, or an earlier rocprof.
pub struct Roctx {
    push: extern "C" fn(*const c_char) -> c_int,
    pop: extern "C" fn() -> c_int,
}

fn is_on(name: &'static str) -> bool {
    matches!(settings::read(name, "", parse_switch), Ok(Some(true)))
}

fn is_under_rocprofv3() -> bool {
    is_on("ROCPROF_MARKER_API_TRACE") || is_on("ROCPROF_KERNEL_RENAME")
}

fn is_under_earlier_rocprof() -> bool {
    is_on("ROCPROFILER_ROCTX_TRACE") || std::env::var("ROCTRACER_DOMAIN").is_ok_and(|list| list.contains("roctx"))
}

/// Where the process's ROCTx is. The recorder's interposer is passed over, since it would take our ranges for the program's.
fn linked() -> Option<Scope> {
    const INTERPOSER_MARK: &CStr = c"offload_interposer";
    if Scope::GLOBAL.address(INTERPOSER_MARK).is_none() {
        return Some(Scope::GLOBAL);
    }
    Scope::all_defining(c"roctxRangePushA").into_iter().find(|library| !library.defines(INTERPOSER_MARK))
}

impl Roctx {
    fn find(scope: Scope) -> Option<Self> {
        // SAFETY: these are their types in `roctx.h`.
        unsafe { Some(Self { push: scope.function(c"roctxRangePushA")?, pop: scope.function(c"roctxRangePop")? }) }
    }
}

impl Profiler for Roctx {
    /// It has no domains.
    const PREFIX: &str = "offload: ";

    fn is_attached() -> bool {
        is_under_rocprofv3() || is_under_earlier_rocprof()
    }

    fn connect() -> Result<Option<Self>, String> {
        let found = if is_under_rocprofv3() {
            // SAFETY: it is the profiler's own library. It comes first, since rocprofv3 does not hear the earlier one.
            let library = unsafe { Scope::open(SDK_LIBRARY) };
            library
                .as_ref()
                .ok()
                .copied()
                .or_else(linked)
                .and_then(Self::find)
                .ok_or_else(|| format!("rocprofv3's ROCTx cannot be loaded: {}", library.err().unwrap_or_default()))
        } else {
            // These hook only a library that is there when they start, so it is too late to load one.
            linked()
                .and_then(Self::find)
                .ok_or_else(|| "this rocprof needs libroctx64.so linked or preloaded".to_owned())
        };
        found.map(Some)
    }

    fn push(&self, name: &CStr, _: usize) {
        (self.push)(name.as_ptr());
    }

    fn pop(&self) {
        (self.pop)();
    }
}

//! Finds the tools, and lets each register its callbacks.

use super::registry::{self, Callback, register, unregister};
use super::{completion, launch_geometry};
use frontend::gate::{Gate, IfStuck};
use frontend::loader::{self, Scope};
use frontend::settings::{self, EXTRA_TOOLS};
use std::ffi::{CStr, c_char, c_int};
use std::sync::atomic::{AtomicBool, Ordering};

const ENTRY: &CStr = c"acc_register_library";

type Register = extern "C" fn(c_int, Option<Callback>, c_int);
type RegisterLibrary = extern "C" fn(Register, Register, unsafe extern "C" fn(*const c_char) -> usize);

/// OpenACC defines no inquiry routines, so there are only those of the interface and its extension to find.
///
/// # Safety
/// `name` must be null or a C string.
pub(crate) unsafe extern "C" fn lookup(name: *const c_char) -> usize {
    // SAFETY: the caller vouches for it.
    match unsafe { frontend::abi::string(name) }.map(CStr::to_bytes) {
        Some(b"acc_prof_register") => register as Register as usize,
        Some(b"acc_prof_unregister") => unregister as Register as usize,
        Some(b"acc_prof_lookup") => lookup as *const () as usize,
        Some(b"accx_register_completion") => completion::register as *const () as usize,
        Some(b"accx_get_operation_id") => completion::current_id as *const () as usize,
        Some(b"accx_register_release_completion") => completion::register_for_releases as *const () as usize,
        Some(b"accx_get_release_id") => completion::current_release_id as *const () as usize,
        Some(b"accx_get_launch_geometry") => launch_geometry::get as *const () as usize,
        _ => 0,
    }
}

/// Runs before the first event. `shut_down` is called before any tool's destructors, to give it its last events.
pub(crate) fn load_tools(shut_down: fn()) {
    static GATE: Gate = Gate::new();
    static IS_DONE: AtomicBool = AtomicBool::new(false);
    GATE.pass(IfStuck::Overtake, || {
        if IS_DONE.load(Ordering::Acquire) {
            return;
        }
        let (started, tools) = (started_by_libgomp(), find_tools());
        if !IS_DONE.swap(true, Ordering::AcqRel) {
            for tool in tools {
                // SAFETY: that is the type of `acc_register_library`.
                let Some(register_library) = (unsafe { tool.function::<RegisterLibrary>(ENTRY) }) else { continue };
                if !started.contains(&tool) {
                    register_library(register, unregister, lookup);
                }
                frontend::before_destructors(register_library as usize, shut_down);
            }
        }
    });
}

/// Each runtime has a stand-in, so that the linker exports the definition in an executable.
fn is_tool(scope: &Scope) -> bool {
    scope.defines(ENTRY) && !scope.defines(c"acc_prof_register")
}

/// It loads and starts none.
pub(crate) fn could_have_tool() -> bool {
    !settings::paths("ACC_PROFLIB", b";:").is_empty() || Scope::all_defining(ENTRY).iter().any(is_tool)
}

/// Those in the process, those of `ACC_PROFLIB`, and those of `offload run --tool`.
fn find_tools() -> Vec<Scope> {
    // Nsight Systems has one library for all that it traces, and names it in `ACC_PROFLIB` if that includes OpenACC.
    // Starting it otherwise can crash.
    let is_nsight = |scope: &Scope| scope.defines(c"InitializeToolsInjection");
    let mut tools: Vec<Scope> =
        Scope::all_defining(ENTRY).into_iter().filter(|own| is_tool(own) && !is_nsight(own)).collect();
    let acc_proflib = settings::paths("ACC_PROFLIB", b";:");
    for path in acc_proflib.iter().chain(&settings::paths(EXTRA_TOOLS, b":")) {
        let warn = |reason: &str| {
            frontend::line(format_args!(
                "warning: the profiling library {} is not used: {reason}",
                path.to_string_lossy()
            ))
        };
        // SAFETY: the user has asked for this library to be loaded.
        match unsafe { Scope::open(path) } {
            Ok(scope) if tools.contains(&scope) => {}
            Ok(scope) if is_tool(&scope) => tools.push(scope),
            Ok(_) if acc_proflib.contains(path) => warn("it defines no acc_register_library"),
            // It is for another language.
            Ok(_) => {}
            Err(reason) => warn(&reason),
        }
    }
    tools
}

/// libgomp's constructor starts the tools of `ACC_PROFLIB`, and the functions that it gives them are this library's.
fn started_by_libgomp() -> Vec<Scope> {
    let has_registered = |tool: &Scope| {
        let object = tool.address(ENTRY).and_then(loader::object_at);
        object.is_some_and(|object| registry::addresses().into_iter().any(|callback| object.holds(callback)))
    };
    let paths = settings::paths("ACC_PROFLIB", b";");
    if paths.is_empty() || Scope::loaded(c"libgomp.so.1").is_none() {
        return Vec::new();
    }
    paths.iter().filter_map(|path| Scope::loaded(path)).filter(has_registered).collect()
}

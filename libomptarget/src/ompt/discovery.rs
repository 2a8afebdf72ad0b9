//! Finds the tools that want to run.

use super::tool::MAX_TOOLS;
use crate::error::Error;
use crate::omp_tools::{START_TOOL, StartResult, StartTool};
use crate::{host, warning};
use frontend::loader::{self, Object, Scope};
use frontend::settings::{self, EXTRA_TOOLS};
use frontend::tsan;
use std::cell::Cell;
use std::ffi::{CStr, CString, c_char, c_uint};
use std::ptr::NonNull;

/// The standard list, of which the first willing tool runs.
const CANDIDATES: &str = "OMP_TOOL_LIBRARIES";

thread_local!(static IS_SEARCHING: Cell<bool> = const { Cell::new(false) });

/// What `ompt_start_tool` is told about the runtime.
#[derive(Clone, Copy)]
pub(super) struct Versions {
    pub(super) openmp: c_uint,
    pub(super) runtime: *const c_char,
}

/// Whether a variable names any tool.
pub(crate) fn is_tool_named() -> bool {
    !paths(CANDIDATES).is_empty() || !extra_tools().is_empty()
}

/// Whether a tool is part of the process already. `host_runtime` is an address in that, which is no tool.
pub(crate) fn has_resident_tool(host_runtime: usize) -> bool {
    let this_library = is_tool_named as fn() -> bool as usize;
    let is_runtime = |object: &Object| object.holds(host_runtime) || object.holds(this_library);
    !loader::patch::objects_naming(START_TOOL).iter().all(is_runtime)
}

/// Whether this thread is in [`find_tools`].
pub(super) fn is_searching() -> bool {
    IS_SEARCHING.get()
}

/// Calls the first `ompt_start_tool` in `scope`. `None` if there is none, or it declines.
pub(super) fn ask(scope: Scope, versions: Versions) -> Option<NonNull<StartResult>> {
    // SAFETY: that is the type of `ompt_start_tool`.
    let start_tool = unsafe { scope.function::<StartTool>(START_TOOL) }?;
    NonNull::new(start_tool(versions.openmp, versions.runtime))
}

/// Asks what comes after this library. Under a profiler that wraps `dlsym`, libomp passes the question back here.
pub(super) fn ask_next(versions: Versions) -> Option<NonNull<StartResult>> {
    thread_local!(static IS_ASKING: Cell<bool> = const { Cell::new(false) });
    if IS_ASKING.replace(true) {
        return None;
    }
    let answer = ask(Scope::NEXT, versions);
    IS_ASKING.set(false);
    answer
}

/// The one tool that OpenMP's rules choose, or else Archer, and then the extra ones. No library is asked twice.
pub(super) fn find_tools(versions: Versions) -> Vec<NonNull<StartResult>> {
    IS_SEARCHING.set(true);
    let mut asked = vec![Scope::GLOBAL.address(START_TOOL)];
    let mut ask_library = |path: &CStr| {
        let scope = open_tool(path).map_err(warning::print).ok()?;
        let start_tool = scope.address(START_TOOL);
        if asked.contains(&start_tool) {
            return None;
        }
        asked.push(start_tool);
        ask(scope, versions)
    };
    let standard = ask(Scope::GLOBAL, versions).or_else(|| paths(CANDIDATES).iter().find_map(|path| ask_library(path)));
    // libomp would try Archer next, but not once this library has answered it with any other tool.
    let archer = || tsan::open_archer(host::get().filter(|host| host.ompt().is_some())?.address());
    let mut found = Vec::from_iter(standard.or_else(|| ask(archer()?, versions)));
    for path in extra_tools() {
        // SAFETY: the user has asked for this library to be loaded.
        if unsafe { Scope::open(&path) }.is_ok_and(|scope| !scope.defines(START_TOOL)) {
            // It is for another language.
            continue;
        }
        if found.len() < MAX_TOOLS {
            found.extend(ask_library(&path).filter(|result| !found.contains(result)));
        } else {
            warning::print(Error::TooManyTools { path: path.to_string_lossy().into(), limit: MAX_TOOLS });
        }
    }
    IS_SEARCHING.set(false);
    found
}

fn open_tool(path: &CStr) -> Result<Scope, Error> {
    let refusal = |reason| Error::ToolLoad { path: path.to_string_lossy().into(), reason };
    // SAFETY: the user has asked for this library to be loaded.
    let scope = unsafe { Scope::open(path) }.map_err(refusal)?;
    if scope.defines(START_TOOL) { Ok(scope) } else { Err(refusal("it defines no ompt_start_tool".to_owned())) }
}

fn paths(setting: &str) -> Vec<CString> {
    settings::paths(setting, b":")
}

fn extra_tools() -> Vec<CString> {
    paths(EXTRA_TOOLS).into_iter().chain(crate::settings::profiler()).collect()
}

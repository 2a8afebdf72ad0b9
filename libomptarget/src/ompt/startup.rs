//! Finds the tools, and starts and ends them through libomp, to which this library is the one tool.
//!
//! libomp calls `ompt_start_tool` through a slot that the dynamic loader fills with the first definition, which may
//! be a tool's. So that slot is pointed here. If libomp has started before that, it has its tool already, and the
//! callbacks are fetched through `ompt_libomp_connect`, as LLVM's runtime does.

use super::tool::{self, MAX_TOOLS, TOOLS};
use super::types::{Lookup, StartResult, StartTool, TARGET_EVENTS};
use super::{host, tasks};
use crate::error::Error;
use crate::libomp::Libomp;
use crate::loader::{self, Object, Scope};
use crate::runtime::Runtime;
use crate::{libomp, report};
use frontend::settings::{self, EXTRA_TOOLS};
use std::ffi::{CStr, CString, c_char, c_int, c_uint};
use std::ptr;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

const START_TOOL: &CStr = c"ompt_start_tool";
/// The standard list, of which the first willing tool runs.
const CANDIDATES: &str = "OMP_TOOL_LIBRARIES";

/// Whether libomp has asked this library for a tool.
static WAS_ASKED: AtomicBool = AtomicBool::new(false);
/// Whether libomp will call [`finalize`].
static IS_LIBOMPS_TOOL: AtomicBool = AtomicBool::new(false);
/// Whether registering a library has no more cause to start libomp.
static IS_START_SETTLED: AtomicBool = AtomicBool::new(false);

/// Runs when this library is loaded.
pub(crate) fn prepare() {
    let Some(libomp) = libomp::get() else { return };
    become_libomps_tool(libomp);
    // Static objects that are made before the program starts last until their library's destructors, and so past all
    // offloading; later ones are destroyed first. But a tool that is already in the process is not constructed yet.
    if is_tool_named() && !has_resident_tool(libomp) {
        libomp.join();
    }
}

fn is_tool_named() -> bool {
    !paths(CANDIDATES).is_empty() || !extra_tools().is_empty()
}

fn has_resident_tool(libomp: &Libomp) -> bool {
    let is_runtime = |object: &Object| object.holds(libomp.address) || object.holds(start_tools as StartTool as usize);
    !loader::patch::objects_naming(START_TOOL).iter().all(is_runtime)
}

fn become_libomps_tool(libomp: &Libomp) {
    if !WAS_ASKED.load(Ordering::Acquire) && !IS_START_SETTLED.load(Ordering::Relaxed) {
        // SAFETY: the replacement has the same type, and libomp is relocated before any constructor runs.
        unsafe { loader::patch::redirect(&[libomp.address], START_TOOL, start_tools as StartTool as usize) };
    }
}

/// Runs in the constructor of each library that registers device code, which may have brought libomp along.
///
/// libomp starts under a lock of its own and then calls the loader, and a constructor that offloads takes the two in
/// the other order. So libomp is started here, as LLVM's runtime does, before any thread can reach a construct.
pub(crate) fn notice_new_code(library: usize) {
    let Some(libomp) = libomp::get() else { return };
    become_libomps_tool(libomp);
    tasks::watch_code(&[library]);
    if WAS_ASKED.load(Ordering::Acquire) || IS_START_SETTLED.load(Ordering::Relaxed) {
        return;
    }
    if libomp.is_out_of_others_reach(library) {
        IS_START_SETTLED.store(true, Ordering::Relaxed);
        // A tool that is linked in may not be constructed yet.
        if !has_resident_tool(libomp) {
            let _postponed = frontend::cancel::postpone();
            libomp.join();
        }
    }
}

/// Makes sure that the tools have been started, before the first device is.
pub(crate) fn start() {
    static CONNECT: Once = Once::new();
    let Some(libomp) = libomp::get() else { return };
    let _postponed = frontend::cancel::postpone();
    become_libomps_tool(libomp);
    libomp.join();
    IS_START_SETTLED.store(true, Ordering::Relaxed);
    if let Some(connect) = libomp.connect.filter(|_| !WAS_ASKED.load(Ordering::Acquire)) {
        // SAFETY: it takes a start result, which it keeps.
        CONNECT.call_once(|| unsafe { connect(leak_result(adopt, None).cast()) });
    }
}

/// Runs when the process ends.
pub(crate) fn shut_down() {
    if IS_LIBOMPS_TOOL.load(Ordering::Acquire) {
        tool::close_devices();
    } else {
        tool::active_tools().for_each(tool::Tool::finalize);
    }
}

/// For a process in which libomp is loaded after this library, and starts before any device code is registered.
#[unsafe(no_mangle)]
extern "C" fn ompt_start_tool(version: c_uint, runtime: *const c_char) -> *mut StartResult {
    start_tools(version, runtime)
}

extern "C" fn start_tools(version: c_uint, runtime: *const c_char) -> *mut StartResult {
    let ask = |scope: Scope| {
        // SAFETY: that is the type of `ompt_start_tool`.
        let start = unsafe { scope.function::<StartTool>(START_TOOL) };
        start.map(|start| start(version, runtime)).filter(|result| !result.is_null())
    };
    let _postponed = frontend::cancel::postpone();
    if WAS_ASKED.swap(true, Ordering::AcqRel) {
        // The search below has come to this library, and goes on behind it.
        return ask(Scope::NEXT).unwrap_or(ptr::null_mut());
    }
    let mut asked = vec![Scope::GLOBAL.address(START_TOOL)];
    let mut ask_library = |path: &CStr| {
        let scope = open_tool(path).inspect_err(|error| report::line(format_args!("warning: {error}"))).ok()?;
        let start = scope.address(START_TOOL);
        let is_new = !asked.contains(&start);
        asked.push(start);
        is_new.then(|| ask(scope))?
    };
    let standard = ask(Scope::GLOBAL).or_else(|| paths(CANDIDATES).iter().find_map(|path| ask_library(path)));
    let mut results = Vec::from_iter(standard);
    for path in extra_tools() {
        // SAFETY: the user has asked for this library to be loaded.
        if unsafe { Scope::open(&path) }.is_ok_and(|scope| !scope.defines(START_TOOL)) {
            // It is for another language.
            continue;
        }
        if results.len() < MAX_TOOLS {
            results.extend(ask_library(&path).filter(|result| !results.contains(result)));
        } else {
            report::line(format_args!(
                "warning: {}",
                Error::TooManyTools { path: path.to_string_lossy().into(), limit: MAX_TOOLS }
            ));
        }
    }
    TOOLS.iter().zip(&results).for_each(|(tool, &result)| tool.start.store(result, Ordering::Release));
    if results.is_empty() { ptr::null_mut() } else { leak_result(initialize, Some(finalize)) }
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

fn leak_result(
    initialize: extern "C" fn(Lookup, c_int, *mut u64) -> c_int,
    finalize: Option<extern "C" fn(*mut u64)>,
) -> *mut StartResult {
    Box::into_raw(Box::new(StartResult { initialize: Some(initialize), finalize, data: 0 }))
}

/// The first tool that accepts gets libomp's own events too.
extern "C" fn initialize(lookup: Lookup, _: c_int, _: *mut u64) -> c_int {
    let _postponed = frontend::cancel::postpone();
    host::connect(lookup);
    for tool in &TOOLS {
        let start = tool.start.load(Ordering::Acquire);
        // SAFETY: a tool's result stays valid until its finalizer has run.
        let Some(initialize) = unsafe { start.as_ref() }.and_then(|start| start.initialize) else { continue };
        if !tool::has_tools() {
            host::give_events_to(tool);
        }
        // SAFETY: as above.
        if initialize(host::lookup_for(tool), Runtime::get().host_number(), unsafe { &raw mut (*start).data }) != 0 {
            tool.activate();
            frontend::before_destructors(initialize as usize, || tool.close_devices());
        } else {
            host::take_events_from(tool);
        }
    }
    if tool::has_tools() {
        tasks::watch();
        IS_LIBOMPS_TOOL.store(true, Ordering::Release);
    }
    tool::has_tools().into()
}

extern "C" fn finalize(_: *mut u64) {
    IS_LIBOMPS_TOOL.store(false, Ordering::Release);
    tool::close_devices();
    tool::active_tools().for_each(tool::Tool::finalize);
}

/// Takes over the target callbacks of a tool that libomp started by itself.
extern "C" fn adopt(lookup: Lookup, _: c_int, _: *mut u64) -> c_int {
    // SAFETY: that is the type of `ompt_get_callback`.
    let get = unsafe {
        loader::function_at::<extern "C" fn(c_uint, &mut usize) -> c_int>(lookup(c"ompt_get_callback".as_ptr()))
    };
    for event in TARGET_EVENTS {
        let mut callback = 0;
        if get.is_some_and(|get| get(event, &mut callback) != 0) {
            // SAFETY: the tool registered it for this event.
            unsafe { TOOLS[0].register(event, callback) };
        }
    }
    tasks::adopt(lookup);
    // libomp's destructor calls this tool's finalizer, with no word to this library first.
    frontend::before_destructors(lookup as usize, tool::close_devices);
    TOOLS[0].activate();
    1
}

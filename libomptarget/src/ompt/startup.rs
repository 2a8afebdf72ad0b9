//! Starts and ends the tools. There are three cases:
//!
//! - The host runtime starts this library as its one tool, and this library starts the real ones.
//! - The host runtime started before this library was loaded, and has its tool. That tool's callbacks are adopted.
//! - No host runtime has OMPT when a device is first used. This library starts the tools by itself.

use super::dialect::Dialect;
use super::discovery::{self, Versions};
use super::tool::{self, TOOLS, Tool};
use super::{device_interface, host_events, lookup};
use crate::host::{self, HostOmpt, HostRuntime};
use crate::omp_tools::{Lookup, StartResult, TARGET_EVENTS, entry_point};
use crate::runtime::Runtime;
use crate::settings;
use frontend::gate::{Gate, IfStuck};
use std::ffi::{c_char, c_int, c_uint};
use std::ptr::{self, NonNull};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

/// Whether the host runtime has asked this library for a tool.
static WAS_ASKED: AtomicBool = AtomicBool::new(false);
/// Whether the host runtime will call [`finalize_for_host`].
static IS_HOSTS_TOOL: AtomicBool = AtomicBool::new(false);
/// Whether registering a library no longer has to start the host runtime.
static IS_HOST_START_SETTLED: AtomicBool = AtomicBool::new(false);
/// Set by the one search whose tools run.
static HAS_CHOSEN_TOOLS: AtomicBool = AtomicBool::new(false);

/// Runs when this library is loaded.
pub(crate) fn on_load() {
    let Some(host) = host::get() else { return };
    become_hosts_tool(host);
    // Static objects that are made before the program starts last until their library's destructors, and so past all
    // offloading; later ones are destroyed first. But a tool that is already in the process is not constructed yet.
    if discovery::is_tool_named() && !discovery::has_resident_tool(host.address()) {
        host.start();
    }
}

/// Runs in the constructor of each library that registers device code, which may have brought the host runtime along.
///
/// libomp starts under a lock of its own and then calls the loader, and a constructor that offloads takes the two in
/// the other order. So it is started here, as by LLVM's runtime, before any thread can reach a construct.
pub(crate) fn on_new_code(library: usize) {
    let Some(host) = host::get() else { return };
    become_hosts_tool(host);
    if let Some(ompt) = host.ompt() {
        ompt.watch_code(&[library]);
    }
    if may_host_still_start() && host.can_start_in_constructor(library) {
        IS_HOST_START_SETTLED.store(true, Ordering::Relaxed);
        // A tool that is linked in may not be constructed yet.
        if !discovery::has_resident_tool(host.address()) {
            let _postponed = frontend::cancel::postpone();
            host.start();
        }
    }
}

/// Returns when the tools have started. It runs before a device is initialised.
pub(crate) fn start() {
    static ADOPTION: Once = Once::new();
    let _postponed = frontend::cancel::postpone();
    let Some(host) = host::get() else { return start_without_host() };
    become_hosts_tool(host);
    host.start();
    IS_HOST_START_SETTLED.store(true, Ordering::Relaxed);
    match host.ompt() {
        None => start_without_host(),
        Some(_) if HAS_CHOSEN_TOOLS.load(Ordering::Acquire) => {}
        Some(ompt) => ADOPTION.call_once(|| adopt_hosts_tool(ompt)),
    }
}

/// Like [`start`], at the cost of one load once that has returned here.
#[inline]
pub(super) fn start_once() {
    static IS_DONE: AtomicBool = AtomicBool::new(false);
    if !IS_DONE.load(Ordering::Acquire) {
        start();
        IS_DONE.store(true, Ordering::Release);
    }
}

/// Runs when the process ends.
pub(crate) fn on_exit() {
    if IS_HOSTS_TOOL.load(Ordering::Acquire) {
        tool::close_devices();
    } else {
        tool::active_tools().for_each(Tool::finalize);
    }
}

fn may_host_still_start() -> bool {
    !WAS_ASKED.load(Ordering::Acquire) && !IS_HOST_START_SETTLED.load(Ordering::Relaxed)
}

fn become_hosts_tool(host: &'static dyn HostRuntime) {
    if let Some(ompt) = host.ompt().filter(|_| may_host_still_start()) {
        ompt.set_tool(start_for_host);
    }
}

/// For a process in which the host runtime is loaded after this library, and starts before any device code is registered.
#[unsafe(no_mangle)]
extern "C" fn ompt_start_tool(openmp: c_uint, runtime: *const c_char) -> *mut StartResult {
    start_for_host(openmp, runtime)
}

extern "C" fn start_for_host(openmp: c_uint, runtime: *const c_char) -> *mut StartResult {
    extern "C" fn decline(_: Lookup, _: c_int, _: *mut u64) -> c_int {
        0
    }

    let (_postponed, versions) = (frontend::cancel::postpone(), Versions { openmp, runtime });
    if discovery::is_searching() || WAS_ASKED.swap(true, Ordering::AcqRel) {
        // A search has come to this library's own definition, and goes on behind it.
        return discovery::ask_next(versions).map_or(ptr::null_mut(), NonNull::as_ptr);
    }
    if HAS_CHOSEN_TOOLS.swap(true, Ordering::AcqRel) {
        // They run without the host runtime. After a null result it would look for them itself, and start one again.
        return StartResult::leak(decline, None);
    }
    if find_tools(versions) { StartResult::leak(initialize_for_host, Some(finalize_for_host)) } else { ptr::null_mut() }
}

/// Says whether there are any.
fn find_tools(versions: Versions) -> bool {
    let found = discovery::find_tools(versions);
    for (tool, result) in TOOLS.iter().zip(&found) {
        tool.start.store(result.as_ptr(), Ordering::Release);
    }
    !found.is_empty()
}

/// Runs the initializer of a tool that was found. If that accepts, gives its address, which lies in the tool's library.
fn initialize(tool: &'static Tool) -> Option<usize> {
    let start = tool.start.load(Ordering::Acquire);
    // SAFETY: a tool's result stays valid until its finalizer has run.
    let (initialize, data) = unsafe { (start.as_ref()?.initialize?, &raw mut (*start).data) };
    tool.set_dialect(Dialect::for_tool_at(initialize as usize));
    if initialize(lookup::for_tool(tool), Runtime::get().host_number(), data) == 0 {
        return None;
    }
    tool.activate();
    device_interface::open_running_devices(tool);
    Some(initialize as usize)
}

/// The first tool that accepts gets the host runtime's events too.
extern "C" fn initialize_for_host(lookup: Lookup, _: c_int, _: *mut u64) -> c_int {
    let _postponed = frontend::cancel::postpone();
    host_events::connect(lookup);
    for tool in &TOOLS {
        if !tool::has_tools() {
            host_events::give_to(tool);
        }
        match initialize(tool) {
            Some(library) => frontend::before_destructors(library, || tool.close_devices()),
            None => host_events::take_from(tool),
        }
    }
    if !tool::has_tools() {
        return 0;
    }
    if let Some(ompt) = host::get().and_then(HostRuntime::ompt) {
        host_events::watch_tasks(ompt, lookup);
    }
    IS_HOSTS_TOOL.store(true, Ordering::Release);
    1
}

extern "C" fn finalize_for_host(_: *mut u64) {
    IS_HOSTS_TOOL.store(false, Ordering::Release);
    tool::close_devices();
    tool::active_tools().for_each(Tool::finalize);
}

/// Other threads wait at the gate until the initializers have returned. An initializer that uses a device does not.
fn start_without_host() {
    static GATE: Gate = Gate::new();
    static HAS_TRIED: AtomicBool = AtomicBool::new(false);
    const OPENMP_5_2: c_uint = 202_111;
    const RUNTIME: &str = concat!("offload ", env!("CARGO_PKG_VERSION"), "\0");
    GATE.pass(IfStuck::GoWithout, || {
        if HAS_TRIED.swap(true, Ordering::Relaxed)
            || !settings::are_tools_enabled()
            || HAS_CHOSEN_TOOLS.swap(true, Ordering::AcqRel)
        {
            return;
        }
        if !find_tools(Versions { openmp: OPENMP_5_2, runtime: RUNTIME.as_ptr().cast() }) {
            // A host runtime that is loaded later may bring a tool with it.
            return HAS_CHOSEN_TOOLS.store(false, Ordering::Release);
        }
        for tool in &TOOLS {
            if let Some(library) = initialize(tool) {
                frontend::before_destructors(library, || tool.finalize());
            }
        }
    });
}

/// Takes over the target callbacks of a tool that the host runtime started by itself, if it has one.
fn adopt_hosts_tool(host: &'static dyn HostOmpt) {
    type GetCallback = extern "C" fn(c_uint, &mut usize) -> c_int;
    let Some(lookup) = host.lookup_for_own_tool() else { return };
    let tool = &TOOLS[0];
    // SAFETY: that is the entry point's type.
    let get_callback = unsafe { entry_point::<GetCallback>(lookup, c"ompt_get_callback") };
    for event in TARGET_EVENTS {
        let mut callback = 0;
        if get_callback.is_some_and(|get| get(event, &mut callback) != 0) {
            // SAFETY: the tool registered it for this event.
            unsafe { tool.register(event, callback) };
        }
    }
    if let Some(code) = TARGET_EVENTS.into_iter().map(|event| tool.registered(event)).find(|&code| code != 0) {
        tool.set_dialect(Dialect::for_tool_at(code));
    }
    host_events::adopt(host, tool);
    // The host runtime's destructor calls this tool's finalizer, without telling this library first.
    frontend::before_destructors(lookup as usize, tool::close_devices);
    tool.activate();
}

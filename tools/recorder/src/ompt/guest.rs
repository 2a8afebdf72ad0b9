//! The tool whose place the recorder takes when it is named in `OMP_TOOL_LIBRARIES`, of which a runtime starts only one.
//!
//! The recorder starts that tool itself, and leaves it the host's events. It cannot share the devices' events, since
//! each has one data word for a tool.

use super::abi::{self, Lookup, SetCallback, StartResult, StartTool};
use frontend::loader::{self, Scope};
use frontend::{settings, tsan};
use std::ffi::{CStr, CString, c_char, c_int, c_uint};
use std::ptr::{self, NonNull};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering};

const START_TOOL: &CStr = c"ompt_start_tool";

/// Null if there is none, or it has ended.
static GUEST: AtomicPtr<StartResult> = AtomicPtr::new(ptr::null_mut());
/// The runtime's own.
static ENTRY_POINTS: OnceLock<(Lookup, SetCallback)> = OnceLock::new();

/// Goes on with the runtime's search: the rest of the list, and then Archer.
pub(super) fn find(version: c_uint, runtime: *const c_char) {
    let paths = settings::paths("OMP_TOOL_LIBRARIES", b":");
    let Some(own) = paths.iter().position(is_recorder) else { return };
    let ask = |library: Scope| {
        // SAFETY: that is the type of `ompt_start_tool`.
        let start = unsafe { library.function::<StartTool>(START_TOOL) }.filter(|_| library.defines(START_TOOL))?;
        NonNull::new(start(version, runtime))
    };
    let mut later = paths[own..].iter().filter(|path| !is_recorder(path));
    // SAFETY: the user has asked for these libraries to be loaded.
    let listed = later.find_map(|path| ask(unsafe { Scope::open(path) }.ok()?));
    if let Some(guest) = listed.or_else(|| ask(tsan::open_archer(runtime.addr())?)) {
        GUEST.store(guest.as_ptr(), Ordering::Release);
    }
}

fn is_recorder(path: &CString) -> bool {
    let library = Scope::address_from(path, START_TOOL).and_then(loader::object_at);
    library.is_some_and(|library| library.holds((&raw const GUEST).addr()))
}

pub(super) fn initialize(runtimes_lookup: Lookup, set: SetCallback, host: c_int) {
    // SAFETY: a tool's result stays valid until its finalizer has run.
    let Some(guest) = (unsafe { GUEST.load(Ordering::Acquire).as_ref() }) else { return };
    _ = ENTRY_POINTS.set((runtimes_lookup, set));
    if guest.initialize.is_none_or(|initialize| initialize(lookup, host, guest.data.as_ptr()) == 0) {
        GUEST.store(ptr::null_mut(), Ordering::Release);
        unregister();
        frontend::line(format_args!(
            "warning: the other OMPT tool has declined to run; on this runtime it gets no device events while recording"
        ));
    }
}

pub(super) fn finalize() {
    // SAFETY: a tool's result stays valid until its finalizer has run.
    if let Some(guest) = unsafe { GUEST.swap(ptr::null_mut(), Ordering::AcqRel).as_ref() }
        && let Some(finalize) = guest.finalize
    {
        finalize(guest.data.as_ptr());
    }
}

extern "C" fn lookup(name: *const c_char) -> usize {
    let Some(&(runtimes_lookup, _)) = ENTRY_POINTS.get() else { return 0 };
    // SAFETY: a tool passes a C string.
    match unsafe { frontend::abi::string(name) }.map(CStr::to_bytes) {
        None => 0,
        Some(b"ompt_set_callback") => set_callback as SetCallback as usize,
        Some(b"ompt_finalize_tool") => finalize_tool as extern "C" fn() as usize,
        // The runtime keeps one for each tool, and takes the two for one.
        Some(name) if [super::tasks::SET_CALLBACK, super::merged::ENTRY_POINT].map(CStr::to_bytes).contains(&name) => 0,
        Some(_) => runtimes_lookup(name),
    }
}

extern "C" fn set_callback(event: c_uint, callback: *const ()) -> c_int {
    const NEVER: c_int = 1;
    ENTRY_POINTS.get().filter(|_| !abi::is_device_event(event)).map_or(NEVER, |(_, set)| set(event, callback))
}

/// The runtime's own would end the recorder too.
extern "C" fn finalize_tool() {
    unregister();
    finalize();
}

fn unregister() {
    for event in 1..=abi::LAST_EVENT {
        set_callback(event, ptr::null());
    }
}

//! The OMPT side: how the tool starts, and the callbacks for a device's start, end and code.

mod abi;
mod buffers;
mod data;
mod data_operations;
mod devices;
mod guest;
mod merged;
mod source_info;
mod tasks;
mod work;

pub(crate) use merged::Merged;

use crate::text::Text;
use crate::thread::record;
use crate::{control_tool, local, recording, settings};
use abi::{Lookup, SetCallback, StartResult, entry_point};
use offload_trace::{Activity, Event, HOST, Language, Phase};
use std::ffi::{c_char, c_int, c_uint};
use std::sync::atomic::AtomicU64;

#[unsafe(no_mangle)]
extern "C" fn ompt_start_tool(version: c_uint, runtime: *const c_char) -> Option<&'static StartResult> {
    static RESULT: StartResult =
        StartResult { initialize: Some(initialize), finalize: Some(finalize), data: AtomicU64::new(0) };
    settings::wants_tool_events().then(|| {
        guest::find(version, runtime);
        &RESULT
    })
}

extern "C" fn initialize(lookup: Lookup, host: c_int, _: *mut u64) -> c_int {
    // SAFETY: that is the type of `ompt_set_callback`.
    let Some(set) = (unsafe { entry_point::<SetCallback>(lookup, c"ompt_set_callback") }) else { return 0 };
    // SAFETY: that is the type that the extension's header gives it.
    if let Some(choose) = unsafe { entry_point::<extern "C" fn(*const c_char) -> c_int>(lookup, c"ompx_set_dialect") } {
        // The user may have set another, for the sake of another tool.
        choose(c"complete".as_ptr());
    }
    set(abi::DEVICE_INITIALIZE, device_initialize as *const ());
    set(abi::DEVICE_FINALIZE, device_finalize as *const ());
    set(abi::DEVICE_LOAD, device_load as *const ());
    set(abi::DEVICE_UNLOAD, device_unload as *const ());
    set(abi::TARGET, work::target as *const ());
    set(abi::DATA_OP, data_operations::callback as *const ());
    set(abi::SUBMIT, work::submit as *const ());
    set(control_tool::EVENT, control_tool::callback as *const ());
    merged::connect(lookup);
    tasks::connect(lookup);
    guest::initialize(lookup, set, host);
    1
}

fn instant(activity: Activity, device: c_int) -> Event {
    Event::new(Phase::Instant, Language::OpenMp, activity, device)
}

fn record_if_begun(event: Event) {
    if recording::has_begun() {
        record(|_| event);
    }
}

extern "C" fn finalize(_: *mut u64) {
    guest::finalize();
    record_if_begun(instant(Activity::Shutdown, HOST));
}

extern "C" fn device_initialize(number: c_int, description: Text, handle: usize, lookup: Option<Lookup>, _: Text) {
    let description = description.read();
    devices::add(number);
    // SAFETY: that is the type that the extension's header gives it.
    let index = lookup
        .and_then(|lookup| unsafe { entry_point::<extern "C" fn(usize) -> c_int>(lookup, c"ompx_get_device_index") });
    let bytes = index.map_or(number, |index| index(handle)) as u64;
    record(|local| Event { name: local.uncached_name(&description), bytes, ..instant(Activity::Initialize, number) });
    // Only a runtime with the extension is known to give device times by our clock.
    if let Some(lookup) = lookup.filter(|&lookup| source_info::connect(lookup)) {
        buffers::start(number, &description, handle, lookup);
    }
}

extern "C" fn device_finalize(number: c_int) {
    record_if_begun(instant(Activity::Finalize, number));
}

extern "C" fn device_load(number: c_int, file: Text, _: i64, _: usize, bytes: u64, host: u64, address: u64, id: u64) {
    local::invalidate_callers();
    let event = Event { id, address, host, bytes, ..instant(Activity::Load, number) };
    record(|local| Event { name: local.uncached_name(&file.read()), ..event });
}

extern "C" fn device_unload(number: c_int, id: u64) {
    record_if_begun(Event { id, ..instant(Activity::Unload, number) });
}

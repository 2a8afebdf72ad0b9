//! The OMPT side: how the tool starts, and what it hears of devices.

mod buffers;
mod source_info;
mod work;

use crate::local::{self, Text, record};
use crate::recording;
use frontend::loader;
use offload_trace::{Activity, Event, HOST, Language, Phase};
use std::ffi::{CStr, c_char, c_int, c_uint};
use std::sync::atomic::{AtomicU64, Ordering};

type Lookup = extern "C" fn(name: *const c_char) -> usize;

/// `ompt_start_tool_result_t`. A runtime may write its last member.
#[repr(C)]
struct StartResult {
    initialize: extern "C" fn(Lookup, c_int, usize) -> c_int,
    finalize: extern "C" fn(usize),
    data: AtomicU64,
}

/// One bit for each of the first devices that has been initialised. Not every runtime says which number is the host's.
static DEVICES: [AtomicU64; 4] = [const { AtomicU64::new(0) }; _];

fn device_bit(number: c_int) -> Option<(&'static AtomicU64, u64)> {
    let number = usize::try_from(number).ok()?;
    Some((DEVICES.get(number / 64)?, 1 << (number % 64)))
}

#[inline(always)]
fn is_device(number: c_int) -> bool {
    device_bit(number).is_some_and(|(word, bit)| word.load(Ordering::Relaxed) & bit != 0)
}

/// # Safety
/// `F` must be the pointer type of the entry point called `name`.
unsafe fn entry_point<F: Copy>(lookup: Lookup, name: &CStr) -> Option<F> {
    // SAFETY: the caller vouches for the type.
    unsafe { loader::function_at(lookup(name.as_ptr())) }
}

#[unsafe(no_mangle)]
extern "C" fn ompt_start_tool(_: c_uint, _: *const c_char) -> Option<&'static StartResult> {
    static RESULT: StartResult = StartResult { initialize, finalize, data: AtomicU64::new(0) };
    crate::is_wanted().then_some(&RESULT)
}

extern "C" fn initialize(lookup: Lookup, _: c_int, _: usize) -> c_int {
    // SAFETY: that is the type of `ompt_set_callback`.
    let set = unsafe { entry_point::<extern "C" fn(c_uint, *const ()) -> c_int>(lookup, c"ompt_set_callback") };
    let Some(set) = set else { return 0 };
    set(12, device_initialize as *const ());
    set(13, device_finalize as *const ());
    set(14, device_load as *const ());
    set(15, device_unload as *const ());
    set(work::TARGET, work::target as *const ());
    set(work::DATA_OP, work::data_callback());
    set(work::SUBMIT, work::submit as *const ());
    1
}

fn instant(activity: Activity, device: c_int) -> Event {
    Event::new(Phase::Instant, Language::OpenMp, activity, device)
}

fn record_closing(event: Event) {
    if recording::has_begun() {
        record(|_| event);
    }
}

extern "C" fn finalize(_: usize) {
    record_closing(instant(Activity::Shutdown, HOST));
}

extern "C" fn device_initialize(number: c_int, description: Text, handle: usize, lookup: Option<Lookup>, _: Text) {
    let description = description.read();
    device_bit(number).inspect(|(word, bit)| _ = word.fetch_or(*bit, Ordering::Relaxed));
    // SAFETY: that is the type that the extension's header gives it.
    let index = lookup
        .and_then(|lookup| unsafe { entry_point::<extern "C" fn(usize) -> c_int>(lookup, c"ompx_get_device_index") });
    let bytes = index.map_or(number, |index| index(handle)) as u64;
    record(|local| Event { name: local.passing_name(&description), bytes, ..instant(Activity::Initialize, number) });
    // Only a runtime with the extension is known to give device times by our clock.
    if let Some(lookup) = lookup.filter(|&lookup| source_info::connect(lookup)) {
        buffers::start(number, &description, handle, lookup);
    }
}

extern "C" fn device_finalize(number: c_int) {
    record_closing(instant(Activity::Finalize, number));
}

extern "C" fn device_load(number: c_int, file: Text, _: i64, _: usize, bytes: u64, host: u64, address: u64, id: u64) {
    local::notice_load();
    let event = Event { id, address, host, bytes, ..instant(Activity::Load, number) };
    record(|local| Event { name: local.passing_name(&file.read()), ..event });
}

extern "C" fn device_unload(number: c_int, id: u64) {
    record_closing(Event { id, ..instant(Activity::Unload, number) });
}

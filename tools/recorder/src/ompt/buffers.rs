//! OMPT's device tracing, which gives the times at which a device really did its work.
//!
//! A CPU device works between the callbacks, so there the buffers would only repeat them, at twice the cost.

use super::abi::{DATA_OP, Lookup, SUBMIT, entry_point};
use super::data::data_event;
use crate::thread::record;
use crate::{pause, settings};
use offload_trace::{Activity, Event, Flags, Interval, Language, Phase};
use std::ffi::{c_int, c_uint, c_void};
use std::sync::OnceLock;

const BUFFER_BYTES: usize = 8 << 10;

type Request = extern "C" fn(c_int, &mut *mut c_void, &mut usize);
type Complete = extern "C" fn(c_int, *mut c_void, usize, usize, c_int);

/// `ompt_record_ompt_t`.
#[repr(C)]
struct Record {
    kind: c_uint,
    time: u64,
    thread: u64,
    target_id: u64,
    body: Body,
}

#[repr(C)]
union Body {
    data: Data,
    kernel: Kernel,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Data {
    id: u64,
    kind: c_int,
    from: u64,
    from_device: c_int,
    to: u64,
    to_device: c_int,
    bytes: u64,
    end_time: u64,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Kernel {
    id: u64,
    requested_teams: c_uint,
    granted_teams: c_uint,
    end_time: u64,
}

struct Tracer {
    handle: usize,
    flush: extern "C" fn(usize) -> c_int,
    advance: extern "C" fn(usize, *mut c_void, usize, usize, &mut usize) -> c_int,
    record_at: extern "C" fn(*mut c_void, usize) -> *const Record,
}

static TRACERS: [OnceLock<Tracer>; 256] = [const { OnceLock::new() }; _];

#[inline]
fn tracer(device: c_int) -> Option<&'static Tracer> {
    TRACERS.get(device as usize)?.get()
}

pub(super) fn start(device: c_int, description: &str, handle: usize, lookup: Lookup) -> Option<()> {
    let is_asked_for = settings::wants_buffers();
    let slot = TRACERS.get(device as usize).filter(|_| is_asked_for || !description.starts_with("cpu"))?;
    // SAFETY: these are the types that OpenMP gives the entry points.
    unsafe {
        let enable: extern "C" fn(usize, c_uint, c_uint) -> c_int = entry_point(lookup, c"ompt_set_trace_ompt")?;
        let start: extern "C" fn(usize, Request, Complete) -> c_int = entry_point(lookup, c"ompt_start_trace")?;
        let tracer = Tracer {
            handle,
            flush: entry_point(lookup, c"ompt_flush_trace")?,
            advance: entry_point(lookup, c"ompt_advance_buffer_cursor")?,
            record_at: entry_point(lookup, c"ompt_get_record_ompt")?,
        };
        enable(handle, 1, DATA_OP);
        enable(handle, 1, SUBMIT);
        (start(handle, request, complete) != 0).then(|| _ = slot.set(tracer))
    }
}

#[inline]
pub(super) fn flags(device: c_int) -> Flags {
    tracer(device).map_or(Flags::empty(), |_| Flags::TIMED)
}

/// Called at the end of each construct, so that a crash does not lose the times of earlier constructs.
#[inline]
pub(super) fn flush(device: c_int) {
    if let Some(tracer) = tracer(device) {
        (tracer.flush)(tracer.handle);
    }
}

extern "C" fn request(_: c_int, buffer: &mut *mut c_void, bytes: &mut usize) {
    // SAFETY: `malloc` has no preconditions.
    (*buffer, *bytes) = (unsafe { libc::malloc(BUFFER_BYTES) }, BUFFER_BYTES);
}

extern "C" fn complete(device: c_int, buffer: *mut c_void, bytes: usize, mut cursor: usize, is_owned: c_int) {
    while let Some(tracer) = tracer(device).filter(|_| bytes > 0) {
        // SAFETY: the runtime gives null or a record in the buffer.
        if let Some(event) = unsafe { (tracer.record_at)(buffer, cursor).as_ref() }.and_then(|at| execution(at, device))
            && !pause::hides(&event)
        {
            record(|_| event);
        }
        if (tracer.advance)(tracer.handle, buffer, bytes, cursor, &mut cursor) == 0 {
            break;
        }
    }
    if is_owned != 0 {
        // SAFETY: it is from `request`, and the runtime has finished with it.
        unsafe { libc::free(buffer) };
    }
}

fn execution(record: &Record, device: c_int) -> Option<Event> {
    let (id, end, event) = match record.kind {
        DATA_OP => {
            // SAFETY: a record of that kind has that body.
            let Data { id, kind, from, from_device, to, to_device, bytes, end_time } = unsafe { record.body.data };
            (id, end_time, data_event(Phase::Executed, kind, (from, from_device), (to, to_device), bytes)?)
        }
        SUBMIT => {
            // SAFETY: as above.
            let Kernel { id, requested_teams, end_time, .. } = unsafe { record.body.kernel };
            let event = Event::new(Phase::Executed, Language::OpenMp, Activity::Kernel, device);
            (id, end_time, Event { bytes: requested_teams.into(), ..event })
        }
        _ => return None,
    };
    Some(Event { id, execution: Interval { start: record.time, end }, ..event })
}

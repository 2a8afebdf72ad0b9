//! The entry points that a tool looks up for a device.

use super::buffer::{self, CompleteBuffer, RequestBuffer};
use super::record::{NATIVE, Native, Record, TRACED_EVENTS};
use super::source_info;
use super::tool::{self, Tool, ToolDevice};
use crate::device::Device;
use crate::host;
use crate::omp_tools::{
    EXPLICIT_MOTION, IMPLICIT_MOTION, KERNEL_EXECUTION, LAST_EVENT, SetResult, Word, look_up, name_at,
};
use crate::runtime::Runtime;
use liboffload::Timing;
use std::ffi::{CStr, c_char, c_int, c_uint};
use std::sync::OnceLock;

const DOCUMENTATION: &CStr = c"offload runtime: all OMPT tracing entry points, ompx_get_source_info and \
    ompx_get_device_index. Device times are nanoseconds of CLOCK_MONOTONIC. A native record is an ompt_record_abstract_t.";

type Handle = Option<&'static ToolDevice>;

/// Raises `device_initialize` for every tool. Nothing else happens on the device meanwhile, unless a tool does it.
pub(crate) fn open_device(device: &'static Device) {
    for tool in tool::active_tools() {
        tool.device(device).open(lookup, DOCUMENTATION);
    }
}

/// Raises `device_initialize` for a tool that has just started, for the devices that an initializer has used.
pub(super) fn open_running_devices(tool: &'static Tool) {
    for device in Runtime::get().devices().iter().filter(|device| device.lease().is_some()) {
        // The callback for one device may have started the next.
        if !tool.device(device).is_open() {
            tool.device(device).open(lookup, DOCUMENTATION);
        }
    }
}

unsafe extern "C" fn lookup(name: *const c_char) -> usize {
    // SAFETY: a tool passes a C string.
    let found = look_up!(unsafe { name_at(name) }, {
        b"ompt_get_device_num_procs" => get_device_num_procs,
        b"ompt_get_device_time" => get_device_time,
        b"ompt_translate_time" => translate_time,
        b"ompt_set_trace_ompt" => set_trace_ompt,
        b"ompt_set_trace_native" => set_trace_native,
        b"ompt_start_trace" => start_trace,
        b"ompt_pause_trace" => pause_trace,
        b"ompt_flush_trace" => flush_trace,
        b"ompt_stop_trace" => stop_trace,
        b"ompt_advance_buffer_cursor" => advance_buffer_cursor,
        b"ompt_get_record_type" => get_record_type,
        b"ompt_get_record_ompt" => get_record_ompt,
        b"ompt_get_record_native" => get_record_native,
        b"ompt_get_record_abstract" => get_record_abstract,
        b"ompx_get_device_index" => get_device_index,
        b"ompx_get_source_info" => source_info::get,
    });
    found.unwrap_or(0)
}

extern "C" fn get_device_num_procs(device: Handle) -> c_int {
    device.map_or(0, |device| device.device.info().compute_units as c_int)
}

extern "C" fn get_device_index(device: Handle) -> c_int {
    device.map_or(-1, |device| device.device.id().index() as c_int)
}

extern "C" fn get_device_time(_: Handle) -> u64 {
    Timing::now()
}

/// Gives what `omp_get_wtime` gave at that moment, which is not the same clock in every libomp.
extern "C" fn translate_time(_: Handle, time: u64) -> f64 {
    static SAME_MOMENT: OnceLock<(u64, f64)> = OnceLock::new();
    let sample = || host::wall_time().map_or((0, 0.0), |time| (Timing::now(), time));
    let (device, host) = *SAME_MOMENT.get_or_init(sample);
    host + time.wrapping_sub(device) as i64 as f64 / 1e9
}

/// Event 0 stands for all, whose records then have the plain types.
extern "C" fn set_trace_ompt(device: Handle, enable: c_uint, event: c_uint) -> SetResult {
    let Some(device) = device.filter(|_| event <= LAST_EVENT) else { return SetResult::ERROR };
    let is_chosen = |&&candidate: &&c_uint| match event {
        0 => enable == 0 || TRACED_EVENTS.iter().any(|forms| forms[0] == candidate),
        _ => candidate == event,
    };
    let bits = TRACED_EVENTS.as_flattened().iter().filter(is_chosen).fold(0, |bits, event| bits | 1 << event);
    device.tracer.set_events(bits, enable != 0);
    if bits == 0 { SetResult::NEVER } else { SetResult::ALWAYS }
}

extern "C" fn set_trace_native(device: Handle, enable: c_int, kinds: u32) -> SetResult {
    let Some(device) = device else { return SetResult::ERROR };
    let offered = kinds & (EXPLICIT_MOTION | IMPLICIT_MOTION | KERNEL_EXECUTION);
    device.tracer.set_native_kinds(offered, enable != 0);
    match offered {
        0 => SetResult::NEVER,
        _ if offered == kinds => SetResult::ALWAYS,
        _ => SetResult::SOMETIMES,
    }
}

extern "C" fn start_trace(device: Handle, request: Option<RequestBuffer>, complete: Option<CompleteBuffer>) -> c_int {
    let (Some(device), Some(request), Some(complete)) = (device.filter(|device| device.is_open()), request, complete)
    else {
        return 0;
    };
    device.tracer.start(request, complete);
    1
}

extern "C" fn pause_trace(device: Handle, begin_pause: c_int) -> c_int {
    device.is_some_and(|device| device.tracer.set_paused(begin_pause != 0)).into()
}

extern "C" fn flush_trace(device: Handle) -> c_int {
    let Some(device) = device else { return 0 };
    device.tracer.flush();
    1
}

extern "C" fn stop_trace(device: Handle) -> c_int {
    let Some(device) = device else { return 0 };
    device.tracer.stop();
    1
}

extern "C" fn advance_buffer_cursor(
    _: Handle,
    start: usize,
    bytes: usize,
    current: usize,
    next: Option<&Word>,
) -> c_int {
    let (Some(cursor), Some(next)) = (buffer::advance(start, bytes, current), next) else { return 0 };
    next.set(cursor as u64);
    1
}

/// Gives an `ompt_record_t`.
extern "C" fn get_record_type(_: usize, record: Option<&Record>) -> c_int {
    match record {
        Some(Record { kind: NATIVE, .. }) => 2,
        Some(_) => 1,
        None => 3,
    }
}

extern "C" fn get_record_ompt(_: usize, record: Option<&Record>) -> Option<&Record> {
    record.filter(|record| record.kind != NATIVE)
}

extern "C" fn get_record_native<'a>(
    _: usize,
    record: Option<&'a Record>,
    operation_id: Option<&Word>,
) -> Option<&'a Native> {
    // SAFETY: a record of that kind has that body.
    let native = unsafe { &record.filter(|record| record.kind == NATIVE)?.body.native };
    if let Some(id) = operation_id {
        id.set(native.operation_id);
    }
    Some(native)
}

extern "C" fn get_record_abstract(native: Option<&Native>) -> Option<&Native> {
    native
}

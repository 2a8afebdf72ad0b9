//! The entry points that a tool looks up for a device.
//!
//! Each tool gets its own instance of those that take a device, since a null one stands for all of that tool's.

use super::buffer::{CompleteBuffer, RequestBuffer};
use super::dialect::Dialect;
use super::record::{Record, TRACED_EVENTS};
use super::tool::{self, MAX_TOOLS, TOOLS, Tool, ToolDevice};
use super::tracer::Tracer;
use super::{cursor, source_info};
use crate::device::Device;
use crate::host;
use crate::omp_tools::{
    EXPLICIT_MOTION, IMPLICIT_MOTION, KERNEL_EXECUTION, LAST_EVENT, Lookup, NOT_IN_LLVM, SetResult, look_up, name_at,
};
use crate::runtime::Runtime;
use liboffload::Timing;
use std::ffi::{CStr, c_char, c_int, c_uint};
use std::sync::OnceLock;

const DOCUMENTATION: &CStr = c"offload runtime: all OMPT tracing entry points, ompx_get_source_info and \
    ompx_get_device_index. Device times are nanoseconds of CLOCK_MONOTONIC. A native record is an ompt_record_abstract_t.";

/// An `ompt_device_t` from the tool `TOOL`. It is never followed, since some tools pass a wrong one.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Handle<const TOOL: usize>(usize);

impl<const TOOL: usize> Handle<TOOL> {
    /// Null names every device, also those that start later, as it does in ROCm.
    fn devices(self) -> &'static [ToolDevice] {
        TOOLS[TOOL].devices_named(self.0)
    }

    fn one_device(self) -> Option<&'static ToolDevice> {
        self.devices().first().filter(|_| self.0 != 0)
    }

    /// Gives false if there is none.
    fn for_each_tracer(self, work: impl FnMut(&Tracer)) -> bool {
        self.devices().iter().map(|device| &device.tracer).for_each(work);
        !self.devices().is_empty()
    }
}

/// Raises `device_initialize` for every tool. Nothing else happens on the device meanwhile, unless a tool does it.
pub(crate) fn open_device(device: &'static Device) {
    for tool in tool::active_tools() {
        open(tool.device(device));
    }
}

/// Raises `device_initialize` for a tool that has just started, for the devices that an initializer has used.
pub(super) fn open_running_devices(tool: &'static Tool) {
    for device in Runtime::get().devices().iter().filter(|device| device.lease().is_some()) {
        // The callback for one device may have started the next.
        if !tool.device(device).is_open() {
            open(tool.device(device));
        }
    }
}

fn open(device: &'static ToolDevice) {
    const LOOKUPS: [Lookup; MAX_TOOLS] =
        [lookup::<0>, lookup::<1>, lookup::<2>, lookup::<3>, lookup::<4>, lookup::<5>, lookup::<6>, lookup::<7>];
    device.open(LOOKUPS[device.tool.index()], DOCUMENTATION);
}

unsafe extern "C" fn lookup<const TOOL: usize>(name: *const c_char) -> usize {
    // SAFETY: a tool passes a C string.
    let found = look_up!(unsafe { name_at(name) }, {
        b"ompt_get_device_num_procs" => get_device_num_procs::<TOOL>,
        b"ompt_get_device_time" => get_device_time,
        b"ompt_translate_time" => translate_time,
        b"ompt_set_trace_ompt" => set_trace_ompt::<TOOL>,
        b"ompt_set_trace_native" => set_trace_native::<TOOL>,
        b"ompt_get_buffer_limits" => get_buffer_limits,
        b"ompt_start_trace" => start_trace::<TOOL>,
        b"ompt_pause_trace" => pause_trace::<TOOL>,
        b"ompt_flush_trace" => flush_trace::<TOOL>,
        b"ompt_stop_trace" => stop_trace::<TOOL>,
        b"ompt_advance_buffer_cursor" => cursor::advance,
        b"ompt_get_record_type" => cursor::get_record_type,
        b"ompt_get_record_ompt" => cursor::get_record_ompt,
        b"ompt_get_record_native" => cursor::get_record_native,
        b"ompt_get_record_abstract" => cursor::get_record_abstract,
        b"ompx_get_device_index" => get_device_index::<TOOL>,
        b"ompx_get_source_info" => source_info::get,
        b"ompx_get_launch_geometry" => super::launch_geometry::get,
    });
    found.unwrap_or(0)
}

extern "C" fn get_device_num_procs<const TOOL: usize>(handle: Handle<TOOL>) -> c_int {
    handle.one_device().map_or(0, |device| device.device.info().compute_units as c_int)
}

extern "C" fn get_device_index<const TOOL: usize>(handle: Handle<TOOL>) -> c_int {
    handle.one_device().map_or(-1, |device| device.device.id().index() as c_int)
}

extern "C" fn get_device_time(_device: usize) -> u64 {
    Timing::now()
}

/// Gives what `omp_get_wtime` gave at that moment, which is not the same clock in every libomp.
extern "C" fn translate_time(_device: usize, time: u64) -> f64 {
    static SAME_MOMENT: OnceLock<(u64, f64)> = OnceLock::new();
    let sample = || host::wall_time().map_or((0, 0.0), |time| (Timing::now(), time));
    let (device, host) = *SAME_MOMENT.get_or_init(sample);
    host + time.wrapping_sub(device) as i64 as f64 / 1e9
}

/// Event 0 stands for all, whose records then have the plain types, unless those are deprecated in the tool's dialect.
extern "C" fn set_trace_ompt<const TOOL: usize>(handle: Handle<TOOL>, enable: c_uint, event: c_uint) -> SetResult {
    let Some(dialect) = handle.devices().first().filter(|_| event <= LAST_EVENT).map(|device| device.dialect) else {
        return SetResult::ERROR;
    };
    let form = usize::from(dialect == Dialect::OpenMp6);
    let is_chosen = |&&candidate: &&c_uint| match event {
        _ if dialect.follows_llvm() && NOT_IN_LLVM.contains(&candidate) => false,
        0 => enable == 0 || TRACED_EVENTS.iter().any(|forms| forms[form] == candidate),
        _ => candidate == event,
    };
    let bits = TRACED_EVENTS.as_flattened().iter().filter(is_chosen).fold(0, |bits, event| bits | 1 << event);
    handle.for_each_tracer(|tracer| tracer.set_events(bits, enable != 0));
    if bits == 0 { SetResult::NEVER } else { SetResult::ALWAYS }
}

extern "C" fn set_trace_native<const TOOL: usize>(handle: Handle<TOOL>, enable: c_int, kinds: u32) -> SetResult {
    let offered = kinds & (EXPLICIT_MOTION | IMPLICIT_MOTION | KERNEL_EXECUTION);
    if !handle.for_each_tracer(|tracer| tracer.set_native_kinds(offered, enable != 0)) {
        return SetResult::ERROR;
    }
    match offered {
        0 => SetResult::NEVER,
        _ if offered == kinds => SetResult::ALWAYS,
        _ => SetResult::SOMETIMES,
    }
}

/// A tracer hands its buffer back before it asks for the next.
extern "C" fn get_buffer_limits(_device: usize, buffers: Option<&mut c_int>, bytes: Option<&mut usize>) {
    const RECOMMENDED_RECORDS: usize = 512;
    if let Some(buffers) = buffers {
        *buffers = 1;
    }
    if let Some(bytes) = bytes {
        *bytes = RECOMMENDED_RECORDS * size_of::<Record>();
    }
}

extern "C" fn start_trace<const TOOL: usize>(
    handle: Handle<TOOL>,
    request: Option<RequestBuffer>,
    complete: Option<CompleteBuffer>,
) -> c_int {
    let is_open = handle.devices().iter().any(ToolDevice::is_open);
    let Some((request, complete)) = request.zip(complete).filter(|_| is_open) else { return 0 };
    handle.for_each_tracer(|tracer| tracer.start(request, complete)).into()
}

extern "C" fn pause_trace<const TOOL: usize>(handle: Handle<TOOL>, begin_pause: c_int) -> c_int {
    let mut is_any_started = false;
    handle.for_each_tracer(|tracer| is_any_started |= tracer.set_paused(begin_pause != 0));
    is_any_started.into()
}

extern "C" fn flush_trace<const TOOL: usize>(handle: Handle<TOOL>) -> c_int {
    handle.for_each_tracer(Tracer::flush).into()
}

extern "C" fn stop_trace<const TOOL: usize>(handle: Handle<TOOL>) -> c_int {
    handle.for_each_tracer(Tracer::stop).into()
}

//! Routines that are about devices as a whole.

use super::routine::{Routine, device};
use crate::host::libgomp::Place;
use crate::runtime::Runtime;
use crate::{group_memory, loading};
use liboffload::DeviceInfo;
use std::ffi::{CStr, CString, c_int};

const HOST_UID: &CStr = c"HOST";

pub(crate) fn uid(routine: Routine, number: c_int) -> Option<&'static CStr> {
    routine.run(|| Ok(device(number)?.map_or(HOST_UID, |device| device.uid())))
}

pub(crate) fn device_with_uid(uid: &[u8]) -> Option<c_int> {
    let runtime = Runtime::get();
    if uid == HOST_UID.to_bytes() {
        return Some(runtime.host_number());
    }
    runtime.devices().iter().find(|device| device.uid().to_bytes() == uid).map(|device| device.number())
}

/// `omp_get_device_num`. clang's device code calls its own version.
pub(crate) fn current_device() -> c_int {
    match Place::current() {
        Place::Device(number) => number,
        Place::Host => Runtime::get().host_number(),
    }
}

pub(crate) fn reaches_host_memory(routine: Routine, number: c_int) -> bool {
    routine.run(|| Ok(device(number)?.is_none_or(|device| device.info().reaches_host_memory))) == Some(true)
}

/// The most `dyn_groupprivate` memory that a team can have without a fallback. The host has none.
pub(crate) fn group_memory_limit(routine: Routine, number: c_int) -> u32 {
    let limit = |info: &DeviceInfo| info.gpu.as_ref().map_or(group_memory::CPU_LIMIT, |gpu| gpu.group_shared_bytes);
    routine.run(|| device(number)).flatten().map_or(0, |device| limit(device.info()))
}

pub(crate) fn start_all_devices(routine: Routine) {
    routine
        .run(|| Runtime::get().devices().iter().try_for_each(|device| loading::ready(device, routine.site).map(drop)));
}

/// Writes through C's standard output, so that it keeps its place among the program's own lines.
pub(crate) fn print_device(routine: Routine, number: i64) -> Option<()> {
    let device = routine.run(|| Runtime::get().device(number))??;
    let DeviceInfo { kind, name, uid, architecture, compute_units, memory_bytes, .. } = device.info();
    let text = format!(
        "device {number}: {kind}, {name}, uid {uid}, {architecture}, {compute_units} processors, {memory_bytes} bytes"
    );
    let text = CString::new(text).ok()?;
    // SAFETY: it is a C string.
    unsafe { libc::puts(text.as_ptr()) };
    Some(())
}

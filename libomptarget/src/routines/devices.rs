//! Routines that are about devices as a whole.

use super::{attempt, device};
use crate::runtime::{INVALID_DEVICE, Runtime};
use crate::site::Site;
use liboffload::DeviceInfo;
use std::ffi::{CStr, CString, c_int};

const HOST_UID: &CStr = c"HOST";

pub(crate) fn uid(site: Site, number: c_int) -> Option<&'static CStr> {
    attempt(site, "omp_get_uid_from_device", || Ok(device(number)?.map_or(HOST_UID, |device| device.uid())))
}

pub(crate) fn device_with_uid(uid: Option<&CStr>) -> c_int {
    let runtime = Runtime::get();
    if uid == Some(HOST_UID) {
        return runtime.host_number();
    }
    runtime.devices().iter().find(|device| Some(device.uid()) == uid).map_or(INVALID_DEVICE, |device| device.number())
}

pub(crate) fn reaches_host_memory(site: Site, name: &str, number: c_int) -> bool {
    attempt(site, name, || Ok(device(number)?.is_none_or(|device| device.info().reaches_host_memory))) == Some(true)
}

pub(crate) fn start_all_devices(site: Site) {
    attempt(site, "__tgt_init_all_rtls", || {
        Runtime::get().devices().iter().try_for_each(|device| device.ready(site).map(drop))
    });
}

/// Writes through C's standard output, so that it keeps its place among the program's own lines.
pub(crate) fn print_device(site: Site, number: i64) -> Option<()> {
    let device = attempt(site, "__tgt_print_device_info", || Runtime::get().device(number))??;
    let DeviceInfo { kind, name, uid, architecture, compute_units, memory_bytes, .. } = device.info();
    let text = format!(
        "device {number}: {kind}, {name}, uid {uid}, {architecture}, {compute_units} processors, {memory_bytes} bytes"
    );
    let text = CString::new(text).ok()?;
    // SAFETY: it is a C string.
    unsafe { libc::puts(text.as_ptr()) };
    Some(())
}

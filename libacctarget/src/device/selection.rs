//! Each thread's choice of device.

use super::Device;
use crate::device_type::DeviceType;
use std::cell::Cell;
use std::ffi::c_int;

thread_local! {
    static CURRENT: Cell<Option<&'static Device>> = const { Cell::new(None) };
    /// These are remembered while a device of another type is current.
    static CPU_NUMBER: Cell<Option<c_int>> = const { Cell::new(None) };
    static GPU_NUMBER: Cell<Option<c_int>> = const { Cell::new(None) };
}

/// `None` until the thread has chosen or used one.
#[inline]
pub(super) fn current() -> Option<&'static Device> {
    CURRENT.get()
}

/// Makes this thread use `device`.
pub(crate) fn select(device: &'static Device) {
    CURRENT.set(Some(device));
    set_number(device.kind(), Some(device.number()));
}

/// The number that the thread last chose among devices of a type.
pub(super) fn number(kind: DeviceType) -> Option<c_int> {
    match kind {
        DeviceType::CPU => CPU_NUMBER.get(),
        DeviceType::NVIDIA => GPU_NUMBER.get(),
        _ => None,
    }
}

pub(super) fn set_number(kind: DeviceType, number: Option<c_int>) {
    match kind {
        DeviceType::CPU => CPU_NUMBER.set(number),
        DeviceType::NVIDIA => GPU_NUMBER.set(number),
        _ => {}
    }
}

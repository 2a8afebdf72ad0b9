//! Which device numbers are devices. Not every runtime says which number is the host's.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering};

/// Set for each initialised device with a number below 256.
static DEVICES: [AtomicBool; 256] = [const { AtomicBool::new(false) }; _];

#[inline]
pub(super) fn is_device(number: c_int) -> bool {
    DEVICES.get(number as usize).is_some_and(|is_device| is_device.load(Ordering::Relaxed))
}

pub(super) fn add(number: c_int) {
    if let Some(is_device) = DEVICES.get(number as usize) {
        is_device.store(true, Ordering::Relaxed);
    }
}

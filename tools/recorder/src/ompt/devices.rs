//! Which device numbers are devices. Not every runtime says which number is the host's.

use std::ffi::c_int;
use std::sync::atomic::{AtomicU64, Ordering};

/// One bit for each initialised device with a number below 256.
static DEVICES: [AtomicU64; 4] = [const { AtomicU64::new(0) }; _];

fn device_bit(number: c_int) -> Option<(&'static AtomicU64, u64)> {
    let number = usize::try_from(number).ok()?;
    Some((DEVICES.get(number / 64)?, 1 << (number % 64)))
}

#[inline]
pub(super) fn is_device(number: c_int) -> bool {
    device_bit(number).is_some_and(|(word, bit)| word.load(Ordering::Relaxed) & bit != 0)
}

pub(super) fn add(number: c_int) {
    if let Some((word, bit)) = device_bit(number) {
        word.fetch_or(bit, Ordering::Relaxed);
    }
}

//! The trace's numbers for OpenACC's devices. OpenACC numbers each type's devices from 0, and a trace needs them distinct.

use crate::recording;
use frontend::lock;
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

// `acc_device_t`.
pub(super) const HOST_TYPE: c_int = 2;
pub(super) const CPU_TYPE: c_int = 3;
const CUDA_TYPE: c_int = 5;
const HIP_TYPE: c_int = 8;

/// For each of the trace's numbers, the type and the OpenACC number of its device; 0 if it is free.
static OWNERS: [AtomicU64; 256] = [const { AtomicU64::new(0) }; _];
static IS_ANY_RENUMBERED: AtomicBool = AtomicBool::new(false);

/// Empty for a type that is not known.
pub(super) fn kind(device_type: c_int) -> &'static str {
    match device_type {
        HOST_TYPE => "host",
        CPU_TYPE => "cpu",
        CUDA_TYPE => "cuda",
        HIP_TYPE => "hip",
        _ => "",
    }
}

/// OpenACC's own number, or the next free one if a device of another type has that.
#[inline]
pub(super) fn trace_number(device_type: c_int, number: c_int) -> c_int {
    if kind(device_type).is_empty() {
        return number;
    }
    let device = (device_type as u64) << 32 | number as u64;
    let take = |owner: &AtomicU64| match owner.load(Ordering::Relaxed) {
        0 => owner
            .compare_exchange(0, device, Ordering::Relaxed, Ordering::Relaxed)
            .err()
            .is_none_or(|won| won == device),
        taken => taken == device,
    };
    (number as usize..OWNERS.len()).find(|&index| take(&OWNERS[index])).map_or(number, |index| index as c_int)
}

/// The same for a kind that is given by its name.
pub(crate) fn trace_number_of_kind(name: &str, number: c_int) -> c_int {
    (CPU_TYPE..=HIP_TYPE).find(|&device_type| kind(device_type) == name).map_or(number, |own| trace_number(own, number))
}

/// Notes the device of an operation on a renumbered device, since its completion will not say the type.
#[cold]
pub(super) fn expect_completion(id: u64, trace_number: c_int) {
    if let Some(recording) = recording::current() {
        IS_ANY_RENUMBERED.store(true, Ordering::Relaxed);
        lock(&recording.renumbered).insert(id, trace_number);
    }
}

/// The trace's number for the device of a completion.
#[inline]
pub(super) fn of_completion(id: u64, number: c_int) -> c_int {
    if !IS_ANY_RENUMBERED.load(Ordering::Relaxed) {
        return number;
    }
    recording::current().and_then(|recording| lock(&recording.renumbered).remove(&id)).unwrap_or(number)
}

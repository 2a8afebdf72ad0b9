//! How a thread waits for a GPU.
//!
//! A driver either spins for the whole wait, or sleeps at once and is slow to wake. By default a waiter polls instead: at
//! first without a pause, and then with pauses that stay a small part of the time that it has waited.

use super::api::{Api, CallError, Vendor};
use super::current::{PrimaryState, primary_state};
use super::table::{CUDA_SCHEDULE_BLOCKING_SYNC, CUDA_SCHEDULE_MASK, Status};
use crate::{Result, settings};
use std::ffi::c_int;
use std::time::{Duration, Instant};

const SPIN: Duration = Duration::from_millis(1);
/// After this much spinning, other threads get the processor between two polls.
const YIELD_AFTER: Duration = Duration::from_micros(50);
const PAUSES_PER_WAIT: u32 = 64;
const LONGEST_PAUSE: Duration = Duration::from_millis(1);

/// `OFFLOAD_GPU_WAIT`.
#[derive(Clone, Copy)]
enum Setting {
    Auto,
    Spin,
    Sleep,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Waiting {
    /// In the way that the context's flags say.
    InDriver,
    Polling {
        spin: Duration,
    },
}

impl Waiting {
    /// `primary` is the device whose primary context is about to be retained. It may set that context's flags.
    pub(super) fn choose(api: &Api, primary: Option<c_int>) -> Result<Self> {
        let setting = settings::read("OFFLOAD_GPU_WAIT", "auto, spin or sleep", |value| match value {
            "auto" => Some(Setting::Auto),
            "spin" => Some(Setting::Spin),
            "sleep" => Some(Setting::Sleep),
            _ => None,
        })?;
        let primary = primary.filter(|_| api.vendor == Vendor::Nvidia);
        let state = primary.and_then(|device| primary_state(api, device).ok());
        let chosen = state.as_ref().map(|state| state.flags & CUDA_SCHEDULE_MASK).filter(|&schedule| schedule != 0);
        let block = |(device, PrimaryState { flags, is_active })| {
            // SAFETY: the call takes plain numbers.
            !is_active && unsafe { api.set_primary_flags(device, flags | CUDA_SCHEDULE_BLOCKING_SYNC) }.is_ok()
        };
        Ok(match (setting.unwrap_or(Setting::Auto), chosen) {
            (Setting::Auto, None) => Self::Polling { spin: SPIN },
            (Setting::Auto | Setting::Spin, _) | (Setting::Sleep, Some(CUDA_SCHEDULE_BLOCKING_SYNC)) => Self::InDriver,
            (Setting::Sleep, None) if primary.zip(state).is_some_and(block) => Self::InDriver,
            (Setting::Sleep, _) => Self::Polling { spin: Duration::ZERO },
        })
    }

    /// Returns once `query` says anything but "not ready", or at once if waiting is left to the driver.
    ///
    /// The driver's own wait must follow, since that is what reports a failure and prints the kernels' output.
    pub(super) fn poll(self, mut query: impl FnMut() -> Result<(), CallError>) {
        let Self::Polling { spin } = self else { return };
        let start = Instant::now();
        while query().is_err_and(|error| error.status == Status::NOT_READY) {
            match start.elapsed() {
                waited if waited >= spin => std::thread::sleep((waited / PAUSES_PER_WAIT).min(LONGEST_PAUSE)),
                waited if waited >= YIELD_AFTER => std::thread::yield_now(),
                _ => std::hint::spin_loop(),
            }
        }
    }
}

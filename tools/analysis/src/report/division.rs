//! How a process's time divides into the devices' work, waiting in the runtime, and the host's own time.

use super::busy::Busy;
use crate::replay::{Call, Hidden};
use offload_trace::{Activity, Interval};
use serde::Serialize;

/// The first three add up to the time that is shown.
#[derive(Clone, Copy, Default, Serialize)]
pub(crate) struct Division {
    /// Some device runs a kernel or a copy.
    pub(crate) device_ns: u64,
    /// None does, and some thread is in a construct or routine.
    pub(crate) waiting_ns: u64,
    /// Neither is so.
    pub(crate) host_ns: u64,
    /// The part of the first in which some kernel runs.
    pub(crate) kernel_ns: u64,
}

impl Division {
    pub(crate) fn total_ns(self) -> u64 {
        self.device_ns.saturating_add(self.waiting_ns).saturating_add(self.host_ns)
    }

    pub(super) fn mean(all: &[Self]) -> Self {
        let mean = |part: fn(&Self) -> u64| {
            (all.iter().map(|each| u128::from(part(each))).sum::<u128>() / all.len().max(1) as u128) as u64
        };
        Self {
            device_ns: mean(|each| each.device_ns),
            waiting_ns: mean(|each| each.waiting_ns),
            host_ns: mean(|each| each.host_ns),
            kernel_ns: mean(|each| each.kernel_ns),
        }
    }
}

/// Each layer is the times of the one before, and more.
#[derive(Default)]
pub(super) struct Layers {
    kernels: Busy,
    work: Busy,
    calls: Busy,
    hidden: Busy,
    pub(super) paused_ns: u64,
}

impl Layers {
    #[inline]
    pub(super) fn call(&mut self, time: Interval) {
        self.calls.add(time, ());
        self.hidden.add(time, ());
    }

    #[inline]
    pub(super) fn work(&mut self, call: &Call, time: Interval) {
        if call.event.activity == Activity::Kernel {
            self.kernels.add(time, ());
        }
        self.work.add(time, ());
        // Other work is inside its call.
        if call.is_submission() {
            self.call(time);
        }
    }

    pub(super) fn hide(&mut self, why: Hidden, time: Interval) {
        self.hidden.add(time, ());
        if why == Hidden::Paused {
            self.paused_ns = self.paused_ns.saturating_add(time.duration());
        }
    }

    pub(super) fn settle(&mut self, time: u64) {
        for layer in [&mut self.kernels, &mut self.work, &mut self.calls, &mut self.hidden] {
            layer.settle(time, drop);
        }
    }

    pub(super) fn divide(self, span: Interval) -> Division {
        let device_ns = self.work.total();
        Division {
            device_ns,
            waiting_ns: self.calls.total().saturating_sub(device_ns),
            host_ns: span.duration().saturating_sub(self.hidden.total()),
            kernel_ns: self.kernels.total(),
        }
    }
}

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
    /// The part of the first in which only work runs that was issued in a pause, or outside the selected range.
    pub(crate) other_ns: u64,
}

impl Division {
    pub(crate) fn total_ns(self) -> u64 {
        self.device_ns.saturating_add(self.waiting_ns).saturating_add(self.host_ns)
    }

    /// The part of the devices' work in which they only copy.
    pub(crate) fn copy_ns(self) -> u64 {
        self.device_ns.saturating_sub(self.kernel_ns).saturating_sub(self.other_ns)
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
            other_ns: mean(|each| each.other_ns),
        }
    }
}

/// Each of these is the times of those before it, and its own.
#[derive(Clone, Copy)]
enum Layer {
    Kernels,
    Work,
    Calls,
    Hidden,
    OtherWork,
}

#[derive(Default)]
pub(super) struct Layers {
    unions: [Busy; 5],
    /// From the first hidden stretch on: that and the work, without other work and with it.
    without_calls: Option<[Busy; 2]>,
    pub(super) paused_ns: u64,
}

impl Layers {
    #[inline]
    fn add(&mut self, first: Layer, last: Layer, time: Interval) {
        self.unions[first as usize..=last as usize].iter_mut().for_each(|union| union.add(time, ()));
    }

    #[inline]
    pub(super) fn call(&mut self, time: Interval) {
        self.add(Layer::Calls, Layer::OtherWork, time);
    }

    #[inline]
    pub(super) fn work(&mut self, call: &Call, time: Interval) {
        let first = if call.event.activity == Activity::Kernel { Layer::Kernels } else { Layer::Work };
        // Work that is not submitted is inside its call.
        self.add(first, if call.is_submission() { Layer::OtherWork } else { Layer::Work }, time);
        self.without_calls.iter_mut().flatten().for_each(|union| union.add(time, ()));
    }

    pub(super) fn hide(&mut self, why: Hidden, time: Interval) {
        self.add(Layer::Hidden, Layer::OtherWork, time);
        self.without_calls.get_or_insert_default().iter_mut().for_each(|union| union.add(time, ()));
        if why == Hidden::Paused {
            self.paused_ns = self.paused_ns.saturating_add(time.duration());
        }
    }

    pub(super) fn other_work(&mut self, time: Interval) {
        self.add(Layer::OtherWork, Layer::OtherWork, time);
        self.without_calls.get_or_insert_default()[1].add(time, ());
    }

    pub(super) fn settle(&mut self, time: u64) {
        self.unions
            .iter_mut()
            .chain(self.without_calls.iter_mut().flatten())
            .for_each(|union| union.settle(time, drop));
    }

    pub(super) fn divide(self, span: Interval) -> Division {
        let [kernel_ns, work, calls, hidden, all] = self.unions.map(Busy::total);
        let [without_other, with_other] = self.without_calls.unwrap_or_default().map(Busy::total);
        let other_ns = with_other.saturating_sub(without_other);
        let other_in_calls = other_ns.saturating_sub(all.saturating_sub(hidden));
        Division {
            device_ns: work.saturating_add(other_ns),
            waiting_ns: calls.saturating_sub(work).saturating_sub(other_in_calls),
            host_ns: span.duration().saturating_sub(all),
            kernel_ns,
            other_ns,
        }
    }
}

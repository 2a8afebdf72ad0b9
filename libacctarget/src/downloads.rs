//! Host memory that unfinished work will write.

use frontend::lock;
use frontend::sync::Mutex;
use liboffload::{Event, HostRange, Queue};

#[derive(Default)]
pub(crate) struct Downloads(Mutex<Vec<(HostRange, Download, Event)>>);

/// How unfinished work will write host memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Download {
    Copy,
    /// As a kernel's [scalar](crate::scalars), if at all.
    Scalar,
}

impl Downloads {
    pub(crate) fn add(&self, queue: &Queue, how: Download, ranges: impl Iterator<Item = HostRange>) {
        let mut ranges = ranges.peekable();
        if ranges.peek().is_none() {
            return;
        }
        let (done, downloads) = (queue.record(), &mut *lock(&self.0));
        for range in ranges {
            // A later download of the same range is ordered after this one, or races with it anyway.
            downloads.retain(|(own, own_way, event)| (*own, *own_way) != (range, how) && !event.is_complete());
            downloads.push((range, how, done.clone()));
        }
    }

    pub(crate) fn will_write(&self, range: HostRange, ways: &[Download]) -> bool {
        let overlaps = |own: &HostRange| own.start() < range.end() && range.start() < own.end();
        lock(&self.0).iter().any(|(own, how, event)| overlaps(own) && ways.contains(how) && !event.is_complete())
    }
}

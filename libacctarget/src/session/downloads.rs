//! Host memory that unfinished work will write.

use frontend::sync::RankedMutex;
use liboffload::{Event, HostRange, Queue};
use rangemap::RangeMap;

/// One list for each kind of [`Download`].
#[derive(Default)]
pub(crate) struct Downloads(RankedMutex<[Pending; 2]>);

/// How unfinished work will write host memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Download {
    Copy,
    /// As a kernel's scalar, if the kernel changes it.
    Scalar,
}

#[derive(Default)]
struct Pending {
    /// Only the last for each byte, which is ordered after the earlier ones or races with them anyway.
    writers: RangeMap<usize, Writer>,
    count: u64,
    /// Finished work is dropped whenever the map has doubled, so that each download is polled twice on average.
    sweep_at: usize,
}

#[derive(Clone)]
struct Writer {
    /// Tells writers apart, since the map joins equal neighbours.
    number: u64,
    done: Event,
}

impl PartialEq for Writer {
    fn eq(&self, other: &Self) -> bool {
        self.number == other.number
    }
}

impl Eq for Writer {}

impl Downloads {
    /// Notes that the work submitted to `queue` so far writes `ranges`.
    pub(crate) fn add(&self, queue: &Queue, kind: Download, ranges: impl Iterator<Item = HostRange>) {
        let mut ranges = ranges.filter(|range| !range.is_empty()).peekable();
        if ranges.peek().is_none() {
            return;
        }
        let (done, pending) = (queue.record(), &mut self.0.lock()[kind as usize]);
        if pending.writers.len() >= pending.sweep_at {
            let writers = std::mem::take(&mut pending.writers).into_iter();
            pending.writers = writers.filter(|(_, writer)| !writer.done.has_finished()).collect();
            pending.sweep_at = 2 * pending.writers.len() + 16;
        }
        pending.count += 1;
        let writer = Writer { number: pending.count, done };
        pending.writers.extend(ranges.map(|range| (range.start()..range.end(), writer.clone())));
    }

    /// Whether unfinished work of one of those kinds writes into `range`.
    pub(crate) fn will_write(&self, range: HostRange, kinds: &[Download]) -> bool {
        let all = &mut *self.0.lock();
        kinds.iter().any(|&kind| {
            let writers = &mut all[kind as usize].writers;
            loop {
                let Some((bytes, writer)) = writers.overlapping(range.start()..range.end()).next() else { break false };
                if !writer.done.has_finished() {
                    break true;
                }
                writers.remove(bytes.clone());
            }
        })
    }
}

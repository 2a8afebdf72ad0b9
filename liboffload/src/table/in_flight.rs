//! Orders queues that share a mapped range, while the work of one of them is unfinished.
//!
//! The table changes when a batch is submitted, but its copies finish later. So a batch records its unfinished work
//! here, in the same critical section in which it releases a range or a pointer. Nothing is kept for a queue that is
//! idle by then.

use super::footprint::{Effect, Footprint};
use crate::{Event, HostRange};
use std::collections::VecDeque;

/// This many records of one level are grouped into one of the next.
const FAN_OUT: usize = 8;
/// The memory of this many finished records is kept, if they were small, so that a repeated construct allocates none.
const MAX_SPARES: usize = 32;
const MAX_SPARE_RANGES: usize = 1 << 10;

/// The end of a queue's work so far.
pub(crate) struct Checkpoint {
    pub(crate) queue: usize,
    /// Taken before `done` was recorded. Threads that share a queue reach the table in any order, but the event with
    /// the higher number follows all work that was submitted before the lower number was taken.
    pub(crate) sequence: u64,
    pub(crate) done: Event,
}

#[derive(Default)]
pub(crate) struct InFlight {
    backlogs: Vec<Backlog>,
    /// Working memory for the next record or search.
    scratch: Footprint,
    spare_footprints: Vec<Footprint>,
    spare_lists: Vec<VecDeque<PendingWork>>,
}

/// One queue's unfinished batches, oldest first. Each one's event follows the work of those before it.
struct Backlog {
    queue: usize,
    last_sequence: u64,
    pending: VecDeque<PendingWork>,
}

/// One batch, or a group of consecutive ones. A search skips a group whole, and so takes logarithmic time.
struct PendingWork {
    done: Event,
    footprint: Footprint,
    /// 0 for one batch.
    level: u8,
    parts: Vec<PendingWork>,
}

impl PendingWork {
    fn group(parts: Vec<Self>) -> Self {
        let mut footprint = Footprint::default();
        footprint.set(parts.iter().flat_map(|part| part.footprint.iter()));
        let last = parts.last().expect("a group has parts");
        Self { done: last.done.clone(), footprint, level: last.level + 1, parts }
    }

    /// The event of its last batch that overlaps `conflicts`.
    fn last_conflict(&self, conflicts: &Footprint) -> Option<&Event> {
        match &self.parts[..] {
            _ if !self.footprint.overlaps(conflicts) => None,
            [] => Some(&self.done),
            parts => parts.iter().rev().find_map(|part| part.last_conflict(conflicts)),
        }
    }
}

impl Backlog {
    /// Takes the memory of `footprint` if it needs it.
    fn push(&mut self, checkpoint: &Checkpoint, footprint: &mut Footprint) {
        let pending = &mut self.pending;
        let later = pending.back().filter(|_| checkpoint.sequence < self.last_sequence);
        let done = later.map_or(&checkpoint.done, |later| &later.done).clone();
        self.last_sequence = self.last_sequence.max(checkpoint.sequence);
        match pending.back_mut() {
            // Whoever must wait for the earlier of two batches with the same footprint must wait for the later too.
            Some(last) if last.level == 0 && last.footprint == *footprint => last.done = done,
            _ => pending.push_back(PendingWork {
                done,
                footprint: std::mem::take(footprint),
                level: 0,
                parts: Vec::new(),
            }),
        }
        while let Some(first) = pending.len().checked_sub(FAN_OUT)
            && pending[first].level == pending[pending.len() - 1].level
        {
            let parts = pending.drain(first..).collect();
            pending.push_back(PendingWork::group(parts));
        }
    }
}

impl InFlight {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.backlogs.is_empty()
    }

    /// Records what the work up to `checkpoint` does to which ranges.
    #[inline(never)]
    pub(crate) fn add(&mut self, checkpoint: &Checkpoint, effects: impl Iterator<Item = (Effect, HostRange)>) {
        self.scratch.set(effects);
        if self.scratch.is_empty() {
            return;
        }
        let queue = checkpoint.queue;
        let index = self.backlogs.iter().position(|backlog| backlog.queue == queue).unwrap_or_else(|| {
            self.backlogs.push(Backlog {
                queue,
                last_sequence: 0,
                pending: self.spare_lists.pop().unwrap_or_default(),
            });
            self.backlogs.len() - 1
        });
        self.backlogs[index].push(checkpoint, &mut self.scratch);
        if self.scratch.is_empty() {
            self.scratch = self.spare_footprints.pop().unwrap_or_default();
        }
    }

    /// Of each queue, the last work that uses `range`.
    pub(crate) fn users_of(&mut self, range: HostRange) -> Vec<Event> {
        const NO_QUEUE: usize = 0;
        let mut users = Vec::new();
        self.list_prerequisites(NO_QUEUE, [(Effect::Uses, range)].into_iter(), &mut users);
        users
    }

    /// Adds what `queue` must wait for: of each other queue, the last work that has one of these effects on its range,
    /// or a stronger one.
    #[inline(never)]
    pub(crate) fn list_prerequisites(
        &mut self,
        queue: usize,
        conflicts: impl Iterator<Item = (Effect, HostRange)>,
        out: &mut Vec<Event>,
    ) {
        self.backlogs.retain_mut(|backlog| {
            while let Some(PendingWork { footprint, .. }) =
                backlog.pending.pop_front_if(|work| work.done.has_finished())
            {
                if self.spare_footprints.len() < MAX_SPARES && footprint.capacity() <= MAX_SPARE_RANGES {
                    self.spare_footprints.push(footprint);
                }
            }
            if backlog.pending.is_empty() && self.spare_lists.len() < MAX_SPARES {
                self.spare_lists.push(std::mem::take(&mut backlog.pending));
            }
            !backlog.pending.is_empty()
        });
        let mut others = self.backlogs.iter().filter(|backlog| backlog.queue != queue).peekable();
        if others.peek().is_some() {
            self.scratch
                .set(conflicts.flat_map(|(effect, range)| effect.and_stronger().map(move |each| (each, range))));
        }
        for backlog in others {
            out.extend(backlog.pending.iter().rev().find_map(|work| work.last_conflict(&self.scratch)).cloned());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::Signal;
    use proptest::prelude::*;
    use std::any::Any;
    use std::sync::Arc;

    struct Numbered(u64);

    impl Signal for Numbered {
        fn is_complete(&self) -> bool {
            false
        }

        fn wait(&self) {}
    }

    fn bytes(start: usize, len: usize) -> impl Iterator<Item = (Effect, HostRange)> {
        [(Effect::Uses, HostRange::new(start, len).unwrap())].into_iter()
    }

    fn add(in_flight: &mut InFlight, sequence: u64, start: usize, len: usize) {
        let done = Event::pending(Arc::new(Numbered(sequence)));
        in_flight.add(&Checkpoint { queue: 0, sequence, done }, bytes(start, len));
    }

    fn awaited(in_flight: &InFlight, start: usize, len: usize) -> Option<u64> {
        let mut conflicts = Footprint::default();
        conflicts.set(bytes(start, len));
        let event = in_flight.backlogs[0].pending.iter().rev().find_map(|work| work.last_conflict(&conflicts))?;
        (&**event.signal()? as &dyn Any).downcast_ref::<Numbered>().map(|numbered| numbered.0)
    }

    #[test]
    fn a_batch_that_is_recorded_late_does_not_hide_later_work() {
        let mut in_flight = InFlight::default();
        add(&mut in_flight, 2, 0, 8);
        add(&mut in_flight, 1, 0, 8);
        add(&mut in_flight, 1, 4, 8);
        assert_eq!(awaited(&in_flight, 0, 8), Some(2));
    }

    #[test]
    fn a_search_looks_at_few_of_many_batches() {
        let mut in_flight = InFlight::default();
        for row in 1..32_768 {
            add(&mut in_flight, row, 16 * row as usize, 8);
        }
        assert_eq!(in_flight.backlogs[0].pending.len(), 5 * (FAN_OUT - 1));
        assert_eq!([16, 24].map(|start| awaited(&in_flight, start, 8)), [Some(1), None]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 30, failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_search_finds_the_last_overlap(ranges in prop::collection::vec((0..3000usize, 1..20usize), 1..300)) {
            let mut in_flight = InFlight::default();
            for (sequence, &(start, len)) in (0..).zip(&ranges) {
                add(&mut in_flight, sequence, start, len);
            }
            for probe in (0..3000).step_by(7) {
                let last = ranges.iter().rposition(|&(start, len)| start < probe + 5 && probe < start + len);
                prop_assert_eq!(awaited(&in_flight, probe, 5), last.map(|last| last as u64));
            }
        }
    }
}

//! Orders queues that share a mapped range, while the work of one of them is unfinished.
//!
//! The table changes when a batch is submitted, but its copies land later. So a batch notes its unfinished work here, in
//! the same hold of the lock in which it lets go of a range or a pointer. Nothing is kept for a queue that is idle by then.

use super::footprint::{Effect, Footprint};
use crate::{Event, HostRange, Queue};
use std::collections::VecDeque;

/// This many flights of one level are grouped into one of the next.
const FAN_OUT: usize = 8;

/// The end of a queue's work so far.
pub(super) struct Checkpoint {
    pub(super) queue: usize,
    /// Drawn before `done` was recorded. Threads that share a queue reach the table in any order, but the event with
    /// the higher ticket follows all work that was submitted before the lower one was drawn.
    pub(super) ticket: u64,
    pub(super) done: Event,
}

#[derive(Default)]
pub(super) struct InFlight {
    backlogs: Vec<Backlog>,
    /// Working memory for the next flight or search.
    spare: Footprint,
}

/// One queue's unfinished batches, oldest first. Each one's event follows the work of those before it.
struct Backlog {
    queue: usize,
    last_ticket: u64,
    flights: VecDeque<Flight>,
}

/// One batch, or a group of consecutive ones. A search skips a group whole, and so takes logarithmic time.
struct Flight {
    done: Event,
    footprint: Footprint,
    /// 0 for one batch.
    level: u8,
    parts: Vec<Flight>,
}

impl Flight {
    fn group(parts: Vec<Self>) -> Self {
        let mut footprint = Footprint::default();
        footprint.set(parts.iter().flat_map(|part| part.footprint.iter()));
        let last = parts.last().expect("a group has parts");
        Self { done: last.done.clone(), footprint, level: last.level + 1, parts }
    }

    /// The event of its last batch that meets `conflicts`.
    fn last_meeting(&self, conflicts: &Footprint) -> Option<&Event> {
        match &self.parts[..] {
            _ if !self.footprint.meets(conflicts) => None,
            [] => Some(&self.done),
            parts => parts.iter().rev().find_map(|part| part.last_meeting(conflicts)),
        }
    }
}

impl Backlog {
    /// Takes the memory of `footprint` if it needs it.
    fn push(&mut self, checkpoint: &Checkpoint, footprint: &mut Footprint) {
        let flights = &mut self.flights;
        let later = flights.back().filter(|_| checkpoint.ticket < self.last_ticket);
        let done = later.map_or(&checkpoint.done, |later| &later.done).clone();
        self.last_ticket = self.last_ticket.max(checkpoint.ticket);
        match flights.back_mut() {
            // Whoever must wait for the earlier of two like flights must wait for the later too.
            Some(last) if last.level == 0 && last.footprint == *footprint => last.done = done,
            _ => flights.push_back(Flight { done, footprint: std::mem::take(footprint), level: 0, parts: Vec::new() }),
        }
        while let Some(first) = flights.len().checked_sub(FAN_OUT)
            && flights[first].level == flights[flights.len() - 1].level
        {
            let parts = flights.drain(first..).collect();
            flights.push_back(Flight::group(parts));
        }
    }
}

impl InFlight {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.backlogs.is_empty()
    }

    /// Notes what the work up to `checkpoint` does to which ranges.
    #[inline(never)]
    pub(super) fn add(&mut self, checkpoint: &Checkpoint, effects: impl Iterator<Item = (Effect, HostRange)>) {
        self.spare.set(effects);
        if self.spare.is_empty() {
            return;
        }
        let queue = checkpoint.queue;
        let index = self.backlogs.iter().position(|backlog| backlog.queue == queue).unwrap_or_else(|| {
            self.backlogs.push(Backlog { queue, last_ticket: 0, flights: VecDeque::new() });
            self.backlogs.len() - 1
        });
        self.backlogs[index].push(checkpoint, &mut self.spare);
    }

    /// Adds what `queue` must wait for: of each other queue, the last work that has one of these effects on its range,
    /// or a stronger one.
    #[inline(never)]
    pub(super) fn list_prerequisites(
        &mut self,
        queue: &Queue,
        conflicts: impl Iterator<Item = (Effect, HostRange)>,
        out: &mut Vec<Event>,
    ) {
        self.backlogs.retain_mut(|backlog| {
            while backlog.flights.pop_front_if(|flight| flight.done.has_finished()).is_some() {}
            !backlog.flights.is_empty()
        });
        let mut others = self.backlogs.iter().filter(|backlog| backlog.queue != queue.identity()).peekable();
        if others.peek().is_some() {
            self.spare.set(conflicts.flat_map(|(effect, range)| effect.and_stronger().map(move |each| (each, range))));
        }
        for backlog in others {
            out.extend(backlog.flights.iter().rev().find_map(|flight| flight.last_meeting(&self.spare)).cloned());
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

    fn add(in_flight: &mut InFlight, ticket: u64, start: usize, len: usize) {
        let done = Event::pending(Arc::new(Numbered(ticket)));
        in_flight.add(&Checkpoint { queue: 0, ticket, done }, bytes(start, len));
    }

    fn awaited(in_flight: &InFlight, start: usize, len: usize) -> Option<u64> {
        let mut conflicts = Footprint::default();
        conflicts.set(bytes(start, len));
        let event = in_flight.backlogs[0].flights.iter().rev().find_map(|flight| flight.last_meeting(&conflicts))?;
        (&**event.signal()? as &dyn Any).downcast_ref::<Numbered>().map(|numbered| numbered.0)
    }

    #[test]
    fn a_late_note_does_not_hide_later_work() {
        let mut in_flight = InFlight::default();
        add(&mut in_flight, 2, 0, 8);
        add(&mut in_flight, 1, 0, 8);
        add(&mut in_flight, 1, 4, 8);
        assert_eq!(awaited(&in_flight, 0, 8), Some(2));
    }

    #[test]
    fn a_search_looks_at_few_of_many_flights() {
        let mut in_flight = InFlight::default();
        (1..32_768).for_each(|row| add(&mut in_flight, row, 16 * row as usize, 8));
        assert_eq!(in_flight.backlogs[0].flights.len(), 5 * (FAN_OUT - 1));
        assert_eq!([16, 24].map(|start| awaited(&in_flight, start, 8)), [Some(1), None]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 30, failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_search_finds_the_last_overlap(ranges in prop::collection::vec((0..3000usize, 1..20usize), 1..300)) {
            let mut in_flight = InFlight::default();
            (0..).zip(&ranges).for_each(|(ticket, &(start, len))| add(&mut in_flight, ticket, start, len));
            for probe in (0..3000).step_by(7) {
                let last = ranges.iter().rposition(|&(start, len)| start < probe + 5 && probe < start + len);
                prop_assert_eq!(awaited(&in_flight, probe, 5), last.map(|last| last as u64));
            }
        }
    }
}

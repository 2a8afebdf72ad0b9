//! Orders queues that share a mapped range, while the work of one of them is unfinished.
//!
//! The table changes when a batch is submitted, but its copies land later. Nothing is kept here for a queue that is
//! idle by then.

use super::batch::Slot;
use crate::{Event, HostRange, Queue};
use std::collections::VecDeque;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    /// The ranges are arriving or leaving, so all other use must wait.
    Changes,
    /// The ranges are in use, so their removal must wait.
    Uses,
}

#[derive(Default)]
pub(super) struct InFlight {
    lanes: Vec<Lane>,
    /// Working memory for the next flight's ranges.
    spare: Vec<HostRange>,
}

/// One queue's unfinished batches, oldest first.
struct Lane {
    queue: usize,
    flights: VecDeque<Flight>,
}

struct Flight {
    done: Event,
    effect: Effect,
    /// Sorted and disjoint.
    ranges: Vec<HostRange>,
}

impl Flight {
    fn touches(&self, range: HostRange) -> bool {
        let first_not_before = self.ranges.partition_point(|own| own.end <= range.start);
        self.ranges.get(first_not_before).is_some_and(|own| own.start < range.end || own.start <= range.start)
    }
}

impl InFlight {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.lanes.is_empty()
    }

    #[inline]
    pub(super) fn add_uses(&mut self, queue: &Queue, done: &Event, slots: &[Slot]) {
        self.add(queue, done, Effect::Uses, slots.iter().filter(|slot| slot.is_mapped()).map(|slot| slot.range));
    }

    #[inline]
    pub(super) fn add(&mut self, queue: &Queue, done: &Event, effect: Effect, ranges: impl Iterator<Item = HostRange>) {
        if !done.is_known_complete() {
            let mut flight = Flight { done: done.clone(), effect, ranges: std::mem::take(&mut self.spare) };
            flight.ranges.clear();
            flight.ranges.extend(ranges);
            self.add_unfinished(queue.identity(), flight);
        }
    }

    fn add_unfinished(&mut self, queue: usize, mut flight: Flight) {
        // A pointer stands for the byte that it points at.
        flight.ranges.iter_mut().for_each(|range| range.end = range.end.max(range.start + 1));
        flight.ranges.sort_unstable_by_key(|range| range.start);
        flight.ranges.dedup_by(|later, earlier| {
            let overlaps = later.start <= earlier.end;
            if overlaps {
                *earlier = earlier.hull(*later);
            }
            overlaps
        });
        match self.lanes.iter_mut().find(|lane| lane.queue == queue) {
            // Whoever must wait for the earlier of two like flights must wait for the later too.
            Some(Lane { flights, .. }) => match flights.back_mut() {
                Some(last) if (last.effect, &last.ranges) == (flight.effect, &flight.ranges) => {
                    (last.done, self.spare) = (flight.done, flight.ranges);
                }
                _ => flights.push_back(flight),
            },
            None => self.lanes.push(Lane { queue, flights: [flight].into() }),
        }
    }

    /// Whether an unfinished batch may be changing one of the slots' ranges.
    pub(super) fn changes_any(&self, slots: &[Slot]) -> bool {
        let mut flights = self.lanes.iter().flat_map(|lane| &lane.flights);
        flights.any(|flight| flight.effect == Effect::Changes && slots.iter().any(|slot| flight.touches(slot.range)))
    }

    /// Adds what `queue` must wait for before it uses `slots` and removes `leaving`.
    #[inline]
    pub(super) fn list_prerequisites(
        &mut self,
        queue: &Queue,
        slots: &[Slot],
        leaving: &[HostRange],
        out: &mut Vec<Event>,
    ) {
        if !self.is_empty() {
            self.search(queue.identity(), slots, leaving, out);
        }
    }

    fn search(&mut self, queue: usize, slots: &[Slot], leaving: &[HostRange], out: &mut Vec<Event>) {
        self.lanes.retain_mut(|lane| {
            while lane.flights.front().is_some_and(|flight| flight.done.is_complete()) {
                lane.flights.pop_front();
            }
            !lane.flights.is_empty()
        });
        let comes_first = |flight: &&Flight| {
            leaving.iter().any(|&range| flight.touches(range))
                || flight.effect == Effect::Changes && slots.iter().any(|slot| flight.touches(slot.range))
        };
        for lane in self.lanes.iter().filter(|lane| lane.queue != queue) {
            out.extend(lane.flights.iter().rev().find(comes_first).map(|flight| flight.done.clone()));
        }
    }
}

//! Which work is certain to have finished before other work starts: a vector clock for each queue, and one for the host.
//!
//! All of the host's threads have one clock, so a wait by any of them counts.

use rustc_hash::FxHashMap;
use std::ffi::c_int;
use std::fmt;

/// Further queues share these in turn, which can only hide a finding.
const QUEUES: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum QueueName {
    Numbered {
        device: c_int,
        number: c_int,
    },
    /// All tasks that have dependences, which are taken to follow each other.
    DependentTasks,
    /// A task without any.
    LoneTask(usize),
}

impl fmt::Display for QueueName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Numbered { number: c_int::MAX, .. } => f.write_str("on the default async queue"),
            Self::Numbered { number, .. } => write!(f, "on queue {number}"),
            Self::DependentTasks | Self::LoneTask(_) => f.write_str("with nowait"),
        }
    }
}

/// One operation on a queue.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Ticket {
    pub(crate) name: QueueName,
    pub(crate) queue: usize,
    number: u64,
}

/// How many operations of each queue have finished.
#[derive(Clone, Copy)]
pub(crate) struct Clock([u64; QUEUES]);

impl Clock {
    pub(crate) fn covers(&self, ticket: Ticket) -> bool {
        self.0[ticket.queue] >= ticket.number
    }

    fn join(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own = other.max(*own));
    }
}

/// When an operation happens.
#[derive(Clone, Copy)]
pub(crate) struct Moment {
    /// `None` if the host waits for it.
    pub(crate) ticket: Option<Ticket>,
    pub(crate) clock: Clock,
    /// How many waits there have been.
    pub(crate) waits: u64,
}

pub(crate) struct Timeline {
    indices: FxHashMap<QueueName, usize>,
    clocks: Vec<Clock>,
    pub(crate) host: Clock,
    waits: u64,
    lone_tasks: usize,
}

impl Default for Timeline {
    fn default() -> Self {
        Self { indices: FxHashMap::default(), clocks: Vec::new(), host: Clock([0; _]), waits: 0, lone_tasks: 0 }
    }
}

impl Timeline {
    fn index(&mut self, name: QueueName) -> usize {
        let next = self.indices.len() % QUEUES;
        let index = *self.indices.entry(name).or_insert(next);
        self.clocks.resize(self.clocks.len().max(index + 1), Clock([0; _]));
        index
    }

    pub(crate) fn lone_task(&mut self) -> QueueName {
        self.lone_tasks += 1;
        QueueName::LoneTask(self.lone_tasks % (QUEUES / 2))
    }

    /// That of the next operation on this queue, or else on the host.
    pub(crate) fn next(&mut self, name: Option<QueueName>) -> Moment {
        let Some(name) = name else { return Moment { ticket: None, clock: self.host, waits: self.waits } };
        let queue = self.index(name);
        let clock = &mut self.clocks[queue];
        clock.join(&self.host);
        clock.0[queue] += 1;
        Moment { ticket: Some(Ticket { name, queue, number: clock.0[queue] }), clock: *clock, waits: self.waits }
    }

    /// The `waiter`, or else the host, waits for these queues.
    pub(crate) fn wait(&mut self, waiter: Option<QueueName>, queues: impl IntoIterator<Item = QueueName>) {
        let waiter = waiter.map(|name| self.index(name));
        for name in queues {
            if let Some(clock) = self.indices.get(&name).map(|&index| self.clocks[index]) {
                waiter.map_or(&mut self.host, |index| &mut self.clocks[index]).join(&clock);
            }
        }
        self.waits += 1;
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = QueueName> {
        self.indices.keys().copied()
    }

    /// Whether the host has waited for everything.
    pub(crate) fn is_idle(&self) -> bool {
        self.clocks.iter().enumerate().all(|(index, clock)| self.host.0[index] >= clock.0[index])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_covers_what_came_before_it_on_every_queue_that_it_leads_to() {
        let [one, two, three] = [1, 2, 3].map(|number| QueueName::Numbered { device: 0, number });
        let mut timeline = Timeline::default();
        let early = timeline.next(Some(one)).ticket.unwrap();
        assert!(!timeline.next(Some(two)).clock.covers(early));
        timeline.wait(Some(two), [one]);
        let late = timeline.next(Some(one)).ticket.unwrap();
        assert!(!timeline.host.covers(early));
        timeline.wait(None, [two]);
        let clock = timeline.next(Some(three)).clock;
        assert!(clock.covers(early) && !clock.covers(late) && !timeline.is_idle());
        timeline.wait(None, [one, three]);
        assert!(timeline.is_idle());
    }
}

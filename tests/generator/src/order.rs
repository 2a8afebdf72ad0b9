//! Finds races: it keeps what unfinished queued work reads and writes, and which queues come after that work.

use crate::memory::Cells;

pub(crate) const QUEUES: usize = 3;

/// An OpenACC queue, or a chain of OpenMP tasks that depend on one variable.
#[derive(Clone, Copy)]
pub(crate) struct Queue {
    pub(crate) device: usize,
    pub(crate) number: usize,
}

impl Queue {
    fn bit(self) -> u32 {
        1 << (self.device * QUEUES + self.number)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    Host,
    /// The device memory of the mapping with this id.
    Mapping(u32),
    /// What is present on this device, with its reference counts.
    Table(usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Use {
    Read,
    Write,
}

#[derive(Clone, Copy)]
struct Access {
    place: Place,
    cells: Cells,
    kind: Use,
    /// The queues whose further work comes after it.
    followers: u32,
}

#[derive(Clone, Default)]
pub(crate) struct Unfinished(Vec<Access>);

impl Unfinished {
    /// Whether an access on `queue`, or by the host if there is none, would race.
    pub(crate) fn races(&self, queue: Option<Queue>, place: Place, cells: Cells, kind: Use) -> bool {
        self.0.iter().any(|other| {
            other.cells.overlaps(cells)
                && other.place == place
                && (kind == Use::Write || other.kind == Use::Write)
                && queue.is_none_or(|queue| other.followers & queue.bit() == 0)
        })
    }

    pub(crate) fn add(&mut self, queue: Queue, place: Place, cells: Cells, kind: Use) {
        self.0.push(Access { place, cells, kind, followers: queue.bit() });
    }

    /// `waiter`, or the host if there is none, waits for all that is on `queue`.
    pub(crate) fn wait(&mut self, waiter: Option<Queue>, queue: Queue) {
        let is_awaited = |access: &Access| access.followers & queue.bit() != 0;
        match waiter {
            None => self.0.retain(|access| !is_awaited(access)),
            Some(waiter) => {
                self.0
                    .iter_mut()
                    .filter(|access| is_awaited(access))
                    .for_each(|access| access.followers |= waiter.bit());
            }
        }
    }
}

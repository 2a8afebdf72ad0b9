//! The host memory that queued copies use, until the host has waited for them.

use super::timeline::{Clock, Ticket};
use crate::caller::Origin;
use crate::finding::{Finding, Kind, Problem, Severity};
use rangemap::RangeMap;
use std::ops::Range;
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    Upload,
    Download,
}

#[derive(Clone)]
pub(crate) struct Transfer {
    pub(crate) direction: Direction,
    pub(crate) ticket: Ticket,
    pub(crate) origin: Arc<Origin>,
    pub(crate) bytes: Range<usize>,
    pub(crate) name: Option<String>,
    pub(crate) mapped_at: String,
}

/// Each copy has a ticket of its own.
impl PartialEq for Transfer {
    fn eq(&self, other: &Self) -> bool {
        self.ticket == other.ticket
    }
}

impl Eq for Transfer {}

impl Transfer {
    /// `user` says who does what with the data.
    pub(crate) fn finding(&self, kind: Kind, severity: Severity, user: &str) -> Finding {
        let what = if self.direction == Direction::Upload { "upload" } else { "download" };
        let data = self
            .name
            .as_ref()
            .map_or_else(|| format!("a buffer of {} bytes", self.bytes.len()), |name| format!("'{name}'"));
        let message = format!(
            "{user} {data}, whose {what} at {}, {}, has not been waited for",
            self.origin.site, self.ticket.name
        );
        self.origin.finding(Problem {
            severity,
            mapped_at: self.mapped_at.clone(),
            ..Problem::error(kind, self.name.clone(), message)
        })
    }
}

/// For each byte the latest copy in each direction. Those that have been waited for go when all have.
#[derive(Default)]
pub(crate) struct Transfers([RangeMap<usize, Transfer>; 2]);

impl Transfers {
    pub(crate) fn add(&mut self, transfer: Transfer) {
        self.0[transfer.direction as usize].insert(transfer.bytes.clone(), transfer);
    }

    pub(crate) fn forget(&mut self, direction: Direction, bytes: Range<usize>) {
        self.0[direction as usize].remove(bytes);
    }

    /// One that uses any of these bytes, and may still be running by this clock.
    pub(crate) fn running(&self, direction: Direction, bytes: Range<usize>, clock: &Clock) -> Option<&Transfer> {
        let mut overlapping = self.0[direction as usize].overlapping(bytes).map(|(_, transfer)| transfer);
        overlapping.find(|transfer| !clock.covers(transfer.ticket))
    }

    /// Forgets them all, and gives their memory.
    pub(crate) fn take_all(&mut self) -> impl Iterator<Item = Range<usize>> + use<> {
        std::mem::take(&mut self.0).into_iter().flatten().map(|(bytes, _)| bytes)
    }
}

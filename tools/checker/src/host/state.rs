//! What is known of the host's side, and which of its pages are to be watched.

use super::mirrors::Mirrors;
use super::start::Watching;
use crate::block::Block;
use crate::caller::Origin;
use crate::finding::{Finding, Frame, Kind};
use crate::order::{Direction, Results, Timeline, Transfers};
use crate::range_set::RangeSet;
use host_process::arch::{page_ceil, page_floor, page_size};
use page_watch::Memory;
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

/// By their addresses.
pub(super) type Blocks = BTreeMap<usize, Block>;

/// gcc copies scalars that the program does not know to be copied, such as a loop's counter.
pub(super) const SCALAR_BYTES: usize = 16;

/// What the program may do with a block's device address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Exposure {
    /// Its own code must not follow it.
    Guarded,
    /// A library has it.
    Lent,
}

#[derive(Default)]
pub(crate) struct HostSide {
    pub(super) mirrors: Mirrors,
    pub(super) timeline: Timeline,
    pub(super) transfers: Transfers,
    pub(super) results: Results,
    /// By the block's address.
    pub(super) exposed: BTreeMap<usize, Exposure>,
    /// Host addresses that are to be watched when the program goes on.
    pub(super) to_watch: RangeSet,
    /// Host addresses that other processes may write at any time.
    pub(super) windows: RangeSet,
    /// Warnings that an error about the same data may yet replace.
    pub(super) doubts: Vec<(Finding, Vec<Frame>)>,
    /// The data that has had an error, by its name and where it was mapped.
    pub(super) blamed: FxHashSet<(String, String)>,
}

pub(super) fn page_of(address: usize) -> Range<usize> {
    page_floor(address)..page_floor(address).saturating_add(page_size())
}

impl HostSide {
    pub(super) fn lose_sight_of(&mut self, addresses: &Range<usize>) {
        self.mirrors.within(addresses).for_each(|mirror| mirror.lose_sight_of(addresses));
    }

    /// Whether any of these host addresses is being followed.
    pub(super) fn follows_any(&mut self, addresses: &Range<usize>) -> bool {
        self.has_transfer(addresses) || self.mirrors.within(addresses).any(|mirror| mirror.follows_any(addresses))
    }

    /// Whether the device has written the data at this host address, or a copy of it is running.
    pub(super) fn knows(&mut self, address: usize) -> bool {
        let byte = address..address.saturating_add(1);
        !byte.is_empty() && (self.has_transfer(&byte) || self.mirrors.within(&byte).next().is_some())
    }

    pub(super) fn has_transfer(&self, addresses: &Range<usize>) -> bool {
        let running = |direction| self.transfers.running(direction, addresses.clone(), &self.timeline.host).is_some();
        running(Direction::Download) || running(Direction::Upload)
    }

    /// Saves the faults that would show that these addresses need no watching.
    pub(super) fn unwatch_unless_followed(&mut self, addresses: Range<usize>) {
        let (outer, inner) = (
            page_floor(addresses.start)..page_ceil(addresses.end),
            page_ceil(addresses.start)..page_floor(addresses.end),
        );
        if let Some(pages) = [outer, inner].into_iter().find(|pages| !pages.is_empty() && !self.follows_any(pages)) {
            self.to_watch.remove(pages.clone());
            page_watch::unwatch(pages);
        }
    }

    /// The host has waited for some queues.
    pub(super) fn after_wait(&mut self) {
        if self.timeline.is_idle() {
            self.transfers.take_all().for_each(|bytes| self.unwatch_unless_followed(bytes));
        }
    }

    /// Something other than an upload is about to write these offsets of the block.
    pub(super) fn before_new_data(&mut self, block: &Block, range: Range<usize>, origin: &Arc<Origin>) {
        if block.is_watched() && Watching::wants(Kind::StaleHostRead) {
            let addresses = self.mirrors.before_write(block, range, origin);
            self.to_watch.insert(addresses.unwrap_or_default());
        }
    }

    pub(super) fn release(&mut self, block: &Block) {
        self.results.release(block.info.addresses.start);
        if self.exposed.remove(&block.info.addresses.start) == Some(Exposure::Guarded) {
            page_watch::unwatch(block.info.addresses.clone());
        }
        if let Some(host) = block.info.host {
            self.mirrors.release(block.info.device, host);
            self.unwatch_unless_followed(host..host + block.info.len());
        }
    }

    pub(super) fn expose(&mut self, block: &Block, exposure: Exposure, origin: &Arc<Origin>) {
        if !block.is_watched() {
            return;
        }
        let before = self.exposed.get(&block.info.addresses.start).copied();
        if exposure == Exposure::Lent {
            self.before_new_data(block, block.all(), origin);
            if before == Some(Exposure::Guarded) {
                page_watch::unwatch(block.info.addresses.clone());
            }
        } else if before.is_some() || block.is_declared() || !Watching::wants(Kind::DevicePointerOnHost) {
            return;
        } else {
            page_watch::watch(block.info.addresses.clone(), Memory::Own);
        }
        self.exposed.insert(block.info.addresses.start, exposure);
    }
}

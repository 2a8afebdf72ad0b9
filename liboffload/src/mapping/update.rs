//! Copies mapped ranges without changing the table.

use super::batch::Direction;
use super::entry::Stamp;
use super::table::{Found, Table};
use super::{Batch, DataEnvironment, Obstacle, Transfer};
use crate::{Listener, Queue, Result};

impl DataEnvironment<'_> {
    /// Uploads and downloads the present items whose [`Transfer`] in that direction is not `Never`.
    ///
    /// No counter moves. The copies are on `queue` and may be unfinished.
    ///
    /// # Safety
    /// The host range of each item that is copied must be valid for that copy until it has finished.
    pub unsafe fn update(&self, batch: &mut Batch, queue: &Queue, listener: Listener) -> Result<()> {
        self.device.expect_same(queue.running())?;
        batch.forget_last_call();
        let (mut shared, _) = self.when_settled(|shared| batch.find_items(&mut shared.table))?;
        let Batch { items, slots, work, .. } = batch;
        for (index, (item, slot)) in items.iter().zip(&*slots).enumerate().filter(|(_, (_, slot))| slot.is_mapped()) {
            for (transfer, direction) in [(item.download, Direction::ToHost), (item.upload, Direction::ToDevice)] {
                if transfer != Transfer::Never {
                    let entry = &mut shared.table[slot.entry];
                    work.plan_copy(entry, index, slot.range, direction);
                    work.pin(entry, slot.entry);
                }
            }
        }
        if work.copies.is_empty() {
            work.unpin(&mut shared.table);
            return Ok(());
        }
        shared.in_flight.list_prerequisites(queue, slots, &[], &mut work.prerequisites);
        drop(shared);

        work.await_prerequisites(queue);
        // SAFETY: the caller vouches for the host ranges, and the entries are pinned.
        let outcome = unsafe { work.submit_copies(items, slots, queue, &listener) };
        let submitted = queue.record();
        let mut shared = self.lock();
        shared.in_flight.add_uses(queue, &submitted, slots);
        work.unpin(&mut shared.table);
        drop(shared);
        work.finish(queue, &listener);
        outcome.map_err(|error| *error)
    }
}

impl Batch {
    /// Gives each item its slot, and changes no entry.
    #[inline(always)]
    pub(super) fn find_items(&mut self, table: &mut Table) -> Result<Stamp, Obstacle> {
        let stamp = table.new_stamp();
        self.slots.clear();
        self.work.skipped.clear();
        for (index, item) in self.items.iter().enumerate() {
            match table.find(item.range) {
                // Apart from the other cases, whose result comes through memory and would stall this one.
                Found::Inside(id) => self.slots.push(table.slot(id, item.range, stamp)?),
                found => self.slots.push(table.resolve((index, item), found, stamp, &mut self.work)?),
            }
        }
        Ok(stamp)
    }
}

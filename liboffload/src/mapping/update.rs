//! Copies mapped ranges without changing the table.

use super::batch::Direction;
use super::entry::Stamp;
use super::table::{Found, Table};
use super::{Batch, DataEnvironment, Obstacle, Transfer};
use crate::{ListenerRef, Queue, Result};

impl DataEnvironment<'_> {
    /// Uploads and downloads the present items whose [`Transfer`] in that direction is not `Never`.
    ///
    /// No counter moves. The copies are on `queue` and may be unfinished.
    ///
    /// # Safety
    /// The host range of each item that is copied must be valid for that copy until it has finished, but for a download
    /// to a constant of the executable or a library.
    pub unsafe fn update(&self, batch: &mut Batch, queue: &Queue, listener: ListenerRef<'_>) -> Result<()> {
        self.device.expect_same(queue.running())?;
        batch.forget_last_call();
        let (mut shared, _) = self.when_settled(|shared| batch.find_items(&mut shared.table))?;
        let Batch { items, slots, work, .. } = batch;
        for (index, (item, slot)) in items.iter().zip(&*slots).enumerate().filter(|(_, (_, slot))| slot.is_mapped()) {
            if item.download != Transfer::Never {
                work.plan_download(&mut shared, index, slot);
            }
            if item.upload != Transfer::Never {
                work.plan_pinned_copy(&mut shared.table[slot.entry], index, slot, Direction::ToDevice);
            }
        }
        if work.copies.is_empty() {
            return Ok(());
        }
        work.begin_copying(&mut shared.table);
        work.list_prerequisites(&mut shared, queue, slots);
        drop(shared);

        work.await_prerequisites(queue);
        // SAFETY: the caller vouches for the host ranges, and the entries are pinned.
        let outcome = unsafe { work.submit_copies(items, slots, queue, &listener) };
        let submitted = self.checkpoint(queue);
        let mut shared = self.lock();
        if let Some(checkpoint) = &submitted {
            shared.in_flight.add(checkpoint, work.copied(slots));
        }
        self.conclude(shared, work, queue, &listener);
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

//! Copies mapped ranges without changing the table.

use super::batch::Batch;
use super::environment::DataEnvironment;
use super::item::Transfer;
use super::plan::Direction;
use super::self_wait;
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
        self.device.expect_same(queue.started_device())?;
        batch.forget_last_call();
        let (mut table, _permit) = self.lock_when_ready(|table| {
            let permit = self_wait::check_use(table, batch, queue)?;
            batch.find_items(&mut table.ranges).map(|_| permit)
        })?;
        let Batch { items, lookups, plan, .. } = batch;
        for (index, (item, lookup)) in
            items.iter().zip(&*lookups).enumerate().filter(|(_, (_, lookup))| lookup.is_mapped())
        {
            if item.download != Transfer::Never {
                plan.plan_download(&mut table, index, lookup);
            }
            if item.upload != Transfer::Never {
                plan.plan_pinned_copy(&mut table.ranges[lookup.entry], index, lookup, Direction::ToDevice);
            }
        }
        if plan.copies.is_empty() {
            return Ok(());
        }
        plan.begin_copying(&mut table.ranges);
        plan.list_prerequisites(&mut table, queue, lookups);
        drop(table);

        plan.await_prerequisites(queue);
        // SAFETY: the caller vouches for the host ranges, and the entries are pinned.
        let outcome = unsafe { plan.submit_copies(items, lookups, queue, &listener) };
        let submitted = self.checkpoint(queue);
        let mut table = self.lock();
        if let Some(checkpoint) = &submitted {
            table.in_flight.add(checkpoint, plan.copied(lookups));
        }
        self.finish_call(table, plan, queue, &listener);
        outcome.map_err(|error| *error)
    }
}

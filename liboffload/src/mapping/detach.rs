//! Undoes counted attachments.

use super::batch::Work;
use super::entry::POINTER_BYTES;
use super::in_flight::Effect;
use super::table::Found;
use super::{DataEnvironment, Release};
use crate::{HostRange, Label, Listener, Queue, Result};

impl DataEnvironment<'_> {
    /// Lowers the count of the pointer at host address `pointer`, if it has [one](super::Attach::Counted).
    ///
    /// At zero, the pointer's device copy gets `host_value` and is copied like other bytes again, unless it has an
    /// attachment of another kind too.
    pub fn detach(
        &self,
        pointer: usize,
        host_value: usize,
        release: Release,
        queue: &Queue,
        listener: Listener,
    ) -> Result<()> {
        self.device.expect_same(queue.running())?;
        let Some(range) = HostRange::new(pointer, POINTER_BYTES) else { return Ok(()) };
        let (mut shared, slot) = self.when_settled(|shared| {
            let stamp = shared.table.new_stamp();
            let Found::Inside(id) = shared.table.find(range) else { return Ok(None) };
            shared.table.slot(id, range, stamp).map(Some)
        })?;
        let Some(slot) = slot.filter(|slot| shared.table[slot.entry].attached(pointer).is_some()) else {
            return Ok(());
        };
        let known = shared.table[slot.entry].attach(pointer);
        known.count = if release == Release::All { 0 } else { known.count.saturating_sub(1) };
        if known.count > 0 || known.is_lasting {
            return Ok(());
        }
        known.value = None;
        let mut work = Work::default();
        shared.in_flight.list_prerequisites(queue, &[slot], &[range], &mut work.prerequisites);
        work.pin(&mut shared.table[slot.entry], slot.entry);
        drop(shared);

        work.await_prerequisites(queue);
        // SAFETY: the pointer lies inside a pinned entry.
        let write = || unsafe { queue.write(slot.address, &host_value.to_ne_bytes(), Label::NONE, listener) };
        let outcome = if slot.is_shared() { Ok(()) } else { write() };
        let submitted = queue.record();
        let mut shared = self.lock();
        if !submitted.is_known_complete() {
            shared.recall_if_lent(slot.entry);
        }
        shared.in_flight.add(queue, &submitted, Effect::Changes, [range].into_iter());
        // Only now, so that no download in between brings the device's value to the host.
        if shared.table[slot.entry].attached(pointer).is_some_and(|known| known.value.is_none()) {
            shared.table[slot.entry].detach(pointer);
        }
        work.unpin(&mut shared.table);
        drop(shared);
        work.finish(queue, &listener);
        outcome
    }
}

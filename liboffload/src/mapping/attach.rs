//! Attaches and detaches pointers.
//!
//! A batch that writes a pointer's device copy claims it first, and others that attach or detach it wait. A batch that
//! finds the right value there counts its attachment at once, so that nobody can detach the pointer under it.

use super::batch::{Link, Work};
use super::entry::{DeviceValue, POINTER_BYTES, Stamp};
use super::footprint::Effect;
use super::table::{Found, Table};
use super::{Attach, Attachment, DataEnvironment, Obstacle, Presence, Release, Shared};
use crate::sync::ThreadToken;
use crate::{HostRange, Label, ListenerRef, Queue, Result};

impl DataEnvironment<'_> {
    /// Lowers the count of the pointer at host address `pointer`, if it has [one](super::Attach::Counted).
    ///
    /// At zero, the pointer's device copy gets `host_value` and is copied like other bytes again, unless it has an
    /// attachment of another kind too. That waits for the work that was on the queues of the earlier detaches.
    pub fn detach(
        &self,
        pointer: usize,
        host_value: usize,
        release: Release,
        queue: &Queue,
        listener: ListenerRef<'_>,
    ) -> Result<()> {
        self.device.expect_same(queue.running())?;
        let Some(range) = HostRange::new(pointer, POINTER_BYTES) else { return Ok(()) };
        let earlier_work = self.checkpoint(queue);
        let (mut shared, slot) = self.when_settled(|Shared { table, .. }| {
            let stamp = table.new_stamp();
            let Found::Inside(id) = table.find(range) else { return Ok(None) };
            let slot = table.slot(id, range, stamp)?;
            table[id].attached(pointer).map(|known| known.settled_value(range).map(|_| slot)).transpose()
        })?;
        let Some(slot) = slot else { return Ok(()) };
        if let Some(checkpoint) = &earlier_work {
            shared.in_flight.add(checkpoint, [(Effect::Uses, range)].into_iter());
        }
        let known = shared.table[slot.entry].attach(pointer);
        known.count = if release == Release::All { 0 } else { known.count.saturating_sub(1) };
        if known.count > 0 || known.is_lasting {
            return Ok(());
        }
        known.value = DeviceValue::Claimed(ThreadToken::current());
        let mut work = Work::default();
        shared.in_flight.list_prerequisites(queue, [(Effect::Uses, range)].into_iter(), &mut work.prerequisites);
        work.pin(&mut shared.table[slot.entry], slot.entry);
        drop(shared);

        work.await_prerequisites(queue);
        // SAFETY: the pointer lies inside a pinned entry.
        let write = || unsafe { queue.write(slot.address, &host_value.to_ne_bytes(), Label::NONE, listener) };
        let outcome = if slot.is_shared() { Ok(()) } else { write() };
        let written = self.checkpoint(queue);
        let mut shared = self.lock();
        if let Some(checkpoint) = &written {
            shared.recall_if_lent(slot.entry);
            shared.in_flight.add(checkpoint, [(Effect::Changes, range)].into_iter());
        }
        // Only now, so that no download in between brings the device's value to the host.
        match outcome {
            Ok(()) => shared.table[slot.entry].detach(pointer),
            Err(_) => shared.table[slot.entry].attach(pointer).value = DeviceValue::Unknown,
        }
        self.conclude(shared, &mut work, queue, &listener);
        outcome
    }
}

impl Table {
    /// What an attachment of the plan `stamp` comes to, if anything. It changes no entry.
    #[inline(never)]
    pub(super) fn plan_link(&self, attachment: &Attachment, stamp: Stamp) -> Result<Option<Link>, Obstacle> {
        let Attachment { value: host_value, label, when, .. } = *attachment;
        let Some(range) = HostRange::new(attachment.pointer, POINTER_BYTES) else { return Ok(None) };
        let Found::Inside(id) = self.find(range) else { return Ok(None) };
        let pointer = self.slot(id, range, stamp)?;
        let target = self.slot_for_pointer(attachment.target, stamp)?;
        let is_new = pointer.is_arriving() || target.is_arriving();
        let is_wanted = match when {
            Attach::OnChange => target.presence != Presence::Absent && is_new,
            Attach::IfPresent => target.presence != Presence::Absent,
            Attach::Always => true,
            Attach::Counted => target.is_mapped(),
        };
        if !is_wanted {
            return Ok(None);
        }
        let before = self[id].attached(range.start).map(|known| known.settled_value(range)).transpose()?;
        // A copy that was planned before now would not leave the pointer alone.
        if before.is_none()
            && let Some(owner) = self.copier_of(id, range)
        {
            return Err(Obstacle::Busy { owner, range });
        }
        let needs_writing = is_new || before != Some(DeviceValue::Known(Link::value(&target, host_value)));
        Ok(Some(Link { pointer, target, host_value, label, when, before, needs_writing }))
    }
}

impl Work {
    /// Claims the pointers that a plan is to write, and counts the others.
    #[inline(never)]
    pub(super) fn claim_pointers(&self, table: &mut Table) {
        for link in &self.links {
            let known = table[link.pointer.entry].attach(link.pointer.range.start);
            if link.needs_writing {
                known.value = DeviceValue::Claimed(ThreadToken::current());
            } else {
                known.add(link.when);
            }
        }
    }

    pub(super) fn written_links(&self) -> impl Iterator<Item = &Link> {
        self.links.iter().filter(|link| link.needs_writing)
    }

    #[inline(never)]
    pub(super) fn publish_pointers(&self, shared: &mut Shared) {
        for link in self.written_links() {
            if !shared.in_flight.is_empty() {
                shared.recall_if_lent(link.pointer.entry);
            }
            let known = shared.table[link.pointer.entry].attach(link.pointer.range.start);
            let value = DeviceValue::Known(link.device_value());
            // A pointer that has been given another target starts its count anew, once if the batch names it twice.
            if std::mem::replace(&mut known.value, value) != value && link.when == Attach::Counted {
                known.count = 0;
            }
            known.add(link.when);
        }
    }

    /// Undoes [`Self::claim_pointers`]. The first `links_begun` links may have reached the device.
    #[cold]
    pub(super) fn give_up_pointers(&self, table: &mut Table) {
        for (index, link) in self.links.iter().enumerate().rev() {
            let (entry, pointer) = (&mut table[link.pointer.entry], link.pointer.range.start);
            match link.before {
                _ if link.needs_writing && index < self.links_begun => {
                    entry.attach(pointer).value = DeviceValue::Unknown;
                }
                Some(value) if link.needs_writing => entry.attach(pointer).value = value,
                None => entry.detach(pointer),
                Some(_) if link.when == Attach::Counted && entry.attached(pointer).is_some() => {
                    let known = entry.attach(pointer);
                    known.count = known.count.saturating_sub(1);
                }
                Some(_) => {}
            }
        }
    }
}

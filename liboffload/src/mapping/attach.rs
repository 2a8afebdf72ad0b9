//! Attaches and detaches pointers.
//!
//! A batch that writes a pointer's device copy claims it first, and others that attach or detach it wait. A batch that
//! finds the right value there counts its attachment at once, so that nobody can detach the pointer under it.

use super::environment::DataEnvironment;
use super::item::{Attach, Attachment};
use super::lookup::{PlanError, Presence};
use super::plan::{Plan, PlannedPointer};
use crate::sync::ThreadToken;
use crate::table::{AttachedPointer, DeviceValue, Effect, Found, POINTER_BYTES, PlanId, Ranges, Release, Table};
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
        self.device.expect_same(queue.started_device())?;
        let Some(range) = HostRange::new(pointer, POINTER_BYTES) else { return Ok(()) };
        let earlier_work = self.checkpoint(queue);
        let (mut table, lookup) = self.lock_when_ready(|Table { ranges, .. }| {
            let plan_id = ranges.new_plan_id();
            let Found::Inside(id) = ranges.find(range) else { return Ok(None) };
            let lookup = ranges.lookup(id, range, plan_id)?;
            ranges[id].attached(pointer).map(|attached| attached.ready_value(range).map(|_| lookup)).transpose()
        })?;
        let Some(lookup) = lookup else { return Ok(()) };
        let _permit = super::self_wait::check_detach(&mut table, range, queue)?;
        if let Some(checkpoint) = &earlier_work {
            table.in_flight.add(checkpoint, [(Effect::Uses, range)].into_iter());
        }
        let attached = table.ranges[lookup.entry].attach(pointer);
        attached.count = if release == Release::All { 0 } else { attached.count.saturating_sub(1) };
        if attached.count > 0 || attached.is_lasting {
            return Ok(());
        }
        attached.value = DeviceValue::Claimed(ThreadToken::current());
        let mut plan = Plan::default();
        table.in_flight.list_prerequisites(
            queue.identity(),
            [(Effect::Uses, range)].into_iter(),
            &mut plan.prerequisites,
        );
        plan.pin(&mut table.ranges[lookup.entry], lookup.entry);
        drop(table);

        plan.await_prerequisites(queue);
        // SAFETY: the pointer lies inside a pinned entry.
        let write = || unsafe { queue.write(lookup.address, &host_value.to_ne_bytes(), Label::NONE, listener) };
        let outcome = if lookup.is_shared() { Ok(()) } else { write() };
        let written = self.checkpoint(queue);
        let mut table = self.lock();
        if let Some(checkpoint) = &written {
            table.flush_if_cached(lookup.entry);
            table.in_flight.add(checkpoint, [(Effect::Changes, range)].into_iter());
        }
        // Detach after the write, so that no download in between copies the device pointer to the host.
        match outcome {
            Ok(()) => table.ranges[lookup.entry].detach(pointer),
            Err(_) => table.ranges[lookup.entry].attach(pointer).value = DeviceValue::Unknown,
        }
        self.finish_call(table, &mut plan, queue, &listener);
        outcome
    }
}

impl AttachedPointer {
    /// Its value, unless a batch is writing that. `range` is the pointer's.
    fn ready_value(&self, range: HostRange) -> Result<DeviceValue, PlanError> {
        match self.value {
            DeviceValue::Claimed(owner) => Err(PlanError::Busy { owner, range }),
            value => Ok(value),
        }
    }

    fn add(&mut self, when: Attach) {
        match when {
            Attach::Counted => self.count = self.count.saturating_add(1),
            _ => self.is_lasting = true,
        }
    }
}

impl Ranges {
    /// Decides whether an attachment applies, and whether it needs a write. It changes no entry.
    #[inline(never)]
    pub(super) fn plan_attachment(
        &self,
        attachment: &Attachment,
        plan_id: PlanId,
    ) -> Result<Option<PlannedPointer>, PlanError> {
        let Attachment { value: host_value, label, when, .. } = *attachment;
        let Some(range) = HostRange::new(attachment.pointer, POINTER_BYTES) else { return Ok(None) };
        let Found::Inside(id) = self.find(range) else { return Ok(None) };
        let pointer = self.lookup(id, range, plan_id)?;
        let target = self.lookup_pointer(attachment.target, plan_id)?;
        let is_new = pointer.is_new() || target.is_new();
        let is_wanted = match when {
            Attach::OnChange => target.presence != Presence::Absent && is_new,
            Attach::IfPresent => target.presence != Presence::Absent,
            Attach::Always => true,
            Attach::Counted => target.is_mapped(),
        };
        if !is_wanted {
            return Ok(None);
        }
        let before = self[id].attached(range.start).map(|attached| attached.ready_value(range)).transpose()?;
        // A copy that was planned before now would overwrite the pointer, or download its device value.
        if before.is_none()
            && let Some(owner) = self.thread_copying(id, range)
        {
            return Err(PlanError::Busy { owner, range });
        }
        let needs_writing = is_new || before != Some(DeviceValue::Known(PlannedPointer::value(&target, host_value)));
        Ok(Some(PlannedPointer { pointer, target, host_value, label, when, before, needs_writing }))
    }
}

impl Plan {
    /// Claims the pointers that a plan is to write, and counts the others.
    #[inline(never)]
    pub(super) fn claim_pointers(&self, ranges: &mut Ranges) {
        for planned in &self.pointers {
            let attached = ranges[planned.pointer.entry].attach(planned.pointer.range.start);
            if planned.needs_writing {
                attached.value = DeviceValue::Claimed(ThreadToken::current());
            } else {
                attached.add(planned.when);
            }
        }
    }

    pub(super) fn written_pointers(&self) -> impl Iterator<Item = &PlannedPointer> {
        self.pointers.iter().filter(|planned| planned.needs_writing)
    }

    #[inline(never)]
    pub(super) fn publish_pointers(&self, table: &mut Table) {
        for planned in self.written_pointers() {
            if !table.in_flight.is_empty() {
                table.flush_if_cached(planned.pointer.entry);
            }
            let attached = table.ranges[planned.pointer.entry].attach(planned.pointer.range.start);
            let value = DeviceValue::Known(planned.device_value());
            // A pointer that has been given another target restarts its count, once if the batch names it twice.
            if std::mem::replace(&mut attached.value, value) != value && planned.when == Attach::Counted {
                attached.count = 0;
            }
            attached.add(planned.when);
        }
    }

    /// Undoes [`Self::claim_pointers`]. The first `pointers_begun` pointers may have been written.
    #[cold]
    pub(super) fn give_up_pointers(&self, ranges: &mut Ranges) {
        for (index, planned) in self.pointers.iter().enumerate().rev() {
            let (entry, pointer) = (&mut ranges[planned.pointer.entry], planned.pointer.range.start);
            match planned.before {
                _ if planned.needs_writing && index < self.pointers_begun => {
                    entry.attach(pointer).value = DeviceValue::Unknown;
                }
                Some(value) if planned.needs_writing => entry.attach(pointer).value = value,
                None => entry.detach(pointer),
                Some(_) if planned.when == Attach::Counted && entry.attached(pointer).is_some() => {
                    let attached = entry.attach(pointer);
                    attached.count = attached.count.saturating_sub(1);
                }
                Some(_) => {}
            }
        }
    }
}

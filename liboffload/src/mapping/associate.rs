//! Ranges whose device memory the table does not allocate.
//!
//! An association is a hold of the lease that made it, beside that lease's counters. So the range outlasts it for as
//! long as another lease counts it, and is then removed like any other.

use super::environment::DataEnvironment;
use super::lookup::PlanError;
use crate::memory::Allocation;
use crate::table::{Counter, Entry, EntryId, Found, Lender, Ranges, State, Storage, Table};
use crate::{DevicePtr, Error, Event, EventMask, HostRange, Label, ListenerRef, Operation, Result};
use std::sync::Arc;

impl DataEnvironment<'_> {
    /// Makes the memory at `address` the device copy of `range`, until it is disassociated or the lease ends, and after
    /// that for as long as another lease holds the range.
    ///
    /// If the program's memory is from [`Queue::allocate`](crate::Queue::allocate), releasing it takes effect only when
    /// the range is gone. Repeating an association of this lease, or associating an empty range, does nothing.
    ///
    /// # Safety
    /// `address` must be valid for the range's length now. Other memory than that from `Queue::allocate` must stay so
    /// until [`disassociate`](Self::disassociate) succeeds or the range is no longer mapped.
    pub unsafe fn associate(
        &self,
        range: HostRange,
        address: DevicePtr,
        lender: Lender,
        label: Label,
        listener: ListenerRef<'_>,
    ) -> Result<()> {
        if range.is_empty() {
            return Ok(());
        }
        let device = self.device.id;
        let mut retained = if lender == Lender::Program { self.device.memory.retain(address) } else { None };
        let outcome = self.lock_when_ready(|Table { ranges, .. }| {
            let id = self.find_or_insert_external(ranges, range, address, lender, label)?;
            let entry = &mut ranges[id];
            if entry.lender() != Some(lender) || entry.holds.is_associated_by(self.lease) {
                return Ok(false);
            }
            entry.holds.associate(self.lease);
            if !ranges.retained.contains_key(&id)
                && let Some(allocation) = retained.take()
            {
                ranges.retained.insert(id, allocation);
            }
            Ok(true)
        });
        let outcome = outcome.map(|(_table, is_new)| is_new);
        self.device.memory.put(retained);
        if outcome? {
            listener.announce(EventMask::ASSOCIATION, None, || Operation::Associate { device, range, address });
        }
        Ok(())
    }

    fn find_or_insert_external(
        &self,
        ranges: &mut Ranges,
        range: HostRange,
        address: DevicePtr,
        lender: Lender,
        label: Label,
    ) -> Result<EntryId, PlanError> {
        let plan_id = ranges.new_plan_id();
        match ranges.find(range) {
            Found::Nowhere(gap) => {
                let mut entry = Entry::new(range, label, State::Ready, self.lease, plan_id);
                entry.address = address;
                entry.storage = Storage::External(lender);
                Ok(ranges.insert(gap, range, || entry))
            }
            Found::Inside(id) | Found::Partly(id) => {
                ranges.lookup(id, range, plan_id)?;
                let entry = &ranges[id];
                if entry.lender().is_some() && entry.range == range && entry.address == address {
                    return Ok(id);
                }
                Err(Error::AlreadyMapped { device: self.device.id, range, mapped: entry.range }.into())
            }
        }
    }

    /// Ends the association that starts at host address `start`, and returns its device address.
    ///
    /// For [`Lender::Program`], the association must be this lease's, and this lease must have no
    /// [structured](Counter::Structured) hold on the range. If another lease holds the range, it stays mapped; that is
    /// an error unless the memory is from [`Queue::allocate`](crate::Queue::allocate), since the core cannot keep any
    /// other alive. If none does, the call waits for queued constructs that use the range.
    ///
    /// For [`Lender::Image`], the range is removed whoever holds it, since its image is about to be unloaded.
    pub fn disassociate(&self, start: usize, lender: Lender, listener: ListenerRef<'_>) -> Result<DevicePtr> {
        let device = self.device.id;
        let (mut table, id) = self.lock_when_ready(|table| {
            table.flush_caches();
            self.find_association(&mut table.ranges, start, lender)
        })?;
        let entry = &mut table.ranges[id];
        let Entry { range, address, .. } = *entry;
        entry.holds.clear(self.lease);
        let mut to_free = Vec::new();
        let mut users = Vec::new();
        if lender == Lender::Image {
            table.ranges.remove(id, &mut to_free);
        } else if entry.is_removable() {
            table.ranges.remove(id, &mut to_free);
            users = table.in_flight.users_of(range);
        }
        drop(table);
        self.free_after(users, to_free);
        listener.announce(EventMask::ASSOCIATION, None, || Operation::Disassociate { device, range, address });
        Ok(address)
    }

    /// The entry of an association that this lease may end now.
    fn find_association(&self, ranges: &mut Ranges, start: usize, lender: Lender) -> Result<EntryId, PlanError> {
        let device = self.device.id;
        let not_associated = || Err(Error::NotAssociated { device, address: start }.into());
        let plan_id = ranges.new_plan_id();
        let Found::Inside(id) = ranges.find(HostRange::at(start)) else { return not_associated() };
        let entry = &ranges[id];
        if entry.range.start != start || entry.lender() != Some(lender) {
            return not_associated();
        }
        if lender == Lender::Image {
            return ranges.lookup(id, entry.range, plan_id).map(|_| id);
        }
        if !entry.holds.is_associated_by(self.lease) {
            return not_associated();
        }
        let memory_lasts = ranges.retained.contains_key(&id) || entry.holds.associations() > 1;
        let would_dangle = !memory_lasts && entry.holds.is_counted_by_others(self.lease);
        if would_dangle || entry.holds.count(self.lease, Counter::Structured) > 0 {
            return Err(Error::AssociationHeld { device, range: entry.range }.into());
        }
        Ok(id)
    }

    fn free_after(&self, users: Vec<Event>, allocations: Vec<Allocation>) {
        let memory = Arc::clone(&self.device.memory);
        Event::release_after(users, move || memory.put(allocations));
    }
}

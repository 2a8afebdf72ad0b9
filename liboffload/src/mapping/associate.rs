//! Ranges whose device memory the table does not own.

use super::environment::DataEnvironment;
use crate::table::{Counter, Entry, Found, Lender, State, Storage};
use crate::{DevicePtr, Error, EventMask, HostRange, Label, ListenerRef, Operation, Result};

impl DataEnvironment<'_> {
    /// Makes the memory at `address` the device copy of `range`, until it is disassociated or the lease ends.
    ///
    /// Repeating an association, or associating an empty range, does nothing.
    ///
    /// # Safety
    /// `address` must be valid for the range's length for as long as that.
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
        let (table, is_new) = self.lock_when_ready(|table| {
            let ranges = &mut table.ranges;
            let plan_id = ranges.new_plan_id();
            let gap = match ranges.find(range) {
                Found::Nowhere(gap) => gap,
                Found::Inside(id) | Found::Partly(id) => {
                    ranges.lookup(id, range, plan_id)?;
                    let entry = &ranges[id];
                    let is_same = entry.range == range && entry.address == address;
                    return match entry.storage {
                        Storage::External(..) if is_same => Ok(false),
                        _ => Err(Error::AlreadyMapped { device, range, mapped: entry.range }.into()),
                    };
                }
            };
            let mut entry = Entry::new(range, range.start, label, State::Ready, plan_id);
            (entry.address, entry.storage) = (address, Storage::External(self.lease, lender));
            ranges.insert(gap, range, || entry);
            Ok(true)
        })?;
        drop(table);
        if is_new {
            listener.announce(EventMask::ASSOCIATION, None, || Operation::Associate { device, range, address });
        }
        Ok(())
    }

    /// Ends the association that starts at host address `start`, and gives its device address.
    ///
    /// The program cannot take back a range on which this lease has a [structured](Counter::Structured) hold.
    pub fn disassociate(&self, start: usize, lender: Lender, listener: ListenerRef<'_>) -> Result<DevicePtr> {
        let device = self.device.id;
        let mut table = self.lock();
        table.flush_caches();
        let ranges = &mut table.ranges;
        let is_cached = |entry: &Entry| matches!(entry.storage, Storage::External(_, by) if by == lender);
        let id = match ranges.find(HostRange::at(start)) {
            Found::Inside(id) if ranges[id].range.start == start && is_cached(&ranges[id]) => id,
            _ => return Err(Error::NotAssociated { device, address: start }),
        };
        let Entry { range, address, .. } = ranges[id];
        if lender == Lender::Program && ranges[id].count(self.lease, Counter::Structured) > 0 {
            return Err(Error::AssociationHeld { device, range });
        }
        ranges.remove(id);
        drop(table);
        listener.announce(EventMask::ASSOCIATION, None, || Operation::Disassociate { device, range, address });
        Ok(address)
    }
}

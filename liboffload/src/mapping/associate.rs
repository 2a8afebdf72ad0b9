//! Ranges whose device memory the table does not own.

use super::entry::{Entry, State, Storage};
use super::table::Found;
use super::{Counter, DataEnvironment};
use crate::{DevicePtr, Error, EventMask, HostRange, Label, ListenerRef, Operation, Result};

/// Who owns the device memory of an associated range. Only the same lender can take it back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Lender {
    /// The program, which allocated it.
    Program,
    /// A loaded image, in which it is a variable.
    Image,
}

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
        let (shared, is_new) = self.when_settled(|shared| {
            let table = &mut shared.table;
            let stamp = table.new_stamp();
            let gap = match table.find(range) {
                Found::Nowhere(gap) => gap,
                Found::Inside(id) | Found::Partly(id) => {
                    table.slot(id, range, stamp)?;
                    let entry = &table[id];
                    let is_same = entry.range == range && entry.address == address;
                    return match entry.storage {
                        Storage::Borrowed(..) if is_same => Ok(false),
                        _ => Err(Error::AlreadyMapped { device, range, mapped: entry.range }.into()),
                    };
                }
            };
            let mut entry = Entry::new(range, range.start, label, State::Ready, stamp);
            (entry.address, entry.storage) = (address, Storage::Borrowed(self.holder, lender));
            table.insert(gap, range, || entry);
            Ok(true)
        })?;
        drop(shared);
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
        let mut shared = self.lock();
        shared.recall();
        let table = &mut shared.table;
        let is_lent = |entry: &Entry| matches!(entry.storage, Storage::Borrowed(_, by) if by == lender);
        let id = match table.find(HostRange::at(start)) {
            Found::Inside(id) if table[id].range.start == start && is_lent(&table[id]) => id,
            _ => return Err(Error::NotAssociated { device, address: start }),
        };
        let Entry { range, address, .. } = table[id];
        if lender == Lender::Program && table[id].count(self.holder, Counter::Structured) > 0 {
            return Err(Error::AssociationHeld { device, range });
        }
        table.remove(id);
        drop(shared);
        listener.announce(EventMask::ASSOCIATION, None, || Operation::Disassociate { device, range, address });
        Ok(address)
    }
}

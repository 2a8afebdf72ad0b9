//! Plans and submits the uploads and downloads of a batch.

use super::copier::SparseCopy;
use super::item::{Item, Source};
use super::lookup::Lookup;
use super::plan::{Direction, Plan, PlannedCopy};
use crate::table::{Entry, Table};
use crate::{Error, HostRange, ListenerRef, Place, Queue, Result};

impl Plan {
    #[inline]
    pub(super) fn plan_copy(&mut self, entry: &Entry, item: usize, range: HostRange, direction: Direction) {
        if !range.is_empty() {
            let holes = if entry.has_attached() { self.list_holes(entry, range) } else { [0; 2] };
            self.copies.push(PlannedCopy { item: item as u32, direction, holes });
        }
    }

    #[inline(always)]
    pub(super) fn plan_download(&mut self, table: &mut Table, item: usize, lookup: &Lookup) {
        if !lookup.range.is_empty() && !table.read_only.contains(lookup.range) {
            self.plan_pinned_copy(&mut table.ranges[lookup.entry], item, lookup, Direction::ToHost);
        }
    }

    #[inline]
    pub(super) fn plan_pinned_copy(&mut self, entry: &mut Entry, item: usize, lookup: &Lookup, direction: Direction) {
        if !lookup.range.is_empty() {
            self.plan_copy(entry, item, lookup.range, direction);
            self.pin_for_copy(entry, lookup);
        }
    }

    #[inline(never)]
    fn list_holes(&mut self, entry: &Entry, range: HostRange) -> [u32; 2] {
        let first = self.holes.len();
        entry.list_holes(range, &mut self.holes);
        [first, self.holes.len()].map(|index| u32::try_from(index).expect("a batch has fewer than 2^32 pointers"))
    }

    /// # Safety
    /// The lookup's host range must be valid until the copy has finished, and its entry pinned or owned by this batch.
    #[inline(always)]
    pub(super) unsafe fn submit_copy(
        &self,
        copy: PlannedCopy,
        lookup: &Lookup,
        item: &Item,
        queue: &Queue,
        listener: &ListenerRef<'_>,
    ) -> Result<(), Box<Error>> {
        if !queue.works_inline() || copy.holes[0] != copy.holes[1] || lookup.is_shared() || self.copier.is_some() {
            // SAFETY: the caller's promise is the one needed.
            return unsafe { self.submit_any_copy(copy, lookup, item, queue, listener) }.map_err(Box::new);
        }
        let (host, device) = (Place::Host(lookup.range.start), Place::Device(queue.device(), lookup.address));
        // SAFETY: as above.
        unsafe {
            match copy.direction {
                Direction::ToDevice => queue.copy_inline(device, host, lookup.range.len(), &item.label, listener),
                Direction::ToHost => queue.copy_inline(host, device, lookup.range.len(), &item.label, listener),
            }
        }
        Ok(())
    }

    #[inline(never)]
    unsafe fn submit_any_copy(
        &self,
        copy: PlannedCopy,
        lookup: &Lookup,
        item: &Item,
        queue: &Queue,
        listener: &ListenerRef<'_>,
    ) -> Result<()> {
        let (host, device) = (Place::Host(lookup.range.start), Place::Device(queue.device(), lookup.address));
        let holes = &self.holes[copy.holes[0] as usize..copy.holes[1] as usize];
        let (bytes, label) = (lookup.range.len(), item.label);
        // SAFETY: the caller vouches for both ends, and releases are ordered after the copy.
        unsafe {
            let (to, from) = match (copy.direction, item.source) {
                _ if lookup.is_shared() => return Ok(()),
                (Direction::ToDevice, Source::Fleeting) => {
                    return queue.write_around(lookup.address, lookup.range, holes, label, listener);
                }
                (Direction::ToDevice, Source::Lasting) => (device, host),
                (Direction::ToHost, _) => (host, device),
            };
            match &self.copier {
                Some(copier) => copier.copy(SparseCopy { to, from, bytes, holes, label }, queue, *listener),
                None => queue.copy_around(to, from, bytes, holes, label, listener),
            }
        }
    }

    /// Submits every planned copy, even after one fails, so that as little as possible is lost.
    ///
    /// # Safety
    /// As for [`Self::submit_copy`].
    #[inline]
    pub(super) unsafe fn submit_copies(
        &mut self,
        items: &[Item],
        lookups: &[Lookup],
        queue: &Queue,
        listener: &ListenerRef<'_>,
    ) -> Result<(), Box<Error>> {
        self.drop_repeated_copies(items, lookups);
        let (mut outcome, _gathering) = (Ok(()), queue.gather_copies(listener));
        for &copy in &self.copies {
            let index = copy.item as usize;
            // SAFETY: the caller's promise is the one needed.
            if let Err(error) = unsafe { self.submit_copy(copy, &lookups[index], &items[index], queue, listener) } {
                outcome = outcome.and(Err(error));
            }
        }
        outcome
    }
}

//! Plans the `enter` of a batch under the table's lock: finds each item, raises counters, and inserts new ranges.

use super::batch::Batch;
use super::item::{Attachment, IfAbsent, Item, Transfer};
use super::lookup::{Lookup, PlanError, Presence};
use super::plan::{Direction, NewRange, Plan, PlannedCopy, RaisedCounter};
use crate::memory::Placement;
use crate::sync::ThreadToken;
use crate::table::{Counter, Entry, EntryId, Found, Gap, LeaseIndex, PlanId, Ranges, Release, State};
use crate::{DevicePtr, Result};

/// Why an attempt at a plan failed.
enum AttemptError {
    Plan(PlanError),
    /// An item extends a range that an earlier item of the batch creates.
    ItemsOverlap,
}

impl From<PlanError> for AttemptError {
    fn from(error: PlanError) -> Self {
        Self::Plan(error)
    }
}

/// Leaves the table as it was if it fails.
#[inline]
pub(super) fn plan_enter(ranges: &mut Ranges, lease: LeaseIndex, batch: &mut Batch) -> Result<(), PlanError> {
    let mut merged = Vec::new();
    loop {
        let Batch { items, attachments, lookups, plan, .. } = batch;
        let mut planner = Planner { plan_id: ranges.new_plan_id(), owner: ThreadToken::current(), ranges, lease, plan };
        let Err(reason) = planner.plan_batch(&merged, items, attachments, lookups) else { return Ok(()) };
        planner.undo();
        lookups.clear();
        match reason {
            AttemptError::Plan(error) => return Err(error),
            AttemptError::ItemsOverlap => merged = merge_absent(ranges, items),
        }
    }
}

/// The ranges to create, with overlapping ones joined. No item extends one of them, so one more attempt is enough.
#[cold]
fn merge_absent(ranges: &Ranges, items: &[Item]) -> Vec<Item> {
    let is_new = |item: &&Item| item.creates().is_some() && matches!(ranges.find(item.range), Found::Nowhere(_));
    let mut merged: Vec<Item> = items.iter().filter(is_new).copied().collect();
    merged.sort_by_key(|item| item.range.start);
    merged.dedup_by(|later, earlier| {
        let overlaps = later.range.start < earlier.range.end;
        if overlaps {
            earlier.range = earlier.range.hull(later.range);
        }
        overlaps
    });
    merged
}

struct Planner<'a> {
    ranges: &'a mut Ranges,
    lease: LeaseIndex,
    plan_id: PlanId,
    owner: ThreadToken,
    plan: &'a mut Plan,
}

impl Planner<'_> {
    #[inline]
    fn plan_batch(
        &mut self,
        merged: &[Item],
        items: &[Item],
        attachments: &[Attachment],
        lookups: &mut Vec<Lookup>,
    ) -> Result<(), AttemptError> {
        lookups.clear();
        self.plan.skipped.clear();
        for item in merged {
            self.create_merged(item);
        }
        let mut has_absent = false;
        for (index, item) in items.iter().enumerate() {
            let range = item.range;
            match (self.ranges.find(range), item.creates()) {
                (Found::Nowhere(gap), Some(counter)) => {
                    let new_index = self.plan.new_ranges.len() as u32;
                    let id = self.create(gap, item, Some(counter));
                    lookups.push(Lookup { new_index, ..Lookup::found(range, DevicePtr(0), id, Presence::Created) });
                    if item.upload != Transfer::Never {
                        self.plan.copies.push(PlannedCopy {
                            item: index as u32,
                            direction: Direction::ToDevice,
                            holes: [0; 2],
                        });
                    }
                }
                (Found::Inside(id), _) if self.ranges[id].state == State::Ready => {
                    let entry = &self.ranges[id];
                    let lookup = Lookup::found(
                        range,
                        entry.address.rebase(entry.range.start, range.start),
                        id,
                        Presence::Present,
                    );
                    lookups.push(lookup);
                    self.count_and_upload(index, item, &lookup);
                }
                (found, _) => has_absent |= self.plan_other(index, item, found, merged.is_empty(), lookups)?,
            }
        }
        if has_absent {
            self.look_up_absent_again(items, lookups)?;
        }
        for attachment in attachments {
            self.plan.pointers.extend(self.ranges.plan_attachment(attachment, self.plan_id)?);
        }
        Ok(())
    }

    /// For an item that is neither created nor inside a ready range. Returns whether it was absent.
    #[inline(never)]
    fn plan_other(
        &mut self,
        index: usize,
        item: &Item,
        found: Found,
        may_merge: bool,
        lookups: &mut Vec<Lookup>,
    ) -> Result<bool, AttemptError> {
        let lookup = match found {
            Found::Partly(id)
                if may_merge && item.creates().is_some() && self.ranges[id].is_created_by(self.plan_id) =>
            {
                return Err(AttemptError::ItemsOverlap);
            }
            // An item that must be present must have been so before this batch.
            Found::Inside(id) if item.if_absent == IfAbsent::Fail && self.ranges[id].is_created_by(self.plan_id) => {
                return Err(PlanError::from(self.ranges.not_present(item)).into());
            }
            _ => self.ranges.resolve(index, item, found, self.plan_id, self.plan)?,
        };
        lookups.push(lookup);
        self.count_and_upload(index, item, &lookup);
        Ok(matches!(found, Found::Nowhere(_)))
    }

    /// An item that creates nothing may lie in, or point near, a range that a later item created.
    fn look_up_absent_again(&mut self, items: &[Item], lookups: &mut [Lookup]) -> Result<(), PlanError> {
        for (index, (item, lookup)) in
            items.iter().zip(lookups).enumerate().filter(|(_, (_, lookup))| !lookup.is_mapped())
        {
            if item.range.is_empty() {
                *lookup = self.ranges.lookup_pointer(item.range.start, self.plan_id)?;
            } else if let Found::Inside(id) = self.ranges.find(item.range) {
                *lookup = self.ranges.lookup(id, item.range, self.plan_id)?;
            }
            self.count_and_upload(index, item, lookup);
        }
        Ok(())
    }

    #[cold]
    fn create_merged(&mut self, item: &Item) {
        if let Found::Nowhere(gap) = self.ranges.find(item.range) {
            self.create(gap, item, None);
        }
    }

    #[inline(always)]
    fn create(&mut self, gap: Gap, item: &Item, counter: Option<Counter>) -> EntryId {
        let Item { range, base, alignment, label, if_absent, .. } = *item;
        let Self { lease, plan_id, owner, .. } = *self;
        let id = self.ranges.insert(gap, range, || Entry::new(range, label, State::Creating, lease, plan_id));
        let entry = &mut self.ranges[id];
        entry.base = base;
        entry.coverage = item.coverage;
        entry.owner = owner;
        entry.new_index = self.plan.new_ranges.len() as u32;
        if let Some(counter) = counter {
            entry.mark_moved(counter, plan_id);
            entry.holds.raise(self.lease, counter);
        }
        let placement = (if_absent != IfAbsent::Share).then(|| Placement::mirroring(range, base, alignment.into()));
        self.plan.new_ranges.push(NewRange { entry: id, range, label, placement, address: DevicePtr(0) });
        id
    }

    /// Counts an item, and plans its upload.
    #[inline(always)]
    fn count_and_upload(&mut self, index: usize, item: &Item, lookup: &Lookup) {
        if !lookup.is_mapped() {
            return;
        }
        let entry = &mut self.ranges[lookup.entry];
        if let Some(counter) = item.counter
            && entry.mark_moved(counter, self.plan_id)
        {
            entry.holds.raise(self.lease, counter);
            self.plan.raised.push(RaisedCounter { entry: lookup.entry, generation: entry.generation, counter });
        }
        if let (Transfer::Always, _) | (Transfer::OnChange, Presence::Created) = (item.upload, lookup.presence) {
            self.plan.plan_copy(entry, index, lookup.range, Direction::ToDevice);
        }
    }

    #[cold]
    fn undo(&mut self) {
        for RaisedCounter { entry, counter, .. } in self.plan.raised.drain(..) {
            self.ranges[entry].holds.lower(self.lease, counter, Release::One);
        }
        for new in self.plan.new_ranges.drain(..) {
            self.ranges.remove(new.entry, &mut self.plan.to_free);
        }
        self.plan.copies.clear();
        self.plan.holes.clear();
        self.plan.pointers.clear();
    }
}

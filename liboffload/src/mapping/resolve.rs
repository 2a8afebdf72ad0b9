//! Applies an item's policy for absent and partly mapped ranges.

use super::batch::Batch;
use super::item::{IfAbsent, IfPartial, Item};
use super::lookup::{Lookup, PlanError};
use super::plan::Plan;
use crate::table::{EntryId, Found, PlanId, Ranges};
use crate::{Error, HostRange, Overlap, Result};

impl Ranges {
    /// Applies an item's policy to what was `found` for it.
    #[inline]
    pub(super) fn resolve(
        &self,
        index: usize,
        item: &Item,
        found: Found,
        plan_id: PlanId,
        plan: &mut Plan,
    ) -> Result<Lookup, PlanError> {
        match found {
            Found::Inside(id) => self.lookup(id, item.range, plan_id),
            Found::Partly(id) => self.resolve_partial(index, item, id, plan_id, plan),
            Found::Nowhere(_) if item.if_absent == IfAbsent::Fail => Err(self.not_present(item).into()),
            Found::Nowhere(_) => Ok(Lookup::absent(item.range)),
        }
    }

    #[cold]
    pub(super) fn not_present(&self, item: &Item) -> Error {
        Error::NotPresent { device: self.device(), range: item.range, label: item.label }
    }

    #[cold]
    fn resolve_partial(
        &self,
        index: usize,
        item: &Item,
        id: EntryId,
        plan_id: PlanId,
        plan: &mut Plan,
    ) -> Result<Lookup, PlanError> {
        let (Item { range, label, .. }, entry) = (*item, &self[id]);
        let clipped = self.lookup(id, range.intersection(entry.range), plan_id)?;
        let overlap = Overlap {
            device: self.device(),
            range,
            label,
            mapped: entry.range,
            mapped_label: entry.label,
            mapped_coverage: entry.coverage,
        };
        match item.if_partial {
            IfPartial::Clip if !self.overlaps_another(range, id) => Ok(clipped),
            IfPartial::Enclose if range.contains(entry.range) && !self.overlaps_another(range, id) => Ok(clipped),
            _ if item.passes_over_shared && self.overlaps_only_shared(range, plan_id, plan)? => {
                Ok(Lookup::absent(range))
            }
            IfPartial::Enclose | IfPartial::Skip => {
                plan.skipped.push((index, overlap));
                Ok(Lookup::absent(range))
            }
            IfPartial::Clip | IfPartial::Fail => Err(Error::PartlyPresent(Box::new(overlap)).into()),
        }
    }

    fn overlaps_only_shared(&self, mut range: HostRange, plan_id: PlanId, plan: &Plan) -> Result<bool, PlanError> {
        while let (false, Found::Inside(id) | Found::Partly(id)) = (range.is_empty(), self.find(range)) {
            let lookup = self.lookup(id, self[id].range, plan_id)?;
            if !plan.new_ranges.get(lookup.new_index as usize).map_or(lookup.is_shared(), |new| new.placement.is_none())
            {
                return Ok(false);
            }
            range.end = self[id].range.start.max(range.start);
        }
        Ok(true)
    }
}

impl Batch {
    /// Looks up each item, and changes no entry.
    #[inline(always)]
    pub(super) fn find_items(&mut self, ranges: &mut Ranges) -> Result<PlanId, PlanError> {
        let plan_id = ranges.new_plan_id();
        self.lookups.clear();
        self.plan.skipped.clear();
        for (index, item) in self.items.iter().enumerate() {
            match ranges.find(item.range) {
                // A separate arm: `resolve` returns through memory, which causes a store-forwarding stall.
                Found::Inside(id) => self.lookups.push(ranges.lookup(id, item.range, plan_id)?),
                found => self.lookups.push(ranges.resolve(index, item, found, plan_id, &mut self.plan)?),
            }
        }
        Ok(plan_id)
    }
}

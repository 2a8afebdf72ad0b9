//! Drops duplicate copies from a batch, as when a mapper visits many structs that point to one array.

use super::item::Item;
use super::lookup::Lookup;
use super::plan::{Plan, PlannedCopy};
use std::cmp::Reverse;

/// With fewer copies than this, each item has its own, as tools expect of a construct's clauses.
const MIN_COPIES: usize = 64;
/// Sorting costs more than repeating copies that are smaller than this on average.
const MIN_AVERAGE_BYTES: usize = 4096;

impl Plan {
    #[inline]
    pub(super) fn drop_repeated_copies(&mut self, items: &[Item], lookups: &[Lookup]) {
        if self.copies.len() >= MIN_COPIES {
            drop_enclosed(&mut self.copies, items, lookups);
        }
    }
}

/// Drops each copy that lies inside another, and keeps the order of the rest.
#[inline(never)]
fn drop_enclosed(copies: &mut Vec<PlannedCopy>, items: &[Item], lookups: &[Lookup]) {
    let range = |copy: &PlannedCopy| lookups[copy.item as usize].range;
    let kind = |copy: &PlannedCopy| (copy.direction, items[copy.item as usize].source);
    // Where copies differ in direction or source, their order can matter.
    if copies.iter().map(|copy| range(copy).len() / MIN_AVERAGE_BYTES).sum::<usize>() < copies.len()
        || copies.iter().any(|copy| kind(copy) != kind(&copies[0]))
    {
        return;
    }
    let mut by_address = Vec::from_iter(0..copies.len());
    by_address.sort_by_key(|&index| (range(&copies[index]).start, Reverse(range(&copies[index]).end)));
    let (mut is_needed, mut covered_end) = (vec![false; copies.len()], 0);
    for index in by_address {
        let end = range(&copies[index]).end;
        (is_needed[index], covered_end) = (end > covered_end, end.max(covered_end));
    }
    let mut is_needed = is_needed.into_iter();
    copies.retain(|_| is_needed.next() == Some(true));
}

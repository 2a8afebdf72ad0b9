//! Puts a batch's small new ranges side by side in shared blocks, so that one copy each way can serve them all.

use super::batch::Batch;
use super::item::{Item, Transfer};
use super::plan::NewRange;
use crate::backend::Lifetime;
use crate::{DevicePtr, Queue};
use std::cell::Cell;

/// A larger range takes about as long to copy as a call to the driver does.
const MAX_PART_BYTES: usize = 64 << 10;
const MAX_BLOCK_BYTES: usize = 256 << 10;
/// Room for [`Queue::allocate_beside_uploads`], which is a multiple of any alignment.
const HEADROOM_BYTES: usize = 256;

/// In this order, the uploads are one run of bytes, and so are the downloads.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Motion {
    Up,
    Both,
    Down,
    Neither,
}

impl Motion {
    fn of(item: &Item) -> Self {
        match (item.upload, item.download) {
            (Transfer::Never, Transfer::Never) => Self::Neither,
            (Transfer::Never, _) => Self::Down,
            (_, Transfer::Never) => Self::Up,
            _ => Self::Both,
        }
    }
}

/// Gives memory to those new ranges that suit it. The others keep their null addresses, as do all if memory is short.
#[inline(never)]
pub(super) fn place(batch: &mut Batch, queue: &Queue) {
    let lifetime = if batch.is_brief { Lifetime::Brief } else { Lifetime::Lasting };
    if !queue.started_device().memory.shares_blocks(lifetime) {
        return;
    }
    thread_local!(static SPARE: Cell<Vec<(Motion, usize)>> = const { Cell::new(Vec::new()) });
    let mut parts = SPARE.try_with(Cell::take).unwrap_or_default();
    list_parts(batch, &mut parts);
    fill_blocks(&parts, &mut batch.plan.new_ranges, lifetime, queue);
    _ = SPARE.try_with(|spare| spare.set(parts));
}

/// The indices of the new ranges that are to be parts, in the order in which they are to lie.
fn list_parts(Batch { items, lookups, plan, .. }: &Batch, parts: &mut Vec<(Motion, usize)>) {
    let ranges = &plan.new_ranges;
    parts.clear();
    parts.extend((0..ranges.len()).map(|index| (Motion::Neither, index)));
    for (item, lookup) in items.iter().zip(lookups).filter(|(_, lookup)| lookup.is_new()) {
        let (motion, _) = &mut parts[lookup.new_index as usize];
        *motion = Motion::of(item).min(*motion);
    }
    parts.retain(|&(_, index)| {
        ranges[index].placement.is_some() && (1..=MAX_PART_BYTES).contains(&ranges[index].range.len())
    });
    parts.sort_unstable();
}

fn fill_blocks(parts: &[(Motion, usize)], ranges: &mut [NewRange], lifetime: Lifetime, queue: &Queue) {
    let memory = &queue.started_device().memory;
    let has_upload = parts.first().is_some_and(|&(motion, _)| motion <= Motion::Both);
    let mut headroom = if lifetime == Lifetime::Brief && has_upload { HEADROOM_BYTES } else { 0 };
    let mut rest = parts;
    while rest.len() + usize::from(headroom > 0) >= 2 {
        let ends = rest.iter().scan(headroom, |end, &(_, index)| {
            *end = end_after(&ranges[index], *end);
            Some(*end)
        });
        let (count, bytes) = (1..).zip(ends.take_while(|&end| end <= MAX_BLOCK_BYTES)).last().expect("one part fits");
        let Some(block) = memory.take_shared_block(bytes, count, headroom) else { return };
        let mut offset = std::mem::take(&mut headroom);
        if offset > 0 {
            queue.offer_headroom(block);
        }
        for &(_, index) in &rest[..count] {
            let (end, new) = (end_after(&ranges[index], offset), &mut ranges[index]);
            new.address = DevicePtr(block.0 + end - new.range.len());
            new.placement = new.placement.map(|placement| placement.as_part(offset));
            offset = end;
        }
        rest = &rest[count..];
    }
}

/// Where a range ends in its block, if the part before it ends at `offset`.
fn end_after(new: &NewRange, offset: usize) -> usize {
    offset + new.placement.map_or(0, |placement| usize::from(placement.as_part(offset).padding())) + new.range.len()
}

//! Adds the allocatable components that gfortran leaves out of a construct.
//!
//! From 15 on, it maps them with their variable. But it does not list them for `release` and `delete`, or for the update
//! of an allocatable array. They would stay mapped, and the next array at such an address would get their old values.
//! So their pointers are noted on entry, for as long as they are mapped.

use super::directive::Directive;
use crate::clause::{Clause, MapType};
use crate::device::Device;
use frontend::abi::read_pointer;
use frontend::sync::{Mutex, lock};
use liboffload::HostRange;
use std::collections::BTreeSet;
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering};

/// By the device's number and the pointer's address.
static POINTERS: Mutex<BTreeSet<(c_int, usize)>> = Mutex::new(BTreeSet::new());

/// Spares other programs the lock.
static IS_IN_USE: AtomicBool = AtomicBool::new(false);

#[inline]
pub(super) fn is_in_use() -> bool {
    IS_IN_USE.load(Ordering::Relaxed)
}

/// For a data construct that maps. Only the entries that gfortran adds for components lack an alignment.
pub(super) fn note(directive: &Directive, device: &Device) {
    let mut components = directive.attachments.iter().filter(|pointer| pointer.alignment == 1).peekable();
    if components.peek().is_some() {
        IS_IN_USE.store(true, Ordering::Relaxed);
        lock(&POINTERS).extend(components.map(|pointer| (device.number(), pointer.address)));
    }
}

/// Gives each component of a list item the item's map type, unless gfortran has listed it.
///
/// # Safety
/// The directive must be that of an `exit data` or `update` construct that is running.
pub(super) unsafe fn complete(directive: &mut Directive, device: &Device) {
    let mut listed = BTreeSet::from_iter(directive.attachments.iter().map(|pointer| pointer.address));
    // The list grows, since components have components.
    let mut next = 0;
    while let Some(&holder) = directive.clauses.get(next) {
        next += 1;
        let Some(range) = holder.checked_range().filter(|&range| mapped_range(device, range).is_some()) else {
            continue;
        };
        for pointer in pointers_in(device, range).into_iter().filter(|&pointer| listed.insert(pointer)) {
            // SAFETY: it lies in a list item.
            let begin = unsafe { read_pointer(pointer) };
            if let Some(data) = mapped_range(device, HostRange::at(begin)).filter(|data| data.start() == begin) {
                let map_type = holder.map_type & (MapType::MOTION | MapType::ALWAYS | MapType::DELETE);
                directive.clauses.push(Clause { base: begin, begin, size: data.len() as i64, map_type, ..holder });
            }
        }
    }
}

/// Calls `exit`, and forgets the pointers that it has unmapped.
pub(super) fn forget_after(directive: &Directive, device: &Device, exit: impl FnOnce()) {
    let ranges = directive.clauses.iter().filter_map(|clause| mapped_range(device, clause.checked_range()?));
    let ranges = Vec::from_iter(ranges);
    exit();
    for range in ranges.into_iter().filter(|&range| mapped_range(device, range).is_none()) {
        let keys = (device.number(), range.start())..(device.number(), range.end());
        lock(&POINTERS).extract_if(keys, |_| true).for_each(drop);
    }
}

fn pointers_in(device: &Device, range: HostRange) -> Vec<usize> {
    let keys = (device.number(), range.start())..(device.number(), range.end());
    lock(&POINTERS).range(keys).map(|&(_, pointer)| pointer).collect()
}

/// The one that has all of `part`.
fn mapped_range(device: &Device, part: HostRange) -> Option<HostRange> {
    Some(device.lease()?.data().find(part)?.range)
}

//! The labelled ranges, which do not overlap.

use crate::stack::Activation;
use crate::sync::{Mutex, lock};
use std::collections::BTreeMap;
use std::ffi::CStr;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

#[derive(Clone, Copy)]
pub(super) struct Label {
    pub(super) end: usize,
    pub(super) text: &'static CStr,
    /// For data on a stack, the call that owns it.
    pub(super) frame: Option<Activation>,
}

type ByStart = BTreeMap<usize, Label>;

static LABELS: Mutex<ByStart> = Mutex::new(BTreeMap::new());
/// The size of the smallest range that has ever had a label.
static SMALLEST: AtomicUsize = AtomicUsize::new(usize::MAX);

#[inline]
pub(super) fn is_in_use() -> bool {
    could_be_in(usize::MAX - 1)
}

/// Whether a block of that size is large enough to have a label in it.
#[inline]
pub(super) fn could_be_in(bytes: usize) -> bool {
    SMALLEST.load(Ordering::Relaxed) <= bytes
}

/// It replaces those that it overlaps.
pub(super) fn insert(start: usize, label: Label) {
    SMALLEST.fetch_min(label.end - start, Ordering::Relaxed);
    let mut labels = lock(&LABELS);
    remove_from(&mut labels, start..label.end);
    labels.insert(start, label);
}

/// Removes each label that overlaps `range`, or that has its start if it is empty.
pub(super) fn remove(range: Range<usize>) {
    remove_from(&mut lock(&LABELS), range.start..range.end.max(range.start.saturating_add(1)));
}

fn remove_from(labels: &mut ByStart, range: Range<usize>) {
    while let Some((&start, _)) = labels.range(..range.end).next_back().filter(|(_, last)| last.end > range.start) {
        labels.remove(&start);
    }
}

/// The label that has all of `range`.
pub(super) fn around(range: Range<usize>) -> Option<Label> {
    let before = lock(&LABELS).range(..=range.start).next_back().map(|(_, &label)| label);
    before.filter(|label| range.start < label.end && range.end <= label.end)
}

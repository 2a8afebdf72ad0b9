//! An ordered map from addresses, made for "what starts at or before this one".
//!
//! It is a list of short sorted arrays. That takes a third of the time of `BTreeMap` here: a search has no branch to
//! mispredict, a small map is one array, and a search next to the last one starts in the same array.

use host_process::arch::prefetch;
use std::cell::Cell;

const MAX_LEAF: usize = 64;
/// A full leaf grows by this much. Doubling would leave a quarter of the memory unused.
const GROWTH: usize = 16;

/// A map with more leaves than this has outgrown the processor's near caches.
const CACHED_LEAVES: usize = 1024;

/// A search divides its items into this many parts at each step.
const WAYS: usize = 8;

type Leaf<V> = Vec<(usize, V)>;

pub(super) struct SortedMap<V> {
    /// Leaf 0, which alone can be empty.
    head: Leaf<V>,
    tail: Vec<Leaf<V>>,
    /// For each leaf of the tail, the least key that belongs in it.
    bounds: Vec<usize>,
    /// What the last search found. Its leaf exists, but its index may be stale.
    last_gap: Cell<Gap>,
}

impl<V> Default for SortedMap<V> {
    fn default() -> Self {
        Self { head: Vec::new(), tail: Vec::new(), bounds: Vec::new(), last_gap: Cell::default() }
    }
}

/// A place between two pairs. It holds until the map is changed.
#[derive(Clone, Copy, Default)]
pub(crate) struct Gap {
    leaf: usize,
    index: usize,
}

impl<V> SortedMap<V> {
    #[inline]
    fn leaf(&self, leaf: usize) -> &Leaf<V> {
        self.tail.get(leaf.wrapping_sub(1)).unwrap_or(&self.head)
    }

    #[inline]
    fn leaf_mut(&mut self, leaf: usize) -> &mut Leaf<V> {
        self.tail.get_mut(leaf.wrapping_sub(1)).unwrap_or(&mut self.head)
    }

    /// The gap that follows every key up to `key`.
    #[inline(always)]
    pub(super) fn after(&self, key: usize) -> Gap {
        if self.tail.is_empty() && self.head.len() <= WAYS {
            return Gap { leaf: 0, index: count_in_few(&self.head, |&(own, _)| own <= key) };
        }
        self.search(key)
    }

    #[inline(never)]
    fn search(&self, key: usize) -> Gap {
        let mut leaf = self.last_gap.get().leaf;
        let is_too_late = self.bounds.get(leaf.wrapping_sub(1)).is_some_and(|&bound| key < bound);
        if is_too_late | self.bounds.get(leaf).is_some_and(|&next| next <= key) {
            leaf = count_leading(&self.bounds, |&bound| bound <= key);
            if self.bounds.len() > CACHED_LEAVES {
                prefetch(self.leaf(leaf));
            }
        }
        let gap = Gap { leaf, index: count_leading(self.leaf(leaf), |&(own, _)| own <= key) };
        self.last_gap.set(gap);
        gap
    }

    /// The pair with the greatest key.
    #[inline]
    pub(super) fn last(&self) -> Option<&(usize, V)> {
        self.tail.last().unwrap_or(&self.head).last()
    }

    /// The pair before `gap`.
    #[inline]
    pub(super) fn before(&self, gap: Gap) -> Option<&(usize, V)> {
        match gap.index.checked_sub(1) {
            Some(index) => self.leaf(gap.leaf).get(index),
            None => self.leaf(gap.leaf.checked_sub(1)?).last(),
        }
    }

    /// The pairs whose key is `key` or more, in order.
    pub(super) fn from(&self, key: usize) -> impl Iterator<Item = &(usize, V)> {
        let Gap { leaf, index } = key.checked_sub(1).map_or(Gap { leaf: 0, index: 0 }, |before| self.after(before));
        self.leaf(leaf)[index..].iter().chain(self.tail[leaf..].iter().flatten())
    }

    pub(super) fn get(&self, key: usize) -> Option<&V> {
        self.before(self.after(key)).filter(|(own, _)| *own == key).map(|(_, value)| value)
    }

    pub(super) fn get_or_default(&mut self, key: usize) -> &mut V
    where
        V: Default,
    {
        let mut gap = self.after(key);
        if self.before(gap).is_none_or(|(own, _)| *own != key) {
            self.insert(gap, key, V::default());
            gap = self.after(key);
        }
        &mut self.leaf_mut(gap.leaf)[gap.index - 1].1
    }

    /// `key` must belong in `gap`.
    #[inline]
    pub(super) fn insert(&mut self, gap: Gap, key: usize, value: V) {
        if let Some(bound) = self.bounds.get_mut(gap.leaf.wrapping_sub(1)) {
            *bound = key.min(*bound);
        }
        let leaf = self.leaf_mut(gap.leaf);
        if leaf.len() == leaf.capacity() {
            return self.insert_in_full(gap, key, value);
        }
        leaf.insert(gap.index, (key, value));
    }

    #[cold]
    fn insert_in_full(&mut self, gap: Gap, key: usize, value: V) {
        let leaf = self.leaf_mut(gap.leaf);
        leaf.reserve_exact(if leaf.len() >= MAX_LEAF { 1 } else { leaf.len().clamp(1, GROWTH) });
        leaf.insert(gap.index, (key, value));
        if leaf.len() > MAX_LEAF {
            let upper = leaf.split_off(MAX_LEAF / 2);
            leaf.shrink_to_fit();
            self.bounds.insert(gap.leaf, upper[0].0);
            self.tail.insert(gap.leaf, upper);
        }
    }

    #[inline(always)]
    fn is_just_before(&self, gap: Gap, key: usize) -> bool {
        matches!(self.leaf(gap.leaf).get(gap.index.wrapping_sub(1)), Some(&(own, _)) if own == key)
    }

    #[inline(always)]
    pub(super) fn remove(&mut self, key: usize) {
        // In a large map, a key is mostly removed just after it was found.
        let mut gap = self.last_gap.get();
        if !self.is_just_before(gap, key) {
            gap = self.after(key);
            if !self.is_just_before(gap, key) {
                return;
            }
        }
        let leaf = self.leaf_mut(gap.leaf);
        // `remove` would call `memmove` even for nothing.
        drop(if gap.index == leaf.len() { leaf.pop() } else { Some(leaf.remove(gap.index - 1)) });
        if leaf.is_empty() && gap.leaf > 0 {
            self.drop_leaf(gap.leaf);
        }
    }

    #[cold]
    fn drop_leaf(&mut self, leaf: usize) {
        self.tail.remove(leaf - 1);
        self.bounds.remove(leaf - 1);
        self.last_gap.set(Gap::default());
    }
}

/// Like `partition_point`, whose every load waits for the one before. Here the loads of a step, and so their cache
/// misses, overlap.
#[inline(always)]
fn count_leading<T>(mut items: &[T], is_leading: impl Fn(&T) -> bool) -> usize {
    let mut skipped = 0;
    while items.len() > WAYS * WAYS {
        let part_len = items.len() / WAYS;
        let parts: usize = (1..WAYS).map(|part| usize::from(is_leading(&items[part * part_len]))).sum();
        // The last part also has the remainder, and all are taken to be as long.
        let (start, len) = (parts * part_len, items.len() - (WAYS - 1) * part_len);
        (skipped, items) = (skipped + start, &items[start..start + len]);
    }
    let start = WAYS * count_in_few(items.as_chunks::<WAYS>().0, |part| is_leading(&part[WAYS - 1]));
    skipped + start + count_in_few(&items[start..], is_leading)
}

/// Looks at the first [`WAYS`] items only.
#[inline(always)]
fn count_in_few<T>(items: &[T], is_leading: impl Fn(&T) -> bool) -> usize {
    let count = |item| usize::from(is_leading(item));
    match items.first_chunk::<WAYS>() {
        Some(all) => all.iter().map(count).sum(),
        None => (0..WAYS).map_while(|index| items.get(index)).map(count).sum(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use std::collections::BTreeMap;

    #[test]
    fn the_count_is_right_for_every_length_and_place() {
        for len in 0..600 {
            let items = Vec::from_iter(0..len);
            assert!((0..=len).all(|count| count_leading(&items, |&item| item < count) == count), "{len}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 30, failure_persistence: None, ..ProptestConfig::default() })]

        // Runs of neighbours fill and empty whole leaves.
        #[test]
        fn it_agrees_with_the_standard_map(runs in prop::collection::vec((any::<bool>(), 0..2000usize, 1..200usize, 0..3usize), 1..60)) {
            let (mut ours, mut theirs) = (SortedMap::default(), BTreeMap::new());
            for (is_insertion, first, count, reach) in runs {
                for key in (first..first + count).map(|key| key * 3) {
                    if !is_insertion {
                        ours.remove(key);
                        theirs.remove(&key);
                    } else if theirs.insert(key, key + 1).is_none() {
                        // As for a range, whose gap is found by its last byte.
                        ours.insert(ours.after(key + reach), key, key + 1);
                    }
                }
                for probe in (0..7000).step_by(37) {
                    let floor = theirs.range(..=probe).next_back().map(|(&key, &value)| (key, value));
                    prop_assert_eq!(ours.before(ours.after(probe)).copied(), floor);
                    prop_assert_eq!(ours.get(probe), theirs.get(&probe));
                }
                prop_assert_eq!(ours.last().map(|(key, value)| (key, value)), theirs.last_key_value());
                prop_assert!(ours.from(3 * first).map(|(key, value)| (key, value)).eq(theirs.range(3 * first..)));
            }
        }
    }
}

//! A small direct-mapped cache, to put in front of a slower look-up on a hot path.

use std::cell::Cell;

/// A key of a [`DirectMapped`] cache.
pub trait CacheKey: Copy + Eq {
    /// Its slot, modulo the cache's size. Keys that are in use together should differ in the low bits of this.
    fn slot(self) -> usize;
}

/// Each key has one slot, and evicts the key that was there. It never allocates, and is for one thread at a time.
pub struct DirectMapped<K, V, const SLOTS: usize>(Cell<[(K, V); SLOTS]>);

impl<K: CacheKey, V: Copy, const SLOTS: usize> DirectMapped<K, V, SLOTS> {
    /// Fills every slot with one entry, so that a look-up needs no test for an empty slot. Either `value` must be right
    /// for `key`, or `key` must never be looked up.
    pub const fn filled_with(key: K, value: V) -> Self {
        Self(Cell::new([(key, value); SLOTS]))
    }

    #[inline]
    fn slot_of(&self, key: K) -> &Cell<(K, V)> {
        &self.0.as_array_of_cells()[key.slot() % SLOTS]
    }

    /// `None` if `key` was never inserted, or has been evicted.
    #[inline]
    pub fn get(&self, key: K) -> Option<V> {
        let (cached, value) = self.slot_of(key).get();
        (cached == key).then_some(value)
    }

    /// Evicts any other key from the slot.
    #[inline]
    pub fn insert(&self, key: K, value: V) {
        self.slot_of(key).set((key, value));
    }

    /// `look_up` runs only on a miss, and may itself use the cache.
    #[inline]
    pub fn get_or_insert_with(&self, key: K, look_up: impl FnOnce() -> V) -> V {
        self.get(key).unwrap_or_else(|| {
            let value = look_up();
            self.insert(key, value);
            value
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl CacheKey for u8 {
        fn slot(self) -> usize {
            self.into()
        }
    }

    #[test]
    fn a_key_evicts_only_the_one_in_its_slot() {
        let cache = DirectMapped::<u8, char, 4>::filled_with(0, '-');
        assert_eq!([0, 1, 4].map(|key| cache.get(key)), [Some('-'), None, None]);
        cache.insert(1, 'a');
        cache.insert(2, 'b');
        assert_eq!(cache.get_or_insert_with(1, || unreachable!()), 'a');
        assert_eq!(cache.get_or_insert_with(5, || 'c'), 'c');
        assert_eq!([1, 2, 5].map(|key| cache.get(key)), [None, Some('b'), Some('c')]);
    }
}

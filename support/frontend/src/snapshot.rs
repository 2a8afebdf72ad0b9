//! Persistent maps. Threads read one without a lock, and loading a library replaces it by a changed copy.
//!
//! A copy shares all but what changes, so each library costs `log n` and not `n`.

use liboffload::HostRange;

/// An ordered map that is cloned in constant time. Looking up allocates nothing.
pub type Map<K, V> = immutable_chunkmap::map::Map<K, V, 32>;

/// Disjoint ranges, each with a value.
#[derive(Clone)]
pub struct Ranges<T: Clone = ()>(Map<usize, (HostRange, T)>);

impl<T: Clone> Default for Ranges<T> {
    fn default() -> Self {
        Self(Map::new())
    }
}

impl<T: Clone> Ranges<T> {
    /// Whether it has none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.len() == 0
    }

    /// Adds one, in place of any with the same start.
    pub fn insert(&mut self, range: HostRange, value: T) {
        self.0.insert_cow(range.start(), (range, value));
    }

    /// The one that has the byte at `address`.
    pub fn at(&self, address: usize) -> Option<&(HostRange, T)> {
        self.0.range(..=address).next_back().map(|(_, found)| found).filter(|(range, _)| address < range.end())
    }

    /// Removes those that start in `range`.
    pub fn remove_within(&mut self, range: HostRange) {
        for start in Vec::from_iter(self.0.range(range.start()..range.end()).map(|(&start, _)| start)) {
            self.0.remove_cow(&start);
        }
    }

    /// All of them with their values, in order of address.
    pub fn entries(&self) -> impl Iterator<Item = &(HostRange, T)> {
        self.0.into_iter().map(|(_, entry)| entry)
    }

    /// All of them, in order of address.
    pub fn iter(&self) -> impl Iterator<Item = HostRange> {
        self.0.into_iter().map(|(_, (range, _))| *range)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_finds_its_range_and_an_earlier_copy_stays_as_it_was() {
        let (mut ranges, mut early) = (Ranges::default(), Ranges::default());
        for step in 0..500 {
            let number = step * 7 % 500;
            ranges.insert(HostRange::new(10 * number + 10, 4).unwrap(), number);
            if step == 0 {
                early = ranges.clone();
            }
        }
        for address in 0..5100 {
            let expected = ((10..5010).contains(&address) && address % 10 < 4).then(|| address / 10 - 1);
            assert_eq!(ranges.at(address).map(|&(_, number)| number), expected, "{address}");
        }
        assert_eq!(early.iter().count(), 1);
    }
}

//! The table in which a kernel looks up the GPU's address of a function that is declared `indirect`.
//!
//! Both of its forms are arrays of words, and hold pairs of the host's address and the GPU's.

/// For gcc 14 and 15: the pairs, and then a zero.
pub(super) fn list(pairs: &[[usize; 2]]) -> Vec<usize> {
    [pairs.as_flattened(), &[0]].concat()
}

/// For gcc 16: libgomp's hash table. Such an image takes a list too, but its other teams do not wait while the first
/// turns that into this.
///
/// The header is the size, the count, the count of deleted entries and the size's rank. Collisions are resolved by double
/// hashing.
pub(super) fn hash_table(pairs: &[[usize; 2]]) -> Vec<usize> {
    // A search for an absent function ends at an empty entry, so there must be some.
    let (rank, size) = sizes().enumerate().find(|&(_, size)| size > 2 * pairs.len()).expect("the sizes do not end");
    let mut entries = vec![[0; 2]; size];
    for &pair @ [host, _] in pairs {
        let hash = (host ^ host >> 32) as u32 as usize;
        let mut index = hash % size;
        while ![0, host].contains(&entries[index][0]) {
            index = (index + 1 + hash % (size - 2)) % size;
        }
        entries[index] = pair;
    }
    [&[size, pairs.len(), 0, rank], entries.as_flattened()].concat()
}

/// The largest prime below each power of two, from 8 on.
fn sizes() -> impl Iterator<Item = usize> {
    let is_prime = |&number: &usize| (2..=number.isqrt()).all(|divisor| !number.is_multiple_of(divisor));
    (3..).filter_map(move |power| (2..1 << power).rev().find(is_prime))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sizes_are_libgomps() {
        let expected = [7, 13, 31, 61, 127, 251, 509, 1021, 2039, 4093, 8191, 16381, 32749, 65521, 131_071, 262_139];
        assert_eq!(Vec::from_iter(sizes().take(expected.len())), expected);
    }

    /// The positions are those that libgomp's own code gives these addresses, of which the first three collide.
    #[test]
    fn a_hash_table_is_laid_out_as_libgomps() {
        let hosts = [0x40_1000, 0x40_1000 + 13 * 16, 0x40_1000 + 26 * 16, 0x5555_5555_6120, 0x7f12_3456_7890];
        let table = hash_table(&hosts.map(|host| [host, !host]));
        let (header, (entries, _)) = (&table[..4], table[4..].as_chunks::<2>());
        assert_eq!((header, entries.len()), (&[13, 5, 0, 1][..], 13));
        let position = |host: usize| entries.iter().position(|&entry| entry == [host, !host]).unwrap();
        assert_eq!(hosts.map(position), [11, 6, 5, 2, 9,]);
    }
}

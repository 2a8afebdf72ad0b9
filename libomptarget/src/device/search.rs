//! Finds a table's addresses in data.

use frontend::snapshot::Map;

pub(super) const WORD: usize = size_of::<usize>();
/// This many words are ruled out together, without a branch, which the compiler does with vector instructions.
const BLOCK_WORDS: usize = 64;
/// Fewer of an address's low bytes could be any number.
const TELLING_LOW_BYTES: usize = 4;
/// The same for its high bytes, two of which are zero.
const TELLING_HIGH_BYTES: usize = 5;

/// The words that are keys of `table`: each one's index, value and entry.
pub(super) fn keys_in<T: Copy>(table: &Map<usize, T>, words: &[[u8; WORD]]) -> impl Iterator<Item = (usize, usize, T)> {
    let mut keys = table.into_iter().map(|(&key, _)| key);
    let least = keys.next().unwrap_or(0);
    let span = keys.next_back().unwrap_or(least) - least;
    // A difference of at most `span` has none of these bits.
    let beyond = !(usize::MAX >> (span | 1).leading_zeros()) >> 1;
    let may_have_key = move |block: &[[u8; WORD]]| {
        let excess = |word: &[u8; WORD]| usize::from_ne_bytes(*word).wrapping_sub(least) >> 1 & beyond;
        // Only zero gets a sign. Not every processor has vector instructions that compare words.
        block.iter().fold(0, |signs, word| signs | excess(word).wrapping_sub(1)).cast_signed() < 0
    };
    let blocks = words.chunks(BLOCK_WORDS).enumerate().filter(move |(_, block)| may_have_key(block));
    blocks.flat_map(|(number, block)| (number * BLOCK_WORDS..).zip(block)).filter_map(move |(index, word)| {
        let value = usize::from_ne_bytes(*word);
        let entry = (value.wrapping_sub(least) <= span).then(|| table.get(&value))??;
        Some((index, value, *entry))
    })
}

/// A key that ends with the bytes `head` or starts with `tail`, if those are too many to do so by chance.
pub(super) fn cut_key<T: Clone>(table: &Map<usize, T>, head: &[u8], tail: &[u8]) -> Option<usize> {
    let number = |bytes: &[u8]| bytes.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte));
    let first_from = |least: usize| table.range(least..).next().map(|(&key, _)| key);
    let missing_bits = 8 * (WORD - head.len());
    let (high, low) = (number(head), number(tail));
    if head.len() >= TELLING_HIGH_BYTES
        && high << missing_bits > u32::MAX as usize
        && let Some(key) = first_from(high << missing_bits).filter(|key| key >> missing_bits == high)
    {
        return Some(key);
    }
    // Small numbers are common in data.
    if tail.len() < TELLING_LOW_BYTES || low < 1 << 24 {
        return None;
    }
    // The keys have few different high halves.
    let mask = (1 << (8 * tail.len())) - 1;
    std::iter::successors(first_from(0), |key| first_from((key | mask).checked_add(1)?))
        .map(|key| key & !mask | low)
        .find(|key| table.get(key).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEYS: [usize; 3] = [0x5555_4321_1000, 0x5555_4321_1fff, 0x7f12_89ab_cd10];

    fn table(keys: &[usize]) -> Map<usize, ()> {
        Map::new().insert_many(keys.iter().map(|&key| (key, ())))
    }

    #[test]
    fn a_key_is_found_at_any_index_and_its_neighbours_are_not() {
        for keys in [&KEYS[..1], &KEYS[..2], &KEYS, &[8, usize::MAX - 1]] {
            for (&key, index) in keys.iter().flat_map(|key| [0, 63, 64, 129].map(|index| (key, index))) {
                let mut words = [0usize; 130];
                (words[1], words[2], words[index]) = (key - 1, key + 1, key);
                let found = Vec::from_iter(keys_in(&table(keys), &words.map(usize::to_ne_bytes)));
                assert_eq!(found, [(index, key, ())]);
            }
        }
    }

    #[test]
    fn one_side_of_any_cut_gives_a_key_away() {
        let (table, bytes) = (table(&KEYS), KEYS[2].to_ne_bytes());
        for cut in 1..WORD {
            let (low, high) = bytes.split_at(cut);
            let found = [cut_key(&table, &[], low), cut_key(&table, high, &[])];
            assert_eq!(found, if cut < 4 { [None, Some(KEYS[2])] } else { [Some(KEYS[2]), None] });
            assert_eq!(cut_key(&table, &[0; WORD][cut..], &[0x55; WORD][..cut]), None);
        }
    }
}

//! Finds which row of one run is which of another, when lines have moved and some rows have come or gone.

use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet};

/// Aligning two lists takes time and memory for each pair of their rows. Beyond this, a long list is cut into pieces.
const MAX_ROWS: usize = 2000;

/// What helps to recognise a row.
#[derive(Default)]
pub(super) struct Traits {
    /// Only rows with the same first key can be paired. Where the other run has no row with that, as after a function is
    /// renamed, the second key takes its place for rows with equal calls, and so on.
    pub(super) keys: Vec<String>,
    pub(super) line: i64,
    /// The data that it moves.
    pub(super) variables: BTreeSet<String>,
    pub(super) calls: u64,
    pub(super) time_ns: u64,
}

/// The indices of a row before and after. At least one is there.
pub(super) type Pair = (Option<usize>, Option<usize>);

pub(super) struct Paired {
    /// Every row is in one.
    pub(super) pairs: Vec<Pair>,
    /// Whether rows were told apart only by their times and spacing.
    pub(super) has_guessed: bool,
}

pub(super) fn pair(before: &[Traits], after: &[Traits]) -> Paired {
    let partners = [vec![None; before.len()], vec![None; after.len()]];
    let mut pairing = Pairing { rows: [before, after], partners, has_guessed: false };
    let keys = [before, after].map(|rows| FxHashSet::from_iter(rows.iter().map(|row| row.keys.first())));
    // Its data identifies a construct even if it has changed places with another.
    for group in pairing.groups(|row| (!row.variables.is_empty()).then_some((row.keys.first(), &row.variables))) {
        if let [&[left], &[right]] = group.each_ref().map(Vec::as_slice) {
            pairing.join(left, right);
        }
    }
    pairing.pair_groups(|row| Some(row.keys.first()));
    let is_orphan = |row: &Traits| !keys.iter().all(|keys| keys.contains(&row.keys.first()));
    for level in 1..before.iter().map(|row| row.keys.len()).max().unwrap_or(0) {
        pairing.pair_groups(|row| Some((row.keys.get(level).filter(|_| is_orphan(row))?, row.calls)));
    }
    let [forward, backward] = pairing.partners;
    let new = (0..after.len()).filter(|&index| backward[index].is_none()).map(|index| (None, Some(index)));
    let pairs = forward.into_iter().enumerate().map(|(index, partner)| (Some(index), partner)).chain(new).collect();
    Paired { pairs, has_guessed: pairing.has_guessed }
}

struct Pairing<'a> {
    rows: [&'a [Traits]; 2],
    partners: [Vec<Option<usize>>; 2],
    has_guessed: bool,
}

/// The best alignment that ends at some pair: its score, and that pair's position in the list of all tried.
type Best = (f64, Option<usize>);

impl<'a> Pairing<'a> {
    /// The rows without a partner on each side, by their key, in the order of their lines.
    fn groups<K: Ord>(&self, key: impl Fn(&'a Traits) -> Option<K>) -> Vec<[Vec<usize>; 2]> {
        let mut groups = BTreeMap::<K, [Vec<usize>; 2]>::new();
        for (side, rows) in self.rows.into_iter().enumerate() {
            let mut free = Vec::from_iter((0..rows.len()).filter(|&index| self.partners[side][index].is_none()));
            free.sort_by_key(|&index| rows[index].line);
            for (key, index) in free.into_iter().filter_map(|index| Some((key(&rows[index])?, index))) {
                groups.entry(key).or_default()[side].push(index);
            }
        }
        groups.into_values().collect()
    }

    fn join(&mut self, left: usize, right: usize) {
        (self.partners[0][left], self.partners[1][right]) = (Some(right), Some(left));
    }

    fn pair_groups<K: Ord>(&mut self, key: impl Fn(&'a Traits) -> Option<K>) {
        for [left, right] in self.groups(key) {
            self.has_guessed |= left.len() != right.len() && left.len().min(right.len()) > 0;
            let pieces = left.len().max(right.len()).div_ceil(MAX_ROWS);
            let [left, right] = [&left, &right].map(|rows| rows.chunks(rows.len().div_ceil(pieces).max(1)));
            for (left, right) in left.zip(right) {
                self.align(left, right);
                self.undo_swaps(left, right);
            }
        }
    }

    /// If the times of the pairs that differ are just each other's, those rows have changed places.
    fn undo_swaps(&mut self, left: &[usize], right: &[usize]) {
        let [old, new] = self.rows;
        let is_like = |one: usize, other: usize| {
            let (one, other) = (&old[one], &new[other]);
            (one.calls, &one.variables) == (other.calls, &other.variables) && time_ratio(one, other) > 0.85
        };
        let is_changed = |one: usize, other: usize| time_ratio(&old[one], &new[other]) < 0.7;
        let changed = |side: usize, rows: &[usize]| {
            let differs = |row, partner| if side == 0 { is_changed(row, partner) } else { is_changed(partner, row) };
            let is_open = |&row: &usize| self.partners[side][row].is_none_or(|partner| differs(row, partner));
            Vec::from_iter(rows.iter().copied().filter(is_open))
        };
        let (left, right) = (changed(0, left), changed(1, right));
        let only_like = |&one: &usize| match Vec::from_iter(right.iter().filter(|&&other| is_like(one, other)))[..] {
            [&other] => Some((one, other)),
            _ => None,
        };
        let swapped = Vec::from_iter(left.iter().filter_map(only_like));
        let targets = FxHashSet::from_iter(swapped.iter().map(|&(_, other)| other));
        if !left.is_empty() && left.len() == right.len() && targets.len() == left.len() {
            swapped.into_iter().for_each(|(one, other)| self.join(one, other));
            self.has_guessed = true;
        }
    }

    /// Pairs rows in their order, as a comparison of texts does. An edit moves the lines after it by one distance, so a
    /// pair scores more if the pair before it has moved as far.
    fn align(&mut self, left: &[usize], right: &[usize]) {
        const SAME_SHIFT: f64 = 2.0;
        let better = |one: Best, other: Best| if other.0 > one.0 { other } else { one };
        // Each pair, with the position of the one before it.
        let mut tried = Vec::<(usize, usize, Option<usize>)>::new();
        let mut by_shift = FxHashMap::<i64, Best>::from_iter([(0, (0.0, None))]);
        let mut above: Vec<Best> = vec![(0.0, None); right.len() + 1];
        for (row, &one) in left.iter().enumerate() {
            let mut here = above.clone();
            for (column, &other) in right.iter().enumerate() {
                let (one, other) = (&self.rows[0][one], &self.rows[1][other]);
                let shift = other.line - one.line;
                let is_earlier =
                    |(_, last): &&Best| last.is_none_or(|last| tried[last].0 < row && tried[last].1 < column);
                let in_step = by_shift.get(&shift).filter(is_earlier).map(|&(score, last)| (score + SAME_SHIFT, last));
                let (score, last) = in_step.into_iter().fold(above[column], better);
                tried.push((row, column, last));
                let own = (score + likeness(one, other), Some(tried.len() - 1));
                by_shift.entry(shift).and_modify(|best| *best = better(*best, own)).or_insert(own);
                here[column + 1] = better(better(above[column + 1], here[column]), own);
            }
            above = here;
        }
        let mut last = above[right.len()].1;
        while let Some((row, column, before)) = last.map(|position| tried[position]) {
            self.join(left[row], right[column]);
            last = before;
        }
    }
}

/// From 0 to 1, for equal times.
fn time_ratio(one: &Traits, other: &Traits) -> f64 {
    one.time_ns.min(other.time_ns) as f64 / one.time_ns.max(other.time_ns).max(1) as f64
}

/// Above 0 if they are likely to be the same. Times are what is being compared, so only nearly equal ones count.
fn likeness(one: &Traits, other: &Traits) -> f64 {
    let shared = one.variables.intersection(&other.variables).count() as f64;
    let data = match (one.variables.len(), other.variables.len()) {
        (0, 0) => 1.0,
        (0, _) | (_, 0) => 0.0,
        _ if shared == 0.0 => -3.0,
        (own, others) => 3.0 * shared / own.max(others) as f64,
    };
    1.0 + data + if one.calls == other.calls { 1.5 } else { 0.0 } + 3.0 * time_ratio(one, other).powi(3)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each row is its line and its variables. Gives the lines of each pair.
    fn lines(before: &[(i64, &str)], after: &[(i64, &str)]) -> Vec<(i64, i64)> {
        let traits = |&(line, variables): &(i64, &str)| Traits {
            line,
            variables: variables.chars().map(String::from).collect(),
            ..Traits::default()
        };
        let [old, new] = [before, after].map(|rows| Vec::from_iter(rows.iter().map(traits)));
        let line = |rows: &[Traits], index: Option<usize>| index.map_or(0, |index| rows[index].line);
        pair(&old, &new).pairs.into_iter().map(|(left, right)| (line(&old, left), line(&new, right))).collect()
    }

    #[test]
    fn rows_that_look_the_same_are_told_apart_by_their_spacing() {
        let before = [(10, ""), (14, ""), (30, ""), (37, "")];
        let inserted = [(12, ""), (16, ""), (20, ""), (41, ""), (48, "")];
        assert_eq!(lines(&before, &inserted), [(10, 12), (14, 16), (30, 41), (37, 48), (0, 20)]);
        assert_eq!(lines(&before, &[(14, ""), (30, ""), (37, "")]), [(10, 0), (14, 14), (30, 30), (37, 37)]);
    }

    #[test]
    fn data_identifies_rows_that_change_places_or_are_replaced() {
        assert_eq!(lines(&[(10, "ab"), (20, "c")], &[(10, "c"), (20, "ab")]), [(10, 20), (20, 10)]);
        assert_eq!(lines(&[(10, "ab"), (20, "c")], &[(11, ""), (25, "d")]), [(10, 11), (20, 0), (0, 25)]);
    }

    /// Each row is its function and its time, and they are evenly spaced. Gives the partner of each row before.
    fn partners(before: &[(&str, u64)], after: &[(&str, u64)]) -> (Vec<Option<usize>>, bool) {
        let traits = |(line, &(function, time_ns)): (i64, &(&str, u64))| Traits {
            keys: vec![function.to_owned(), "file".to_owned()],
            line,
            time_ns,
            ..Traits::default()
        };
        let [old, new] = [before, after].map(|rows| Vec::from_iter((0..).zip(rows).map(traits)));
        let Paired { pairs, has_guessed } = pair(&old, &new);
        (pairs.into_iter().take(before.len()).map(|(_, partner)| partner).collect(), has_guessed)
    }

    #[test]
    fn times_tell_apart_what_nothing_else_does_and_that_is_called_a_guess() {
        let before = [("f", 21), ("f", 101), ("f", 51)];
        let all = |partners: [usize; 3]| partners.map(Some).to_vec();
        assert_eq!(partners(&before, &[("f", 6), ("f", 21), ("f", 103), ("f", 53)]), (all([1, 2, 3]), true));
        assert_eq!(partners(&before, &[("f", 52), ("f", 20), ("f", 103)]), (all([1, 2, 0]), true));
        assert_eq!(partners(&before, &[("f", 51), ("f", 101), ("f", 51)]), (all([0, 1, 2]), false));
        assert_eq!(partners(&before, &[("g", 21), ("g", 300), ("g", 51)]), (all([0, 1, 2]), false));
    }

    #[test]
    fn a_long_list_that_has_moved_is_paired_in_order() {
        let [before, after] = [1, 4].map(|first| Vec::from_iter((0..2100).map(|index| (first + 5 * index, ""))));
        assert!(lines(&before, &after).iter().all(|(old, new)| new - old == 3));
    }
}

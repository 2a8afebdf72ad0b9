//! One of the teams of a league or of the threads of a team, and its share of a loop.

use std::ops::Range;

/// One of several teams or threads.
#[derive(Clone, Copy)]
pub(crate) struct Member {
    pub(crate) number: u32,
    pub(crate) count: u32,
}

impl Member {
    pub(crate) const ONLY: Self = Self { number: 0, count: 1 };

    /// Its block of `all`. The blocks are in order, and differ in length by 1 at most.
    #[inline]
    pub(crate) fn share(self, all: Range<u64>) -> Range<u64> {
        let (len, count) = (all.end - all.start, u64::from(self.count));
        let start = |number: u64| all.start + number * (len / count) + number.min(len % count);
        start(self.number.into())..start(u64::from(self.number) + 1)
    }
}

#[cfg(test)]
mod fuzz {
    use super::Member;

    proptest::proptest! {
        #[test]
        fn shares_cover_all_iterations_evenly_and_in_order(ends: [u64; 2], shift in 0..64, count in 1..200u32) {
            let all = ends[0].min(ends[1]) >> shift..ends[0].max(ends[1]) >> shift;
            let mut next = all.start;
            for number in 0..count {
                let share = Member { number, count }.share(all.clone());
                assert!(share.start == next && share.end - share.start - (all.end - all.start) / u64::from(count) <= 1);
                next = share.end;
            }
            assert_eq!(next, all.end);
        }
    }
}

//! What instructions compute from the bits of their operands.

pub(crate) mod convert;
pub(crate) mod float;
pub(crate) mod integer;

use crate::code::{Mask, Row, WARP_SIZE, lanes};

/// A function of up to three values, for one lane and for a warp.
pub(crate) trait Operation: Send + Sync {
    fn one(&self, a: u64, b: u64, c: u64) -> u64;

    /// Sets at least the lanes of `mask`.
    fn all(&self, operands: [&Row; 3], mask: Mask, result: &mut Row);
}

struct Cheap<F>(F);

impl<F: Fn(u64, u64, u64) -> u64 + Send + Sync> Operation for Cheap<F> {
    fn one(&self, a: u64, b: u64, c: u64) -> u64 {
        self.0(a, b, c)
    }

    fn all(&self, [a, b, c]: [&Row; 3], _: Mask, result: &mut Row) {
        for lane in 0..WARP_SIZE {
            result[lane] = self.0(a[lane], b[lane], c[lane]);
        }
    }
}

struct Costly<F>(F);

impl<F: Fn(u64, u64, u64) -> u64 + Send + Sync> Operation for Costly<F> {
    fn one(&self, a: u64, b: u64, c: u64) -> u64 {
        self.0(a, b, c)
    }

    fn all(&self, [a, b, c]: [&Row; 3], mask: Mask, result: &mut Row) {
        for lane in lanes(mask) {
            result[lane] = self.0(a[lane], b[lane], c[lane]);
        }
    }
}

/// An operation that is computed for idle lanes too, so that its loop can be vectorised.
pub(crate) fn cheap(function: impl Fn(u64, u64, u64) -> u64 + Send + Sync + 'static) -> Box<dyn Operation> {
    Box::new(Cheap(function))
}

/// An operation that is computed only for active lanes.
pub(crate) fn costly(function: impl Fn(u64, u64, u64) -> u64 + Send + Sync + 'static) -> Box<dyn Operation> {
    Box::new(Costly(function))
}

/// `operation` on each 16-bit half of the sources.
pub(crate) fn paired(operation: Box<dyn Operation>) -> Box<dyn Operation> {
    costly(move |a, b, c| operation.one(a >> 16, b >> 16, c >> 16) << 16 | operation.one(a, b, c) & 0xffff)
}

/// A relation between two values, for one lane and for a warp.
pub(crate) trait Test: Send + Sync {
    fn one(&self, a: u64, b: u64) -> bool;

    fn all(&self, a: &Row, b: &Row) -> Mask;
}

impl<F: Fn(u64, u64) -> bool + Send + Sync> Test for F {
    fn one(&self, a: u64, b: u64) -> bool {
        self(a, b)
    }

    fn all(&self, a: &Row, b: &Row) -> Mask {
        (0..WARP_SIZE).fold(0, |mask, lane| mask | Mask::from(self(a[lane], b[lane])) << lane)
    }
}

pub(crate) fn test(relation: impl Fn(u64, u64) -> bool + Send + Sync + 'static) -> Box<dyn Test> {
    Box::new(relation)
}

/// The relations that all comparisons are made from, by swapping the operands and negating the result.
#[derive(Clone, Copy)]
pub(crate) enum Relation {
    Equal,
    Less,
    LessOrEqual,
    LessOrGreater,
    Unordered,
}

impl Relation {
    #[inline]
    fn holds<T: PartialOrd>(self, a: T, b: T) -> bool {
        match self {
            Self::Equal => a == b,
            Self::Less => a < b,
            Self::LessOrEqual => a <= b,
            Self::LessOrGreater => a.partial_cmp(&b).is_some_and(std::cmp::Ordering::is_ne),
            Self::Unordered => a.partial_cmp(&b).is_none(),
        }
    }

    /// The test on values that `read` takes from their bits. The common relations get loops of their own.
    fn on<T: PartialOrd>(self, read: impl Fn(u64) -> T + Send + Sync + 'static) -> Box<dyn Test> {
        match self {
            Self::Equal => test(move |a, b| read(a) == read(b)),
            Self::Less => test(move |a, b| read(a) < read(b)),
            _ => test(move |a, b| self.holds(read(a), read(b))),
        }
    }
}

//! The arguments of `async` and `wait` clauses.

use crate::diagnostics::{Error, Result};
use std::cell::Cell;
use std::ffi::c_int;

thread_local!(static DEFAULT: Cell<Async> = const { Cell::new(Async::FIRST_DEFAULT) });

/// The argument of an `async` or `wait` clause.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub(crate) struct Async(pub(crate) c_int);

impl Async {
    pub(crate) const NO_VALUE: Self = Self(-1);
    pub(crate) const SYNC: Self = Self(-2);
    /// `acc_async_default`.
    const INITIAL: Self = Self(-3);
    /// An ordinary queue, whose number no program is likely to choose.
    const FIRST_DEFAULT: Self = Self(c_int::MAX);

    /// The number of the queue that it stands for on this thread, or `None` if the host is to wait.
    #[inline]
    pub(crate) fn resolve(self) -> Result<Option<Self>> {
        match self {
            Self::SYNC => Ok(None),
            Self::NO_VALUE => Ok(Some(DEFAULT.get()).filter(|&default| default != Self::SYNC)),
            Self::INITIAL => Ok(Some(Self::FIRST_DEFAULT)),
            Self(0..) => Ok(Some(self)),
            Self(number) => Err(Error::BadQueue(number)),
        }
    }

    pub(crate) fn thread_default() -> Self {
        DEFAULT.get()
    }

    pub(crate) fn make_thread_default(self) -> Result<()> {
        self.resolve().map(|queue| DEFAULT.set(queue.unwrap_or(Self::SYNC)))
    }
}

/// What to wait for.
#[derive(Clone, Copy)]
pub(crate) enum Waits<'a> {
    These(&'a [Async]),
    All,
}

impl Waits<'_> {
    pub(crate) const NONE: Self = Self::These(&[]);
}

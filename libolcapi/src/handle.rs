//! The interface's opaque pointers.

use crate::error::{Code, Result};
use std::sync::atomic::{AtomicUsize, Ordering};

/// A number that is never used twice, so a stale or made-up one is refused and harms nothing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub(crate) struct Handle(usize);

impl Handle {
    pub(crate) const NULL: Self = Self(0);
    const SPACING: usize = 16;

    pub(crate) fn next() -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(0x01_0000_0000);
        Self(NEXT.fetch_add(Self::SPACING, Ordering::Relaxed))
    }

    /// Consecutive for handles that were made one after the other.
    pub(crate) const fn serial_number(self) -> usize {
        self.0 / Self::SPACING
    }

    pub(crate) const fn to_bytes(self) -> [u8; 8] {
        self.0.to_ne_bytes()
    }

    pub(crate) fn non_null(self) -> Option<Self> {
        (self != Self::NULL).then_some(self)
    }

    /// What `search` found for it, or the reason why it found nothing.
    pub(crate) fn resolve<T>(self, noun: &str, stale: Code, search: impl FnOnce() -> Option<T>) -> Result<T> {
        self.non_null().ok_or_else(|| Code::NullHandle.because(format!("the {noun} handle is null")))?;
        search().ok_or_else(|| stale.because(format!("the handle is not that of a live {noun}")))
    }
}

//! A construct's arguments, other than its list items.

use crate::construct::DeviceClause;
use crate::host::libgomp::DEFAULT_DEVICE;
use crate::invocation::Mode;
use std::ffi::{c_int, c_uint};
use std::num::NonZeroU32;

/// A construct's device. An `if` clause that is false, and `device(ancestor: 1)`, give the host.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct DeviceArgument(c_int);

impl DeviceArgument {
    const ABSENT: c_int = -1;
    const HOST: c_int = -2;

    #[inline]
    pub(super) fn is_host(self) -> bool {
        self.0 == Self::HOST
    }

    /// A deferred construct takes the default device of the moment at which it is met.
    #[inline]
    pub(super) fn decode(self, default_device: c_int) -> DeviceClause {
        DeviceClause::Number(match self.0 {
            Self::ABSENT | DEFAULT_DEVICE => default_device.into(),
            Self::HOST => -1,
            number => number.into(),
        })
    }
}

#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Flags(c_uint);

impl Flags {
    #[inline]
    pub(super) fn mode(self) -> Mode {
        if self.0 & 1 == 0 { Mode::Blocking } else { Mode::Deferred }
    }

    #[inline]
    pub(super) fn is_exit(self) -> bool {
        self.0 & 2 != 0
    }
}

/// What the host knows of a region's `num_teams` and `thread_limit` clauses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Limits {
    /// 1 without a `teams` construct. 0 without the clause, or if only the region can compute it.
    pub(super) teams: u32,
    pub(super) threads: Option<NonZeroU32>,
    /// gcc 12 does not say, so with it this is always true.
    pub(super) has_teams_construct: bool,
}

impl Limits {
    /// Each word is `value << 16 | id << 8 | device type`. With bit 7, the value is the next word.
    ///
    /// # Safety
    /// `words` must be null, or such a list that ends with a 0.
    #[inline]
    pub(super) unsafe fn decode(mut words: *const isize) -> Self {
        const NO_TEAMS_CONSTRUCT: isize = -2;
        let mut limits = Self { teams: 1, threads: None, has_teams_construct: true };
        if words.is_null() {
            return limits;
        }
        // SAFETY: nothing is read after the list's end.
        let mut next = || unsafe {
            words = words.add(1);
            words.sub(1).read()
        };
        loop {
            let word = next();
            if word == 0 {
                return limits;
            }
            let value = if word & 0x80 == 0 { word >> 16 } else { next() };
            let count = value.clamp(0, c_int::MAX as isize) as u32;
            match (word >> 8 & 0xff, word & 0x7f) {
                (1, 0) if value == NO_TEAMS_CONSTRUCT => limits.has_teams_construct = false,
                (1, 0) => limits.teams = count,
                (2, 0) => limits.threads = NonZeroU32::new(count),
                _ => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn limits_are_read_in_both_forms_and_only_if_they_are_for_all_devices() {
        // SAFETY: each list ends with a 0.
        let decode = |words: &[isize]| unsafe { Limits::decode(words.as_ptr()) };
        let limits = |teams, threads, has_teams_construct| Limits { teams, threads, has_teams_construct };
        assert_eq!(decode(&[0x4_0100, 0x280, 70_000, 0]), limits(4, NonZeroU32::new(70_000), true));
        assert_eq!(decode(&[-2 << 16 | 0x100, -1 << 16 | 0x200, 0]), limits(1, None, false));
        assert_eq!(decode(&[0x180, 0, 0x8_0205, 0]), limits(0, None, true));
    }
}

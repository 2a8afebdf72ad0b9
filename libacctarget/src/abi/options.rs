//! How gcc passes an OpenACC directive's other clauses: `if`, `self`, `async`, `wait`, and the sizes of a launch.

use crate::async_value::{Async, Waits};
use crate::diagnostics::{Error, Result};
use liboffload::Geometry;
use smallvec::SmallVec;
use std::ffi::c_int;

/// A construct's flags, which are passed inverted.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Flags(c_int);

impl Flags {
    /// Its `if` clause is false.
    const HOST_FALLBACK: c_int = 1;
    /// Its `self` clause is true, and the thread that meets it is the host's.
    const LOCAL_DEVICE: c_int = 2;

    #[inline]
    pub(super) fn is_for_host(self) -> Result<bool> {
        match !self.0 {
            0 => Ok(false),
            bits if bits & !(Self::HOST_FALLBACK | Self::LOCAL_DEVICE) == 0 => Ok(true),
            bits => Err(Error::UnknownFlags(bits.cast_unsigned())),
        }
    }
}

/// The queues in a directive's `wait` clauses.
#[derive(Default)]
pub(super) struct WaitList(SmallVec<[Async; 4]>);

impl WaitList {
    #[inline]
    pub(super) fn read(&mut self, count: c_int, arguments: &mut impl Iterator<Item = c_int>) {
        match usize::try_from(count) {
            Ok(count) => self.0.extend(arguments.take(count).map(Async)),
            // Before gcc 9, this was a clause without an argument.
            Err(_) => self.0.push(Async::NO_VALUE),
        }
    }

    /// A clause without an argument arrives as `acc_async_noval`.
    #[inline]
    pub(super) fn waits(&self) -> Waits<'_> {
        if self.0.contains(&Async::NO_VALUE) { Waits::All } else { Waits::These(&self.0) }
    }
}

/// What follows a compute construct's clauses.
pub(super) struct LaunchOptions {
    pub(super) geometry: Geometry,
    pub(super) queue: Async,
    pub(super) waits: WaitList,
}

impl LaunchOptions {
    #[inline]
    pub(super) fn new() -> Self {
        Self { geometry: Geometry::default(), queue: Async::SYNC, waits: WaitList::default() }
    }

    /// Reads up to the tag 0. A tag has a code in its top 4 bits, a device type in the next 12, and an operand.
    #[inline]
    pub(super) fn read(&mut self, mut arguments: impl Iterator<Item = c_int>) -> Result<()> {
        const DIMENSIONS: u32 = 0x1000;
        const ASYNC: u32 = 0x2000;
        const WAIT: u32 = 0x3000;
        const VALUE_FOLLOWS: u16 = 0xffff;

        while let Some(tag) = arguments.next().map(c_int::cast_unsigned).filter(|&tag| tag != 0) {
            let Geometry { groups: [gangs, ..], threads: [lanes, workers, _], .. } = &mut self.geometry;
            match (tag >> 16, tag as u16) {
                (DIMENSIONS, given @ 0..8) => {
                    for (axis, size) in [gangs, workers, lanes].into_iter().enumerate() {
                        if given & 1 << axis != 0 {
                            *size = arguments.next().unwrap_or(0).max(0).cast_unsigned();
                        }
                    }
                }
                (ASYNC, VALUE_FOLLOWS) => self.queue = arguments.next().map_or(Async::SYNC, Async),
                (ASYNC, number) => self.queue = Async(number.into()),
                (WAIT, count) => self.waits.read(count.cast_signed().into(), &mut arguments),
                _ => return Err(Error::UnknownLaunchTag(tag)),
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod fuzz {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn launch_options_take_no_more_than_they_are_given(
            words in prop::collection::vec(prop_oneof![(0..5i32, any::<u16>()).prop_map(|(code, operand)| code << 28 | i32::from(operand)), (1..4i32, 0..8i32).prop_map(|(code, operand)| code << 28 | operand), any::<i32>()], 0..10),
        ) {
            let mut options = LaunchOptions::new();
            _ = options.read(words.iter().copied());
            assert!(options.waits.0.len() <= words.len() && options.geometry.groups[0] <= i32::MAX as u32);
        }

        #[test]
        fn launch_options_are_read_as_they_were_written(
            sizes in any::<[Option<u16>; 3]>(),
            queue in 0..200_000i32,
            waits in prop::collection::vec(0..100i32, 0..6),
        ) {
            let given = (0..3).filter(|&axis| sizes[axis].is_some()).fold(0, |mask, axis| mask | 1 << axis);
            let mut words = vec![1 << 28 | given];
            words.extend(sizes.iter().flatten().map(|&size| i32::from(size)));
            words.extend(if queue < 0xffff { vec![2 << 28 | queue] } else { vec![2 << 28 | 0xffff, queue] });
            words.push(3 << 28 | waits.len() as i32);
            words.extend(&waits);
            words.extend([0, -1]);

            let mut options = LaunchOptions::new();
            options.read(words.into_iter()).unwrap();
            let Geometry { groups, threads, .. } = options.geometry;
            assert_eq!([groups[0], threads[1], threads[0]], sizes.map(|size| u32::from(size.unwrap_or(0))));
            assert_eq!((options.queue.0, Vec::from_iter(options.waits.0.iter().map(|queue| queue.0))), (queue, waits));
        }
    }
}

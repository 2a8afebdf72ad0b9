//! How gcc encodes data clauses and launch arguments.

use crate::clause::{Clause, Kind, Motion, Need};
use crate::error::{Error, Result};
use crate::queues::{Async, Waits};
use frontend::abi::slice;
use liboffload::Geometry;
use liboffload::mapping::{Release, Transfer};
use smallvec::SmallVec;
use std::cell::Cell;
use std::ffi::c_int;

pub(super) type Clauses = SmallVec<[Clause; 16]>;
pub(super) type Addresses = *const Cell<usize>;

/// A construct's flags, which are passed inverted.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Flags(c_int);

impl Flags {
    /// Whether its `if` clause is false.
    pub(super) fn is_for_host(self) -> bool {
        !self.0 & 1 != 0
    }
}

/// # Safety
/// The arrays must be as gcc makes them, with `count` items.
#[inline(always)]
pub(super) unsafe fn decode(
    clauses: &mut Clauses,
    count: usize,
    addresses: Addresses,
    sizes: *const usize,
    kinds: *const u16,
) -> Result<()> {
    // SAFETY: the caller vouches for the arrays.
    let (addresses, sizes, kinds) = unsafe { (slice(addresses, count), slice(sizes, count), slice(kinds, count)) };
    clauses.reserve(count);
    clauses.extend(addresses.iter().zip(sizes).zip(kinds).map(|((address, &size), &word)| {
        let [code, log_alignment] = word.to_le_bytes();
        Clause { kind: KINDS[usize::from(code)], address: address.get(), size, alignment: 1 << log_alignment.min(12) }
    }));
    if !kinds.iter().all(|&word| IS_PLAIN[usize::from(word as u8)]) {
        if let Some(&word) = kinds.iter().find(|&&word| kind(word as u8).is_none()) {
            return Err(Error::UnknownMapKind(word as u8));
        }
        super::gfortran::mend(clauses);
    }
    Ok(())
}

// Apart, since the compiler takes a kind out of an `Option` byte by byte.
static KINDS: [Kind; 256] = TABLES.0;
/// Whether a code is known, and needs no second look.
static IS_PLAIN: [bool; 256] = TABLES.1;

const TABLES: ([Kind; 256], [bool; 256]) = {
    let (mut kinds, mut is_plain, mut code) = ([Kind::Ignored; 256], [false; 256], 0);
    while code < kinds.len() {
        if let Some(kind) = kind(code as u8) {
            (kinds[code], is_plain[code]) = (kind, !matches!(kind, Kind::DevicePointer | Kind::Descriptor));
        }
        code += 1;
    }
    (kinds, is_plain)
};

const fn always(transfer: Transfer) -> Transfer {
    if matches!(transfer, Transfer::Never) { transfer } else { Transfer::Always }
}

const fn kind(code: u8) -> Option<Kind> {
    let motion = [Motion::NONE, Motion::IN, Motion::OUT, Motion::BOTH][code as usize & 3];
    Some(match code {
        0x00..=0x03 => Kind::Data(motion),
        0x80..=0x83 => Kind::Data(motion.forced()),
        0x11..=0x13 => {
            Kind::Data(Motion { upload: always(motion.upload), download: always(motion.download), ..motion })
        }
        // `device_resident`.
        0x09 => Kind::Data(Motion::NONE),
        0x04 | 0x1d => Kind::Pointer,
        0x05 => Kind::Descriptor,
        0x06 => Kind::Present,
        0x07 => Kind::Delete(Release::All),
        0x17 => Kind::Delete(Release::One),
        0x08 => Kind::DevicePointer,
        // `link`, and deleting an empty section.
        0x0a | 0x1f => Kind::Ignored,
        0x0b => Kind::NoCreate,
        0x0c => Kind::Private,
        0x0d => Kind::Literal,
        0x0e => Kind::UseDevice(Need::Required),
        0x10 => Kind::UseDevice(Need::Optional),
        0x0f => Kind::Empty,
        0x1c | 0x5c => Kind::Struct,
        0x50 => Kind::Attach,
        0x51 => Kind::Detach(Release::One),
        0xd1 => Kind::Detach(Release::All),
        _ => return None,
    })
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
    #[inline(always)]
    pub(super) fn new() -> Self {
        Self { geometry: Geometry::default(), queue: Async::SYNC, waits: WaitList::default() }
    }

    /// Reads up to the tag 0. A tag has a code in its top 4 bits, a device type in the next 12, and an operand.
    #[inline(always)]
    pub(super) fn read(&mut self, mut arguments: impl Iterator<Item = c_int>) -> Result<()> {
        const DIMENSIONS: u32 = 0x1000;
        const ASYNC: u32 = 0x2000;
        const WAIT: u32 = 0x3000;
        const VALUE_FOLLOWS: u16 = 0xffff;

        while let Some(tag) = arguments.next().map(c_int::cast_unsigned).filter(|&tag| tag != 0) {
            let Geometry { groups: [gangs, ..], threads: [lanes, workers, _], .. } = &mut self.geometry;
            match (tag >> 16, tag as u16) {
                (DIMENSIONS, given @ 0..8) => {
                    for (_, size) in
                        [gangs, workers, lanes].into_iter().enumerate().filter(|(axis, _)| given & 1 << axis != 0)
                    {
                        *size = arguments.next().unwrap_or(0).max(0).cast_unsigned();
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
    }
}

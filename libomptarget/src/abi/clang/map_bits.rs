//! How clang encodes one list item.

use super::error::AbiError;
use super::source;
use crate::clause::{Clause, MapType, PointerVariable};
use std::ffi::c_char;

/// A list item's map type, with the position of its struct in the top 16 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub(super) struct MapBits(u64);

/// It expands to straight-line code, which the compiler folds into one mask.
macro_rules! flags {
    ($($flag:ident = $bit:expr,)*) => {
        impl MapBits {
            const KNOWN: u64 = Self::STRIDED | u64::MAX << Self::PARENT_SHIFT $(| $bit)*;

            #[inline]
            fn map_type(self) -> MapType {
                MapType::from_bits_retain(0 $(| if self.0 & $bit != 0 { MapType::$flag.bits() } else { 0 })*)
            }

            /// Keeps the bits that a [`MapType`] has no flag for.
            pub(super) fn with_map_type(self, map_type: MapType) -> Self {
                Self(self.0 & !(0 $(| $bit)*) $(| if map_type.contains(MapType::$flag) { $bit } else { 0 })*)
            }
        }
    };
}

flags! {
    TO = 0x1,
    FROM = 0x2,
    ALWAYS = 0x4,
    DELETE = 0x8,
    BASE_POINTER = 0x10,
    PARAMETER = 0x20,
    USE_DEVICE = 0x40,
    PRIVATE = 0x80,
    BY_VALUE = 0x100,
    IMPLICIT = 0x200,
    CLOSE = 0x400,
    PRESENT = 0x1000,
    HOLD = 0x2000,
    ATTACH = 0x4000,
    NULL_IF_ABSENT = 0x8000,
}

impl MapBits {
    /// The last list item of a `target` construct from clang 23, which only keeps a place for the launch environment.
    pub(super) const ENVIRONMENT: Self = Self(0x120);
    const STRIDED: u64 = 1 << 44;
    const PARENT_SHIFT: u32 = 48;

    /// A newer compiler's bit could change what is to be copied.
    #[inline]
    pub(super) fn check(all: &[Self]) -> Result<(), AbiError> {
        match all.iter().find(|bits| bits.0 & !Self::KNOWN != 0) {
            Some(bits) => Err(AbiError::UnknownMapBits(bits.0 & !Self::KNOWN)),
            None => Ok(()),
        }
    }

    #[inline]
    pub(super) fn has(self, flags: MapType) -> bool {
        self.map_type().contains(flags)
    }

    pub(super) fn with(self, flags: MapType) -> Self {
        self.with_map_type(self.map_type() | flags)
    }

    #[inline]
    fn is_strided(self) -> bool {
        self.0 & Self::STRIDED != 0
    }

    #[inline]
    fn is_lambda_capture(self) -> bool {
        self.map_type().contains(MapType::BASE_POINTER | MapType::BY_VALUE | MapType::IMPLICIT)
    }

    /// The bits count from 1.
    #[inline]
    pub(super) fn parent(self) -> Option<usize> {
        (self.0 as usize >> Self::PARENT_SHIFT).checked_sub(1)
    }
}

/// Whether a construct's bases are still the addresses that the program put there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Bases {
    Original,
    /// The end of a `target data` gets the arrays of its beginning, where device addresses may have replaced some.
    MaybeReplaced,
}

/// One list item, as an entry point or a mapper passes it.
#[derive(Clone, Copy)]
pub(super) struct RawItem {
    pub(super) base: usize,
    pub(super) begin: usize,
    pub(super) size: i64,
    pub(super) bits: MapBits,
    pub(super) name: *const c_char,
}

impl RawItem {
    /// The result has no mapper.
    ///
    /// # Safety
    /// The item must be as clang makes them, and the result be used only while its construct runs.
    #[inline]
    pub(super) unsafe fn decode(self, bases: Bases) -> Clause {
        let map_type = self.bits.map_type();
        let has_pointer = map_type.intersects(MapType::BASE_POINTER | MapType::ATTACH) && bases == Bases::Original;
        Clause {
            base: self.base,
            // SAFETY: with these flags, an original base is the address of a pointer.
            base_pointer: if has_pointer { unsafe { PointerVariable::at(self.base) } } else { None },
            begin: self.begin,
            size: self.size,
            map_type,
            parent: self.bits.parent(),
            has_mapper: false,
            is_strided: self.bits.is_strided(),
            is_lambda_capture: self.bits.is_lambda_capture(),
            // SAFETY: the caller vouches for the name.
            label: unsafe { source::label(self.name) },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bits_that_clang_22_emits_are_decoded() {
        let decoded = [0x223, 0x2_0000_0000_0011, 0x1_0000_0000_0310, 0x1000_0000_0002].map(MapBits);
        assert_eq!(
            decoded.map(|bits| (bits.map_type(), bits.parent())),
            [
                (MapType::MOTION | MapType::PARAMETER | MapType::IMPLICIT, None),
                (MapType::TO | MapType::BASE_POINTER, Some(1)),
                (MapType::BASE_POINTER | MapType::BY_VALUE | MapType::IMPLICIT, Some(0)),
                (MapType::FROM, None),
            ]
        );
        assert_eq!(decoded.map(MapBits::is_lambda_capture), [false, false, true, false]);
        assert_eq!(decoded.map(MapBits::is_strided), [false, false, false, true]);
    }

    proptest::proptest! {
        #[test]
        fn a_mapper_gets_the_bits_back_with_only_the_changes_that_were_made(bits: u64) {
            let bits = MapBits(bits);
            assert_eq!(bits.with_map_type(bits.map_type()), bits);
            assert_eq!(bits.with_map_type(bits.map_type() - MapType::CLOSE), MapBits(bits.0 & !0x400));
        }
    }
}

//! Integer and bit operations.

use super::{Operation, Relation, Test, cheap, costly};
use crate::syntax::Type;

/// Evaluates `$body` with `$T` as the Rust type of a common `$kind`, and `$other` for the rest.
macro_rules! by_type {
    ($kind:expr, $T:ident => $body:expr, _ => $other:expr) => {
        by_type!(@ $kind, $T, $body, $other, (false, 32) u32, (true, 32) i32, (false, 64) u64, (true, 64) i64)
    };
    (@ $kind:expr, $T:ident, $body:expr, $other:expr, $($pattern:tt $rust:ty),*) => {
        match ($kind.is_signed(), $kind.bits) {
            $(
                #[allow(clippy::unnecessary_cast)]
                $pattern => {
                    type $T = $rust;
                    $body
                }
            )*
            _ => $other,
        }
    };
}

/// An operation whose sources and result all have type `kind`.
pub(crate) fn plain(name: &str, kind: Type) -> Option<Box<dyn Operation>> {
    let integer = move |value| kind.integer(value);
    Some(match name {
        "add" => cheap(|a, b, _| a.wrapping_add(b)),
        "sub" => cheap(|a, b, _| a.wrapping_sub(b)),
        "neg" => cheap(|a, _, _| a.wrapping_neg()),
        "and" => cheap(|a, b, _| a & b),
        "or" => cheap(|a, b, _| a | b),
        "xor" => cheap(|a, b, _| a ^ b),
        "not" => cheap(|a, _, _| !a),
        "cnot" => cheap(move |a, _, _| (a & kind.mask() == 0).into()),
        "abs" => costly(move |a, _, _| integer(a).unsigned_abs() as u64),
        "min" => by_type!(kind, T => cheap(|a, b, _| (a as T).min(b as T) as u64),
            _ => costly(move |a, b, _| integer(a).min(integer(b)) as u64)),
        "max" => by_type!(kind, T => cheap(|a, b, _| (a as T).max(b as T) as u64),
            _ => costly(move |a, b, _| integer(a).max(integer(b)) as u64)),
        // PTX leaves division by zero to the machine, which does not trap.
        "div" => {
            by_type!(kind, T => costly(|a, b, _| if b as T == 0 { !0 } else { (a as T).wrapping_div(b as T) as u64 }),
            _ => costly(move |a, b, _| integer(a).checked_div(integer(b)).map_or(!0, |result| result as u64)))
        }
        "rem" => {
            by_type!(kind, T => costly(|a, b, _| if b as T == 0 { !0 } else { (a as T).wrapping_rem(b as T) as u64 }),
            _ => costly(move |a, b, _| integer(a).checked_rem(integer(b)).map_or(!0, |result| result as u64)))
        }
        "sad" => costly(move |a, b, c| c.wrapping_add(integer(a).abs_diff(integer(b)) as u64)),
        "shl" => cheap(|a, b, _| a.unbounded_shl(b as u32)),
        "shr" => by_type!(kind, T => cheap(|a, b, _| (a as T).unbounded_shr(b as u32) as u64),
            _ => costly(move |a, b, _| integer(a).unbounded_shr(b as u32) as u64)),
        "popc" => costly(move |a, _, _| (a & kind.mask()).count_ones().into()),
        "clz" => costly(move |a, _, _| ((a & kind.mask()).leading_zeros() - (64 - kind.bits)).into()),
        "brev" => costly(move |a, _, _| a.reverse_bits() >> (64 - kind.bits)),
        "bfe" => costly(move |a, start, length| extract_field(kind, a, start as u8, length as u8)),
        "prmt" => costly(permute),
        _ => return None,
    })
}

/// A shift by a constant, whose loop can be vectorised.
pub(crate) fn shift(name: &str, kind: Type, distance: u32) -> Option<Box<dyn Operation>> {
    let mask = kind.mask();
    match (name, kind.is_signed(), kind.bits) {
        _ if distance >= kind.bits => None,
        ("shl", ..) => Some(cheap(move |a, _, _| a.wrapping_shl(distance))),
        ("shr", false, _) => Some(cheap(move |a, _, _| (a & mask).wrapping_shr(distance))),
        ("shr", true, 32) => Some(cheap(move |a, _, _| u64::from((a as i32).wrapping_shr(distance) as u32))),
        _ => None,
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Product {
    Low,
    High,
    Wide,
}

/// That part of the product of two sources, plus the third.
pub(crate) fn multiply_add(part: Product, kind: Type) -> Box<dyn Operation> {
    let whole = move |a, b| kind.integer(a).wrapping_mul(kind.integer(b));
    match (part, kind.is_signed(), kind.bits) {
        (Product::Low, _, 64) => cheap(|a, b, c| a.wrapping_mul(b).wrapping_add(c)),
        (Product::Low, ..) | (Product::Wide, false, 32) => {
            cheap(|a, b, c| (u64::from(a as u32) * u64::from(b as u32)).wrapping_add(c))
        }
        (Product::Wide, true, 32) => cheap(|a, b, c| c.wrapping_add_signed(i64::from(a as i32) * i64::from(b as i32))),
        (Product::High, false, 32) => {
            cheap(|a, b, c| ((u64::from(a as u32) * u64::from(b as u32)) >> 32).wrapping_add(c))
        }
        (Product::High, true, 32) => {
            cheap(|a, b, c| c.wrapping_add_signed((i64::from(a as i32) * i64::from(b as i32)) >> 32))
        }
        (Product::Wide, ..) => costly(move |a, b, c| c.wrapping_add(whole(a, b) as u64)),
        (Product::High, ..) => costly(move |a, b, c| c.wrapping_add((whole(a, b) >> kind.bits) as u64)),
    }
}

/// The same for the low 24 bits of the two sources.
pub(crate) fn multiply_add_24(part: Product, kind: Type) -> Box<dyn Operation> {
    let (narrow, dropped) = (Type { bits: 24, ..kind }, if part == Product::High { 16 } else { 0 });
    costly(move |a, b, c| c.wrapping_add(((narrow.integer(a) * narrow.integer(b)) >> dropped) as u64))
}

/// With 1 for `sign`, `a + b + carry`; with -1, `a - b - borrow`. Gives the result, and the carry or borrow out.
pub(crate) fn with_carry(kind: Type, sign: i128) -> [Box<dyn Operation>; 2] {
    let unsigned = move |value: u64| i128::from(value & kind.mask());
    let sum = move |a, b, carry: u64| unsigned(a) + sign * (unsigned(b) + i128::from(carry & 1));
    [costly(move |a, b, c| sum(a, b, c) as u64), costly(move |a, b, c| (sum(a, b, c) >> kind.bits) as u64 & 1)]
}

/// Adds `sign` times the second source to the first.
pub(crate) fn saturating(kind: Type, sign: i128) -> Box<dyn Operation> {
    costly(move |a, b, _| kind.saturate(kind.integer(a) + sign * kind.integer(b)))
}

fn extract_field(kind: Type, value: u64, start: u8, length: u8) -> u64 {
    let shifted = kind.integer(value).unbounded_shr(start.into()) as u64;
    if length == 0 { 0 } else { Type { bits: u32::from(length).min(64), ..kind }.extend(shifted) }
}

/// `bfi`. The third source has the field's start in its low byte, and the length in the next.
pub(crate) fn insert_field() -> Box<dyn Operation> {
    costly(|field, base, place| {
        let (start, length) = (u32::from(place as u8), u32::from((place >> 8) as u8));
        let mask = (!u64::MAX.unbounded_shl(length)).unbounded_shl(start);
        base & !mask | field.unbounded_shl(start) & mask
    })
}

/// The element of type `kind` that starts at bit `start`.
pub(crate) fn extract(kind: Type, start: u32) -> Box<dyn Operation> {
    let (mask, sign) = (kind.mask(), u64::from(kind.is_signed()) << (kind.bits - 1));
    cheap(move |a, _, _| (a.wrapping_shr(start) & mask ^ sign).wrapping_sub(sign))
}

/// The first source, with the second as its element of type `kind` that starts at bit `start`.
pub(crate) fn insert(kind: Type, start: u32) -> Box<dyn Operation> {
    let mask = kind.mask() << start;
    cheap(move |a, b, _| a & !mask | b.wrapping_shl(start) & mask)
}

/// `bfind`: the position of the highest bit that is not a sign, which `report` turns into the result.
pub(crate) fn find_bit(kind: Type, report: fn(Type, u32) -> u32) -> Box<dyn Operation> {
    costly(move |a, _, _| {
        let value = kind.integer(a);
        value.max(!value).checked_ilog2().map_or(u32::MAX, |position| report(kind, position)).into()
    })
}

/// `shf`: 32 bits of the first two sources side by side, from the bit that `start` makes of the third.
pub(crate) fn funnel_shift(start: fn(u32) -> u32) -> Box<dyn Operation> {
    costly(move |low, high, distance| (high << 32 | u64::from(low as u32)) >> start(distance as u32))
}

fn permute(low: u64, high: u64, selectors: u64) -> u64 {
    let bytes = (high << 32 | u64::from(low as u32)).to_le_bytes();
    let pick = |selector: u64| {
        let byte = bytes[selector as usize & 7];
        if selector & 8 == 0 { byte } else { (byte as i8 >> 7) as u8 }
    };
    u32::from_le_bytes([0, 4, 8, 12].map(|start| pick(selectors >> start))).into()
}

/// `lop3`.
pub(crate) fn truth_table(table: u64) -> Box<dyn Operation> {
    costly(move |a, b, c| {
        let literal = |value: u64, is_set| if is_set { value } else { !value };
        let term = |row: u32| literal(a, row & 4 != 0) & literal(b, row & 2 != 0) & literal(c, row & 1 != 0);
        (0..8).filter(|row| table >> row & 1 != 0).fold(0, |result, row| result | term(row))
    })
}

/// What `atom` and `redux` make of the old value and their sources.
pub(crate) fn atomic(name: &str, kind: Type) -> Option<Box<dyn Operation>> {
    let mask = kind.mask();
    Some(match name {
        "add" | "and" | "or" | "xor" | "min" | "max" => plain(name, kind)?,
        "exch" => costly(|_, new, _| new),
        "cas" => costly(move |old, expected, new| if old == expected & mask { new } else { old }),
        "inc" => costly(move |old, most, _| if old >= most & mask { 0 } else { old + 1 }),
        "dec" => costly(move |old, most, _| if old == 0 || old > most & mask { most } else { old - 1 }),
        _ => return None,
    })
}

pub(crate) fn compare(relation: Relation, kind: Type) -> Box<dyn Test> {
    by_type!(kind, T => relation.on(|value| value as T), _ => relation.on(move |value| kind.extend(value) as i64))
}

//! `cvt`.

use super::float::{Mode, double, from_single, native, single};
use super::{Operation, cheap, costly, integer};
use crate::syntax::Type;
use rustc_apfloat::ieee::Double;
use rustc_apfloat::{Float, Round};

pub(crate) fn between_integers(to: Type, from: Type, mode: Mode) -> Box<dyn Operation> {
    if mode.saturates {
        costly(move |a, _, _| to.saturate(from.integer(a)))
    } else if to.bits <= from.bits {
        integer::extract(to, 0)
    } else if to.bits == 64 || to.is_signed() || !from.is_signed() {
        integer::extract(from, 0)
    } else {
        cheap(move |a, _, _| from.extend(a) & to.mask())
    }
}

pub(crate) fn integer_to_float(to: Type, from: Type, mode: Mode) -> Box<dyn Operation> {
    let is_nearest = mode.rounding == Round::NearestTiesToEven && !mode.saturates;
    match to {
        Type::F32 if is_nearest && from == Type::U64 => costly(|a, _, _| from_single(a as f32)),
        Type::F64 if is_nearest && from == Type::U64 => costly(|a, _, _| (a as f64).to_bits()),
        Type::F32 if is_nearest => costly(move |a, _, _| from_single(from.extend(a) as i64 as f32)),
        Type::F64 if is_nearest => costly(move |a, _, _| (from.extend(a) as i64 as f64).to_bits()),
        _ => costly(move |a, _, _| mode.write(to, native(Double::from_i128_r(from.integer(a), mode.rounding).value))),
    }
}

fn round(value: f64, rounding: Round) -> f64 {
    match rounding {
        Round::TowardZero => value.trunc(),
        Round::TowardNegative => value.floor(),
        Round::TowardPositive => value.ceil(),
        Round::NearestTiesToEven | Round::NearestTiesToAway => value.round_ties_even(),
    }
}

/// `.ftz` in a conversion is only about single precision.
fn for_type(mode: Mode, kind: Type) -> Mode {
    Mode { flushes: mode.flushes && kind == Type::F32, ..mode }
}

pub(crate) fn float_to_integer(to: Type, from: Type, mode: Mode) -> Box<dyn Operation> {
    let for_nan = if from.bits == 64 || to.bits == 64 { to.extend(1 << (to.bits - 1)) } else { 0 };
    costly(move |a, _, _| match for_type(mode, from).read(from, a) {
        value if value.is_nan() => for_nan,
        value => to.saturate(round(value, mode.rounding) as i128),
    })
}

pub(crate) fn between_floats(to: Type, from: Type, mode: Mode) -> Box<dyn Operation> {
    match (to, from) {
        (Type::F64, Type::F32) if mode == Mode::PLAIN => cheap(|a, _, _| f64::from(single(a)).to_bits()),
        (Type::F32, Type::F64) if mode == Mode::PLAIN => cheap(|a, _, _| (double(a) as f32).to_bits().into()),
        _ => costly(move |a, _, _| for_type(mode, to).write(to, for_type(mode, from).read(from, a))),
    }
}

/// To a whole number of the same type.
pub(crate) fn to_whole(kind: Type, mode: Mode) -> Box<dyn Operation> {
    costly(move |a, _, _| mode.write(kind, round(mode.read(kind, a), mode.rounding)))
}

//! Floating-point operations.
//!
//! The common forms use the host's. The rest compute in double precision and round again, which gives the same result
//! as rounding once: always in a direction, and to nearest where a double has more than twice the digits.

use super::{Operation, Relation, Test, cheap, costly, test};
use crate::syntax::{Class, Type};
use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

/// The modifiers of a floating-point instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Mode {
    pub(crate) rounding: Round,
    /// `.ftz`: subnormal sources and results become zero.
    pub(crate) flushes: bool,
    /// `.sat`: results are clamped to the range from 0 to 1.
    pub(crate) saturates: bool,
}

impl Mode {
    pub(crate) const PLAIN: Self = Self { rounding: Round::NearestTiesToEven, flushes: false, saturates: false };

    fn flush(self, kind: Type, bits: u64) -> u64 {
        let fraction = match (kind.class, kind.bits) {
            (Class::BrainFloat, _) => 7,
            (_, 16) => 10,
            (_, 32) => 23,
            _ => 52,
        };
        let is_subnormal = (bits & kind.mask() >> 1) >> fraction == 0;
        if self.flushes && is_subnormal { bits & sign(kind) } else { bits }
    }

    /// The value of `bits`, which a double holds exactly.
    pub(crate) fn read(self, kind: Type, bits: u64) -> f64 {
        let bits = self.flush(kind, bits);
        match (kind.class, kind.bits) {
            (Class::BrainFloat, _) => single(bits << 16).into(),
            (_, 16) => native(Half::from_bits((bits as u16).into()).convert(&mut false).value),
            (_, 32) => single(bits).into(),
            _ => double(bits),
        }
    }

    /// The bits of `value`, rounded to type `kind`.
    pub(crate) fn write(self, kind: Type, mut value: f64) -> u64 {
        if self.saturates {
            value = if value > 0.0 { value.min(1.0) } else { 0.0 };
        }
        let bits = match (kind.class, kind.bits) {
            (_, 64) => value.to_bits(),
            _ if value.is_nan() => kind.mask() >> 1,
            (Class::BrainFloat, _) => self.narrow::<BFloat>(value),
            (_, 16) => self.narrow::<Half>(value),
            _ if self.rounding == Round::NearestTiesToEven => from_single(value as f32),
            _ => self.narrow::<Single>(value),
        };
        self.flush(kind, bits)
    }

    fn narrow<T: Float>(self, value: f64) -> u64
    where
        Double: FloatConvert<T>,
    {
        soft(value).convert_r(self.rounding, &mut false).value.to_bits() as u64
    }

    fn apply(self, kind: Type, function: impl Fn([f64; 3]) -> f64 + Send + Sync + 'static) -> Box<dyn Operation> {
        let function: Box<dyn Fn([f64; 3]) -> f64 + Send + Sync> = Box::new(function);
        costly(move |a, b, c| self.write(kind, function([a, b, c].map(|bits| self.read(kind, bits)))))
    }
}

fn sign(kind: Type) -> u64 {
    1 << (kind.bits - 1)
}

pub(super) fn single(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

pub(super) fn double(bits: u64) -> f64 {
    f64::from_bits(bits)
}

/// A GPU gives the same NaN for all single-precision results.
pub(super) fn from_single(value: f32) -> u64 {
    (if value.is_nan() { 0x7fff_ffff } else { value.to_bits() }).into()
}

fn soft(value: f64) -> Double {
    Double::from_bits(value.to_bits().into())
}

pub(super) fn native(value: Double) -> f64 {
    double(value.to_bits() as u64)
}

fn divide(a: f64, b: f64, rounding: Round) -> f64 {
    if rounding == Round::NearestTiesToEven { a / b } else { native(soft(a).div_r(soft(b), rounding).value) }
}

fn square_root(value: f64, rounding: Round) -> f64 {
    let root = value.sqrt();
    // Scaling keeps the remainder from underflowing.
    let scale = if value < 1.0 { 2_f64.powi(200) } else { 1.0 };
    let excess = (root * scale).mul_add(root * scale, -value * scale * scale);
    match rounding {
        Round::TowardPositive if excess < 0.0 => root.next_up(),
        Round::TowardZero | Round::TowardNegative if excess > 0.0 => root.next_down(),
        _ => root,
    }
}

/// A NaN loses to a number, and -0 is less than +0.
fn extreme(a: f64, b: f64, wanted: std::cmp::Ordering) -> f64 {
    if a.is_nan() || (!b.is_nan() && b.total_cmp(&a) == wanted) { b } else { a }
}

fn common(name: &str, kind: Type) -> Option<Box<dyn Operation>> {
    Some(match (name, kind) {
        ("add", Type::F32) => cheap(|a, b, _| from_single(single(a) + single(b))),
        ("sub", Type::F32) => cheap(|a, b, _| from_single(single(a) - single(b))),
        ("mul", Type::F32) => cheap(|a, b, _| from_single(single(a) * single(b))),
        ("div", Type::F32) => cheap(|a, b, _| from_single(single(a) / single(b))),
        ("fma", Type::F32) => costly(|a, b, c| from_single(single(a).mul_add(single(b), single(c)))),
        ("add", Type::F64) => cheap(|a, b, _| (double(a) + double(b)).to_bits()),
        ("sub", Type::F64) => cheap(|a, b, _| (double(a) - double(b)).to_bits()),
        ("mul", Type::F64) => cheap(|a, b, _| (double(a) * double(b)).to_bits()),
        ("div", Type::F64) => cheap(|a, b, _| (double(a) / double(b)).to_bits()),
        ("fma", Type::F64) => costly(|a, b, c| double(a).mul_add(double(b), double(c)).to_bits()),
        _ => return None,
    })
}

/// An operation whose sources and result all have type `kind`. An approximation is given as the nearest value.
pub(crate) fn plain(name: &str, kind: Type, mode: Mode) -> Option<Box<dyn Operation>> {
    if let Some(operation) = common(name, kind).filter(|_| mode == Mode::PLAIN) {
        return Some(operation);
    }
    let rounding = mode.rounding;
    Some(match name {
        "add" => mode.apply(kind, move |[a, b, _]| native(soft(a).add_r(soft(b), rounding).value)),
        "sub" => mode.apply(kind, move |[a, b, _]| native(soft(a).sub_r(soft(b), rounding).value)),
        "mul" => mode.apply(kind, move |[a, b, _]| native(soft(a).mul_r(soft(b), rounding).value)),
        "fma" if kind == Type::F32 && rounding == Round::NearestTiesToEven => {
            mode.apply(kind, |[a, b, c]| (a as f32).mul_add(b as f32, c as f32).into())
        }
        "fma" => mode.apply(kind, move |[a, b, c]| native(soft(a).mul_add_r(soft(b), soft(c), rounding).value)),
        "div" => mode.apply(kind, move |[a, b, _]| divide(a, b, rounding)),
        "rcp" => mode.apply(kind, move |[a, ..]| divide(1.0, a, rounding)),
        "sqrt" => mode.apply(kind, move |[a, ..]| square_root(a, rounding)),
        "rsqrt" => mode.apply(kind, |[a, ..]| a.sqrt().recip()),
        "sin" => mode.apply(kind, |[a, ..]| a.sin()),
        "cos" => mode.apply(kind, |[a, ..]| a.cos()),
        "tanh" => mode.apply(kind, |[a, ..]| a.tanh()),
        "ex2" => mode.apply(kind, |[a, ..]| a.exp2()),
        "lg2" => mode.apply(kind, |[a, ..]| a.log2()),
        "abs" => mode.apply(kind, |[a, ..]| if a.is_nan() { a } else { a.abs() }),
        "neg" => mode.apply(kind, |[a, ..]| if a.is_nan() { a } else { -a }),
        "min" => mode.apply(kind, |[a, b, _]| extreme(a, b, std::cmp::Ordering::Less)),
        "max" => mode.apply(kind, |[a, b, _]| extreme(a, b, std::cmp::Ordering::Greater)),
        "copysign" => cheap(move |a, b, _| a & sign(kind) | b & !sign(kind)),
        _ => return None,
    })
}

/// `min.NaN` or `max.NaN`, from the operation without that modifier.
pub(crate) fn keeping_nan(operation: Box<dyn Operation>, kind: Type) -> Box<dyn Operation> {
    let is_nan = move |bits| Mode::PLAIN.read(kind, bits).is_nan();
    costly(move |a, b, c| if is_nan(a) || is_nan(b) { kind.mask() >> 1 } else { operation.one(a, b, c) })
}

/// `rcp.approx.ftz.f64` or `rsqrt.approx.ftz.f64`, which see and give only the upper 32 bits.
pub(crate) fn coarse(operation: Box<dyn Operation>) -> Box<dyn Operation> {
    const UPPER: u64 = !0 << 32;
    costly(move |a, _, _| match operation.one(a & UPPER, 0, 0) {
        bits if double(bits).is_nan() => UPPER & !sign(Type::F64),
        bits => bits & UPPER,
    })
}

pub(crate) fn compare(relation: Relation, kind: Type, mode: Mode) -> Box<dyn Test> {
    match kind {
        Type::F32 if !mode.flushes => relation.on(single),
        Type::F64 => relation.on(double),
        _ => test(move |a, b| relation.holds(mode.read(kind, a), mode.read(kind, b))),
    }
}

/// `testp`, for which zero is normal.
pub(crate) fn classify(property: &str, kind: Type) -> Option<Box<dyn Test>> {
    use std::num::FpCategory::{self, Infinite, Nan, Normal, Subnormal, Zero};
    let categories: &[FpCategory] = match property {
        "finite" => &[Zero, Subnormal, Normal],
        "infinite" => &[Infinite],
        "number" => &[Zero, Subnormal, Normal, Infinite],
        "notanumber" => &[Nan],
        "normal" => &[Zero, Normal],
        "subnormal" => &[Subnormal],
        _ => return None,
    };
    let category = move |bits| if kind == Type::F32 { single(bits).classify() } else { double(bits).classify() };
    Some(test(move |a, _| categories.contains(&category(a))))
}

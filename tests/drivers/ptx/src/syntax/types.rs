//! The fundamental types.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    /// Also untyped bits.
    Unsigned,
    Signed,
    Float,
    /// `bf16`.
    BrainFloat,
    Predicate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Type {
    pub(crate) class: Class,
    pub(crate) bits: u32,
}

impl Type {
    pub(crate) const U32: Self = Self { class: Class::Unsigned, bits: 32 };
    pub(crate) const U64: Self = Self { class: Class::Unsigned, bits: 64 };
    pub(crate) const F32: Self = Self { class: Class::Float, bits: 32 };
    pub(crate) const F64: Self = Self { class: Class::Float, bits: 64 };

    pub(crate) fn named(name: &str) -> Option<Self> {
        let (class, bits) = match name.split_at_checked(1)? {
            ("p", "red") => (Class::Predicate, "1"),
            ("b", "f16") => (Class::BrainFloat, "16"),
            ("b" | "u", bits @ ("8" | "16" | "32" | "64")) => (Class::Unsigned, bits),
            ("s", bits @ ("8" | "16" | "32" | "64")) => (Class::Signed, bits),
            ("f", bits @ ("16" | "32" | "64")) => (Class::Float, bits),
            _ => return None,
        };
        Some(Self { class, bits: bits.parse().ok()? })
    }

    pub(crate) fn bytes(self) -> u64 {
        self.bits.div_ceil(8).into()
    }

    pub(crate) fn is_signed(self) -> bool {
        self.class == Class::Signed
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self.class, Class::Float | Class::BrainFloat)
    }

    pub(crate) fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    /// The low bits of `value`, extended as this type is.
    pub(crate) fn extend(self, value: u64) -> u64 {
        let unused = 64 - self.bits;
        if self.is_signed() { ((value << unused) as i64 >> unused) as u64 } else { value & self.mask() }
    }

    /// The integer that the low bits of `value` stand for.
    pub(crate) fn integer(self, value: u64) -> i128 {
        if self.is_signed() { (self.extend(value) as i64).into() } else { self.extend(value).into() }
    }

    /// The bits of the nearest integer that this type has.
    pub(crate) fn saturate(self, integer: i128) -> u64 {
        let most = i128::from(self.mask() >> u32::from(self.is_signed()));
        integer.clamp(if self.is_signed() { !most } else { 0 }, most) as u64
    }
}

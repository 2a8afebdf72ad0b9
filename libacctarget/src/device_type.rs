//! OpenACC's device types.

use std::ffi::c_int;
use std::fmt;

/// `acc_device_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct DeviceType(c_int);

impl DeviceType {
    pub(crate) const CURRENT: Self = Self(-1);
    pub(crate) const NONE: Self = Self(0);
    pub(crate) const DEFAULT: Self = Self(1);
    pub(crate) const HOST: Self = Self(2);
    /// gcc once had this number for a host device with its own memory.
    pub(crate) const CPU: Self = Self(3);
    pub(crate) const NOT_HOST: Self = Self(4);
    pub(crate) const NVIDIA: Self = Self(5);

    const NAMES: [(Self, &str); 7] = [
        (Self::NONE, "none"),
        (Self::DEFAULT, "default"),
        (Self::HOST, "host"),
        (Self::CPU, "cpu"),
        (Self::NOT_HOST, "not_host"),
        (Self::NVIDIA, "nvidia"),
        (Self(8), "radeon"),
    ];

    /// For a value of `ACC_DEVICE_TYPE`, which cannot be `none`.
    pub(crate) fn from_name(name: &str) -> Option<Self> {
        Self::NAMES.iter().find(|&&(kind, known)| known == name && kind != Self::NONE).map(|&(kind, _)| kind)
    }
}

impl fmt::Display for DeviceType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match Self::NAMES.iter().find(|(kind, _)| kind == self) {
            Some((_, name)) => write!(f, "acc_device_{name}"),
            None => self.0.fmt(f),
        }
    }
}

//! The environment variables that this front end reads. libomp reads the rest of OpenMP's.

use crate::info::Topics;
use liboffload::Error;

/// `OMP_TARGET_OFFLOAD`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Policy {
    Default,
    Mandatory,
    Disabled,
}

pub(crate) struct Settings {
    pub(crate) policy: Policy,
    pub(crate) info: Topics,
    pub(crate) pool_threshold: Option<usize>,
}

impl Settings {
    pub(crate) fn from_environment() -> Result<Self, Error> {
        let policy = read("OMP_TARGET_OFFLOAD", "default, mandatory or disabled", |value| match value {
            "default" => Some(Policy::Default),
            "mandatory" => Some(Policy::Mandatory),
            "disabled" => Some(Policy::Disabled),
            _ => None,
        })?;
        let info = read("LIBOMPTARGET_INFO", "a sum of flags such as 48 or 0x30, or -1 for all", |value| {
            let bits = value.strip_prefix("0x").map_or_else(|| value.parse(), |digits| i64::from_str_radix(digits, 16));
            Some(Topics::from_bits_truncate(bits.ok()? as u32))
        })?;
        let pool_threshold =
            read("LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD", "a number of bytes", |value| value.parse().ok())?;
        Ok(Self { policy: policy.unwrap_or(Policy::Default), info: info.unwrap_or_default(), pool_threshold })
    }
}

/// Case and surrounding spaces do not matter, and an empty value is none.
fn read<T>(name: &'static str, expected: &str, parse: fn(&str) -> Option<T>) -> Result<Option<T>, Error> {
    let value = std::env::var_os(name).unwrap_or_default().to_string_lossy().into_owned();
    match value.trim().to_ascii_lowercase().as_str() {
        "" => Ok(None),
        plain => parse(plain).map(Some).ok_or_else(|| Error::BadSetting { name, value, expected: expected.to_owned() }),
    }
}

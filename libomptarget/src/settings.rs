//! The environment variables that this front end reads. libomp reads the rest of OpenMP's.

use crate::info::Topics;
use crate::loader;
use frontend::settings::read;
use liboffload::Error;
use std::ffi::CString;
use std::os::unix::ffi::OsStringExt;

/// The tool that `LIBOMPTARGET_PROFILE` asks for, if it is set. It lies beside this library, and reads the rest.
pub(crate) fn profiler() -> Option<CString> {
    std::env::var_os("LIBOMPTARGET_PROFILE").filter(|file| !file.is_empty())?;
    let own = loader::object_at(profiler as fn() -> _ as usize)?.path();
    let beside = own.canonicalize().unwrap_or(own).with_file_name("liboffload-recorder.so");
    CString::new(beside.into_os_string().into_vec()).ok()
}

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

//! The record in which clang passes a `target` construct's arguments, and its versions.

use super::clauses::Arrays;
use super::error::AbiError;
use crate::group_memory::{Fallback, Request};

/// `__tgt_target_kernel`'s last argument. Version 1 ends after `trip_count`.
#[repr(C)]
pub(super) struct KernelArguments {
    pub(super) version: u32,
    pub(super) count: i32,
    pub(super) arrays: Arrays,
    pub(super) trip_count: u64,
    pub(super) version_2: Version2,
}

#[repr(C)]
pub(super) struct Version2 {
    /// The low half. clang may write the halves with different stores, and one load of both would wait for them.
    pub(super) flags: u32,
    high_flags: u32,
    pub(super) teams: [u32; 3],
    pub(super) threads: [u32; 3],
    pub(super) shared_bytes: u32,
}

impl Version2 {
    pub(super) const NOWAIT: u32 = 1;
    /// Two bits for the fallback of `dyn_groupprivate`.
    const FALLBACK: u32 = 0xc;
    const FALLBACK_NULL: u32 = 0x4;
    const FALLBACK_DEFAULT_MEMORY: u32 = 0x8;
    /// The geometry must not be changed. clang 23 sets it for a bare kernel, whose geometry never is.
    const STRICT: u32 = 0x40;
    /// For a compiler that passes none of it.
    pub(super) const ABSENT: Self = Self { flags: 0, high_flags: 0, teams: [0; 3], threads: [0; 3], shared_bytes: 0 };

    #[inline]
    pub(super) fn check_flags(&self) -> Result<(), AbiError> {
        match u64::from(self.high_flags) << 32 | u64::from(self.flags & !(Self::NOWAIT | Self::FALLBACK | Self::STRICT))
        {
            0 if self.flags & Self::FALLBACK != Self::FALLBACK => Ok(()),
            0 => Err(AbiError::UnknownLaunchFlags(Self::FALLBACK.into())),
            unknown => Err(AbiError::UnknownLaunchFlags(unknown)),
        }
    }

    #[inline]
    pub(super) fn group_memory(&self) -> Request {
        let fallback = match self.flags & Self::FALLBACK {
            Self::FALLBACK_NULL => Fallback::Null,
            Self::FALLBACK_DEFAULT_MEMORY => Fallback::DefaultMemory,
            _ => Fallback::Abort,
        };
        Request { bytes: self.shared_bytes, fallback }
    }
}

/// How a kernel takes the pointer to its launch environment, and its other parameters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Convention {
    /// Versions 1 and 2.
    NoEnvironment,
    /// Version 3, from clang 19 to 22.
    EnvironmentFirst,
    /// Version 4, from snapshots of clang 23. The environment is last, but its layout and the form of a CPU kernel both
    /// changed while the number stayed.
    Snapshot,
    /// Version 5. The environment is last, and a CPU kernel takes pointers to its arguments.
    Clang23,
}

impl Convention {
    #[inline]
    pub(super) fn of_version(version: u32) -> Result<Self, AbiError> {
        match version {
            1 | 2 => Ok(Self::NoEnvironment),
            3 => Ok(Self::EnvironmentFirst),
            4 => Ok(Self::Snapshot),
            5 => Ok(Self::Clang23),
            _ => Err(AbiError::UnknownArgumentVersion(version)),
        }
    }

    #[inline]
    pub(super) fn has_environment_last(self) -> bool {
        matches!(self, Self::Snapshot | Self::Clang23)
    }
}

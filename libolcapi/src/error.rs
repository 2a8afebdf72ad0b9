//! Errors, with LLVM's codes.

use std::ptr::NonNull;

pub(crate) type Result<T = (), E = Error> = std::result::Result<T, E>;

/// `ol_errc_t`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u32)]
pub(crate) enum Code {
    InvalidBinary = 3,
    NullPointer = 4,
    InvalidArgument = 5,
    NotFound = 6,
    OutOfResources = 7,
    InvalidSize = 8,
    InvalidEnumeration = 9,
    InvalidValue = 11,
    Unsupported = 13,
    BackendFailure = 17,
    Uninitialized = 18,
    NullHandle = 19,
    InvalidPlatform = 20,
    InvalidDevice = 21,
    InvalidQueue = 22,
    InvalidEvent = 23,
    SymbolKind = 24,
}

impl Code {
    pub(crate) fn because(self, details: impl Into<String>) -> Error {
        Error { code: self, details: details.into() }
    }

    pub(crate) fn unless(self, holds: bool, details: &str) -> Result {
        if holds { Ok(()) } else { Err(self.because(details)) }
    }
}

pub(crate) struct Error {
    pub(crate) code: Code,
    pub(crate) details: String,
}

impl From<liboffload::Error> for Error {
    fn from(error: liboffload::Error) -> Self {
        use liboffload::Error as Core;
        let code = match error {
            Core::ForeignImage { .. }
            | Core::WrongArchitecture { .. }
            | Core::DamagedImage { .. }
            | Core::ImageLoad { .. } => Code::InvalidBinary,
            Core::MissingSymbol { .. } | Core::NotPresent { .. } | Core::NotAllocated { .. } => Code::NotFound,
            Core::OutOfMemory { .. } | Core::TooManyLeases { .. } | Core::NoQueueThread { .. } => Code::OutOfResources,
            Core::PartlyPresent(_) | Core::MappingInProgress { .. } => Code::InvalidArgument,
            Core::WaitsForItself { .. } | Core::Recording { .. } | Core::NotRecording { .. } => Code::InvalidQueue,
            Core::WrongDevice { .. } | Core::Forked { .. } => Code::InvalidDevice,
            Core::BadSetting { .. } => Code::InvalidValue,
            Core::Unsupported { .. } => Code::Unsupported,
            _ => Code::BackendFailure,
        };
        code.because(error.to_string())
    }
}

/// Where a function is to put a result.
pub(crate) struct Out<T>(NonNull<T>);

impl<T> Out<T> {
    /// # Safety
    /// Unless it is null, `place` must be writable until this is gone.
    pub(crate) unsafe fn new(place: *mut T) -> Result<Self> {
        NonNull::new(place).map(Self).ok_or_else(|| Code::NullPointer.because("the place for the result is null"))
    }

    pub(crate) fn set(self, value: T) {
        // SAFETY: its maker vouched for the place.
        unsafe { self.0.write_unaligned(value) }
    }
}

pub(crate) fn non_null(address: usize, what: &str) -> Result<usize> {
    if address == 0 { Err(Code::NullPointer.because(format!("the address of {what} is null"))) } else { Ok(address) }
}

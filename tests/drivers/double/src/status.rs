//! Error codes, which the two vendors number alike, and the two ways in which a call can fail.

use std::ffi::CStr;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Vendor {
    Cuda,
    Hip,
}

pub(crate) type Code = u32;
pub(crate) const SUCCESS: Code = 0;

macro_rules! codes {
    ($($name:ident = $code:literal, $cuda:literal, $hip:literal, $text:literal;)*) => {
        $(#[allow(dead_code, reason = "some codes come only from settings")] pub(crate) const $name: Code = $code;)*

        /// The name and the description of a code.
        pub(crate) fn describe(vendor: Vendor, code: Code) -> Option<(&'static CStr, &'static CStr)> {
            let (cuda, hip, text) = match code {
                SUCCESS => (c"CUDA_SUCCESS", c"hipSuccess", c"no error"),
                $($name => ($cuda, $hip, $text),)*
                _ => return None,
            };
            Some((if vendor == Vendor::Cuda { cuda } else { hip }, text))
        }
    };
}

codes! {
    INVALID_VALUE = 1, c"CUDA_ERROR_INVALID_VALUE", c"hipErrorInvalidValue", c"invalid argument";
    OUT_OF_MEMORY = 2, c"CUDA_ERROR_OUT_OF_MEMORY", c"hipErrorOutOfMemory", c"out of memory";
    NOT_INITIALIZED = 3, c"CUDA_ERROR_NOT_INITIALIZED", c"hipErrorNotInitialized", c"initialization error";
    DEINITIALIZED = 4, c"CUDA_ERROR_DEINITIALIZED", c"hipErrorDeinitialized", c"driver shutting down";
    NO_DEVICE = 100, c"CUDA_ERROR_NO_DEVICE", c"hipErrorNoDevice", c"no capable device is detected";
    INVALID_DEVICE = 101, c"CUDA_ERROR_INVALID_DEVICE", c"hipErrorInvalidDevice", c"invalid device ordinal";
    INVALID_IMAGE = 200, c"CUDA_ERROR_INVALID_IMAGE", c"hipErrorInvalidImage", c"device kernel image is invalid";
    INVALID_CONTEXT = 201, c"CUDA_ERROR_INVALID_CONTEXT", c"hipErrorInvalidContext", c"invalid device context";
    NO_BINARY = 209, c"CUDA_ERROR_NO_BINARY_FOR_GPU", c"hipErrorNoBinaryForGpu", c"no kernel image is available";
    UNSUPPORTED_LIMIT = 215, c"CUDA_ERROR_UNSUPPORTED_LIMIT", c"hipErrorUnsupportedLimit", c"limit is not supported";
    NO_PEER = 217, c"CUDA_ERROR_PEER_ACCESS_UNSUPPORTED", c"hipErrorPeerAccessUnsupported", c"no peer access";
    INVALID_PTX = 218, c"CUDA_ERROR_INVALID_PTX", c"hipErrorInvalidKernelFile", c"a JIT compilation failed";
    NEWER_PTX = 222, c"CUDA_ERROR_UNSUPPORTED_PTX_VERSION", c"hipErrorUnknown", c"the PTX is too new";
    INVALID_HANDLE = 400, c"CUDA_ERROR_INVALID_HANDLE", c"hipErrorInvalidHandle", c"invalid resource handle";
    NOT_FOUND = 500, c"CUDA_ERROR_NOT_FOUND", c"hipErrorNotFound", c"named symbol not found";
    NOT_READY = 600, c"CUDA_ERROR_NOT_READY", c"hipErrorNotReady", c"device not ready";
    ILLEGAL_ADDRESS = 700, c"CUDA_ERROR_ILLEGAL_ADDRESS", c"hipErrorIllegalAddress", c"an illegal memory access";
    OUT_OF_RESOURCES = 701, c"CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES", c"hipErrorLaunchOutOfResources", c"too many resources";
    PEER_ENABLED = 704, c"CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED", c"hipErrorPeerAccessAlreadyEnabled", c"already on";
    CONTEXT_DESTROYED = 709, c"CUDA_ERROR_CONTEXT_IS_DESTROYED", c"hipErrorContextIsDestroyed", c"context is destroyed";
    ASSERT = 710, c"CUDA_ERROR_ASSERT", c"hipErrorAssert", c"device-side assert triggered";
    REGISTERED = 712, c"CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED", c"hipErrorHostMemoryAlreadyRegistered", c"mapped";
    NOT_REGISTERED = 713, c"CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED", c"hipErrorHostMemoryNotRegistered", c"not mapped";
    ILLEGAL_INSTRUCTION = 715, c"CUDA_ERROR_ILLEGAL_INSTRUCTION", c"hipErrorUnknown", c"an illegal instruction";
    MISALIGNED_ADDRESS = 716, c"CUDA_ERROR_MISALIGNED_ADDRESS", c"hipErrorUnknown", c"misaligned address";
    INVALID_PC = 718, c"CUDA_ERROR_INVALID_PC", c"hipErrorUnknown", c"invalid program counter";
    LAUNCH_FAILED = 719, c"CUDA_ERROR_LAUNCH_FAILED", c"hipErrorLaunchFailure", c"unspecified launch failure";
    NOT_PERMITTED = 800, c"CUDA_ERROR_NOT_PERMITTED", c"hipErrorUnknown", c"operation not permitted";
    NOT_SUPPORTED = 801, c"CUDA_ERROR_NOT_SUPPORTED", c"hipErrorNotSupported", c"operation not supported";
    DRIVER_MISMATCH = 803, c"CUDA_ERROR_SYSTEM_DRIVER_MISMATCH", c"hipErrorUnknown", c"unsupported display driver";
    UNKNOWN = 999, c"CUDA_ERROR_UNKNOWN", c"hipErrorUnknown", c"unknown error";
}

#[derive(Debug)]
pub(crate) enum Failure {
    /// An answer that a correct caller can get.
    Answer(Code),
    /// The caller broke a rule. A real driver would return this code, or do something undefined.
    Broken(Code, String),
}

pub(crate) type Result<T = ()> = std::result::Result<T, Failure>;

impl From<Code> for Failure {
    fn from(code: Code) -> Self {
        Self::Answer(code)
    }
}

/// The failure for a broken rule.
macro_rules! broken {
    ($code:ident, $($message:tt)*) => {
        $crate::status::Failure::Broken($crate::status::$code, format!($($message)*))
    };
}

/// Returns from the function unless a rule holds.
macro_rules! require {
    ($condition:expr, $($failure:tt)*) => {
        if !$condition {
            return Err($crate::status::broken!($($failure)*));
        }
    };
}

pub(crate) use {broken, require};

/// The status of a process that the double ends.
const BROKEN_RULE: i32 = 86;

/// It allocates nothing, so a signal handler can call it.
pub(crate) fn say(message: &str) {
    for part in ["driver double: ", message, "\n"] {
        // SAFETY: the pointer and length are those of a string.
        unsafe { libc::write(libc::STDERR_FILENO, part.as_ptr().cast(), part.len()) };
    }
}

/// Ends the process at once. A signal handler can call it.
pub(crate) fn die(message: &str) -> ! {
    say(message);
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(BROKEN_RULE) }
}

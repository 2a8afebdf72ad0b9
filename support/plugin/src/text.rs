//! The strings that the runtime passes.

use std::ffi::{CStr, c_char};
use std::{fmt, ptr};

/// A C string that lasts as long as the process, or none, which is displayed as nothing.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(*const c_char);

// SAFETY: it points at constant data.
unsafe impl Send for Text {}
// SAFETY: as above.
unsafe impl Sync for Text {}

impl Text {
    /// No string.
    pub const NONE: Self = Self(ptr::null());

    /// Wraps `text`.
    #[inline]
    pub const fn new(text: &'static CStr) -> Self {
        Self(text.as_ptr())
    }

    /// Null for none. The same address always has the same string, so it is a cheap key.
    #[inline]
    pub const fn as_ptr(self) -> *const c_char {
        self.0
    }

    /// The string, if there is one.
    #[inline]
    pub fn as_c_str(self) -> Option<&'static CStr> {
        // SAFETY: unless it is null, it came from a static C string.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) })
    }

    /// The string, if there is one. All of the runtime's are UTF-8.
    #[inline]
    pub fn as_str(self) -> Option<&'static str> {
        self.as_c_str()?.to_str().ok()
    }
}

impl From<Option<&'static CStr>> for Text {
    #[inline]
    fn from(text: Option<&'static CStr>) -> Self {
        text.map_or(Self::NONE, Self::new)
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Self) -> bool {
        self.as_c_str() == other.as_c_str()
    }
}

impl Eq for Text {}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.as_c_str().unwrap_or_default().to_string_lossy())
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_c_str().fmt(f)
    }
}

//! The strings that a runtime passes to its tools.

use std::ffi::c_char;
use std::ptr;

/// A runtime's C string, or null. Caches use its address as the key, so it must last and not change.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub(crate) struct Text(*const c_char);

// SAFETY: it points at constant data.
unsafe impl Send for Text {}

impl From<offload_plugin::Text> for Text {
    #[inline]
    fn from(text: offload_plugin::Text) -> Self {
        Self(text.as_ptr())
    }
}

impl Text {
    pub(crate) const NONE: Self = Self(ptr::null());

    #[inline]
    pub(crate) fn address(self) -> usize {
        self.0.addr()
    }

    pub(crate) fn read(self) -> String {
        // SAFETY: only a runtime makes one that is not null, and it passes a C string.
        unsafe { frontend::abi::string(self.0) }.unwrap_or_default().to_string_lossy().into_owned()
    }
}

//! The routines of `offload-label.h` and `offload-label.inc`.

use frontend::plugin::host::{self, Language};
use std::ffi::c_char;
use std::sync::OnceLock;

frontend::entry_points! {
    version "VERS1.0";

    fn offload_set_label(start: usize, bytes: usize, text: *const c_char, length: usize) {
        // SAFETY: the header asks for that.
        unsafe { set(start, bytes, text, length) }
    }

    fn offload_label_(start: usize, bytes: &usize, text: *const c_char, length: usize) {
        // SAFETY: Fortran passes a string's length after the other arguments.
        unsafe { set(start, *bytes, text, length) }
    }

    fn offload_label_address_(start: &usize, bytes: &usize, text: *const c_char, length: usize) {
        // SAFETY: as above.
        unsafe { set(*start, *bytes, text, length) }
    }
}

/// # Safety
/// `text` must be null, or have `length` bytes.
unsafe fn set(start: usize, bytes: usize, text: *const c_char, length: usize) {
    if start == 0 || !could_be_heard() {
        return;
    }
    let Some(end) = start.checked_add(bytes) else {
        return frontend::line(format_args!(
            "warning: offload_label does nothing, since {bytes} bytes at {start:#x} pass the end of memory; is the size negative?"
        ));
    };
    // SAFETY: the caller vouches for it.
    let text = String::from_utf8_lossy(unsafe { frontend::abi::slice(text.cast::<u8>(), length) });
    // Fortran pads a string with blanks, and tools print a name as it is.
    let text = text.split('\0').next().unwrap_or_default().trim_end().replace(char::is_control, " ");
    frontend::labels::set(start..end, &text);
}

/// Whether there is a tool, or will be one when a device is first used.
fn could_be_heard() -> bool {
    static IS_TOOL_KNOWN: OnceLock<bool> = OnceLock::new();
    let find_tool = || {
        let _postponed = frontend::cancel::postpone();
        let has_built_in_plugin = || {
            host::start(Language::Ol);
            Language::ALL.iter().copied().any(host::is_heard)
        };
        libomptarget::could_have_tool() || libacctarget::could_have_tool() || has_built_in_plugin()
    };
    *frontend::sync::race_to_fill(&IS_TOOL_KNOWN, find_tool, |_| {}) || libacctarget::has_callbacks()
}

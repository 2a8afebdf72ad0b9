//! `ompx_get_source_info`, which `include/ompx-source-info.h` declares and documents.

use super::audience::Audience;
use frontend::intern;
use std::ffi::{c_char, c_int};
use std::ptr;

#[repr(C)]
pub(super) struct SourceInfo {
    variable: *const c_char,
    declared_at: *const c_char,
    kernel: *const c_char,
    file: *const c_char,
    function: *const c_char,
    line: u32,
    column: u32,
}

/// `size` is that of the tool's structure, so that either side can be the newer one.
pub(super) unsafe extern "C" fn get(out: *mut SourceInfo, size: usize) -> c_int {
    let text = |text: Option<&str>| text.map_or(ptr::null(), |text| intern(text).as_ptr());
    let describe = |audience: &Audience| {
        let (position, subject) = (audience.request.site.location.position(), audience.subject());
        let (position, variable) = (position.as_ref(), subject.label.variable());
        SourceInfo {
            variable: text(variable.as_ref().map(|variable| &*variable.name)),
            declared_at: text(variable.as_ref().and_then(|variable| variable.declared_at.as_deref())),
            kernel: text(subject.kernel),
            file: text(position.map(|position| &*position.file)),
            function: text(position.map(|position| &*position.function)),
            line: position.map_or(0, |position| position.line),
            column: position.map_or(0, |position| position.column),
        }
    };
    let Some(info) = Audience::with_current(describe).filter(|_| !out.is_null()) else { return 0 };
    // SAFETY: the tool vouches for `size` bytes at `out`.
    unsafe {
        out.cast::<u8>().write_bytes(0, size);
        ptr::copy_nonoverlapping((&raw const info).cast::<u8>(), out.cast(), size.min(size_of::<SourceInfo>()));
    }
    1
}

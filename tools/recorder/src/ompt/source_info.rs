//! The extensions of `ompx-source-info.h`.

use super::abi::{Lookup, entry_point};
use crate::geometry;
use crate::text::Text;
use std::ffi::c_int;
use std::sync::OnceLock;

/// `ompx_source_info_t`.
#[repr(C)]
pub(super) struct SourceInfo {
    pub(super) variable: Text,
    pub(super) declared_at: Text,
    pub(super) kernel: Text,
    pub(super) file: Text,
    pub(super) function: Text,
    pub(super) line: u32,
    column: u32,
}

static GET: OnceLock<extern "C" fn(&mut SourceInfo, usize) -> c_int> = OnceLock::new();
static GET_GEOMETRY: OnceLock<geometry::Get> = OnceLock::new();

/// Whether the runtime has the extension.
pub(super) fn connect(lookup: Lookup) -> bool {
    // SAFETY: that is the type that its header gives it.
    let Some(get) = (unsafe { entry_point(lookup, c"ompx_get_source_info") }) else { return false };
    _ = GET.set(get);
    // SAFETY: as above.
    if let Some(get) = unsafe { entry_point(lookup, c"ompx_get_launch_geometry") } {
        _ = GET_GEOMETRY.set(get);
    }
    true
}

/// On a runtime without the extension, every field is null or 0.
#[inline]
pub(super) fn current() -> SourceInfo {
    let [variable, declared_at, kernel, file, function] = [Text::NONE; _];
    let mut info = SourceInfo { variable, declared_at, kernel, file, function, line: 0, column: 0 };
    if let Some(get) = GET.get() {
        get(&mut info, size_of::<SourceInfo>());
    }
    info
}

/// To be called just after a kernel's begin is recorded. OMPT itself says only what was requested.
#[inline]
pub(super) fn record_geometry() {
    if let Some(&get) = GET_GEOMETRY.get() {
        geometry::record_from(get);
    }
}

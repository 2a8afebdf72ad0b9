//! The `ompx_get_source_info` extension.

use super::Lookup;
use crate::local::Text;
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

/// Whether the runtime has the extension.
pub(super) fn connect(lookup: Lookup) -> bool {
    // SAFETY: that is the type that its header gives it.
    unsafe { super::entry_point(lookup, c"ompx_get_source_info") }.inspect(|&get| _ = GET.set(get)).is_some()
}

/// All is unknown on a runtime without it.
#[inline(always)]
pub(super) fn current() -> SourceInfo {
    let [variable, declared_at, kernel, file, function] = [Text::NONE; _];
    let mut info = SourceInfo { variable, declared_at, kernel, file, function, line: 0, column: 0 };
    GET.get().inspect(|get| _ = get(&mut info, size_of::<SourceInfo>()));
    info
}

//! `ompx_get_source_info`, which `include/ompx-source-info.h` declares and documents.

use super::audience::{Audience, Subject};
use crate::registry;
use crate::source::Position;
use frontend::intern;
use liboffload::Variable;
use rustc_hash::FxHashMap;
use std::cell::RefCell;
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

type Text = *const c_char;

/// What this thread has decoded, since a tool asks at every event and decoding takes longer than most operations.
#[derive(Default)]
struct Decoded {
    /// The registry's. A new library may have its strings where an unloaded one had others.
    generation: u64,
    places: FxHashMap<usize, (Text, Text, u32, u32)>,
    variables: FxHashMap<usize, (Text, Text)>,
    kernels: FxHashMap<Box<str>, Text>,
}

thread_local!(static DECODED: RefCell<Decoded> = RefCell::default());

fn text(text: Option<&str>) -> Text {
    text.map_or(ptr::null(), |text| intern(text).as_ptr())
}

impl Decoded {
    #[inline]
    fn describe(&mut self, audience: &Audience) -> SourceInfo {
        if self.generation != registry::generation() {
            *self = Self { generation: registry::generation(), ..Self::default() };
        }
        let (location, Subject { label, kernel }) = (audience.request.site.location, audience.subject());
        let (file, function, line, column) = *self.places.entry(location.address()).or_insert_with(|| {
            let place = |at: Position| (text(Some(&at.file)), text(Some(&at.function)), at.line, at.column);
            location.position().map_or((ptr::null(), ptr::null(), 0, 0), place)
        });
        let (variable, declared_at) = *self.variables.entry(label.word()).or_insert_with(|| {
            let names = |variable: Variable| (text(Some(&variable.name)), text(variable.declared_at.as_deref()));
            label.variable().map_or((ptr::null(), ptr::null()), names)
        });
        let kernel = kernel.map_or(ptr::null(), |name| match self.kernels.get(name) {
            Some(&known) => known,
            None => *self.kernels.entry(name.into()).or_insert(text(Some(name))),
        });
        SourceInfo { variable, declared_at, kernel, file, function, line, column }
    }
}

/// `size` is that of the tool's structure, so that either side can be the newer one.
pub(super) unsafe extern "C" fn get(out: *mut SourceInfo, size: usize) -> c_int {
    let describe = |audience: &Audience| {
        let remembered = DECODED.try_with(|decoded| decoded.borrow_mut().describe(audience));
        remembered.unwrap_or_else(|_| Decoded::default().describe(audience))
    };
    let Some(info) = Audience::with_current(describe).filter(|_| !out.is_null()) else { return 0 };
    // SAFETY: the tool vouches for `size` bytes at `out`.
    unsafe {
        if size == size_of::<SourceInfo>() {
            out.write(info);
            return 1;
        }
        out.cast::<u8>().write_bytes(0, size);
        ptr::copy_nonoverlapping((&raw const info).cast::<u8>(), out.cast(), size.min(size_of::<SourceInfo>()));
    }
    1
}

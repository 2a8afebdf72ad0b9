//! `ompx_get_source_info`, which `include/ompx-source-info.h` declares and documents.

use super::call_tools::Current;
use crate::registry::LIBRARIES;
use crate::site::{EncodedPosition, Position, Site};
use frontend::intern;
use host_process::cache::{CacheKey, DirectMapped};
use liboffload::{Label, Operation, Variable};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::ffi::{c_char, c_int};
use std::ptr;

#[derive(Clone, Copy)]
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

impl SourceInfo {
    const UNKNOWN: Self = Self {
        variable: ptr::null(),
        declared_at: ptr::null(),
        kernel: ptr::null(),
        file: ptr::null(),
        function: ptr::null(),
        line: 0,
        column: 0,
    };
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Question {
    location: usize,
    label: usize,
}

impl Question {
    #[inline(always)]
    fn of(current: &Current<'_>) -> Self {
        let position = current.call.invocation.site.position;
        Self { location: position.map_or(0, |position| ptr::from_ref(position).addr()), label: label(current).word() }
    }
}

impl CacheKey for Question {
    /// Both are addresses of things that lie side by side, and take more than 16 bytes each.
    #[inline(always)]
    fn slot(self) -> usize {
        self.location.wrapping_add(self.label) / 16
    }
}

/// What this thread has decoded, since a tool asks at every event and decoding takes longer than most operations.
struct Decoded {
    /// The registry's. A new library may have its strings where an unloaded one had others.
    generation: u64,
    /// Each is kept whole, since copying one that was just put together stalls the processor.
    answers: FxHashMap<Question, SourceInfo>,
    /// Takes half as long as `answers`. Boxed, since every thread of the program pays for a thread-local's size.
    recent: Box<DirectMapped<Question, SourceInfo, 128>>,
    kernels: FxHashMap<Box<str>, Text>,
}

impl Default for Decoded {
    fn default() -> Self {
        let never_asked = Question { location: usize::MAX, label: usize::MAX };
        Self {
            generation: LIBRARIES.generation(),
            answers: FxHashMap::default(),
            recent: Box::new(DirectMapped::filled_with(never_asked, SourceInfo::UNKNOWN)),
            kernels: FxHashMap::default(),
        }
    }
}

thread_local!(static DECODED: RefCell<Decoded> = RefCell::default());

#[inline]
fn label(current: &Current<'_>) -> Label {
    match current.operation {
        Some(Operation::Allocate { label, .. } | Operation::Release { label, .. } | Operation::Copy { label, .. }) => {
            *label
        }
        _ => Label::NONE,
    }
}

#[inline]
fn kernel<'a>(current: &Current<'a>) -> Option<&'a str> {
    match current.operation {
        Some(Operation::Launch { kernel, .. }) => Some(kernel),
        _ => None,
    }
}

fn text(text: Option<&str>) -> Text {
    text.map_or(ptr::null(), |text| intern(text).as_ptr())
}

/// All but the kernel.
fn decode(site: Site, label: Label) -> SourceInfo {
    let place = |at: Position| (text(Some(&at.file)), text(Some(&at.function)), at.line, at.column);
    let (file, function, line, column) =
        site.position.and_then(EncodedPosition::decode).map_or((ptr::null(), ptr::null(), 0, 0), place);
    let names = |variable: Variable| (text(Some(&variable.name)), text(variable.declared_at.as_deref()));
    let (variable, declared_at) = label.variable().map_or((ptr::null(), ptr::null()), names);
    SourceInfo { variable, declared_at, kernel: ptr::null(), file, function, line, column }
}

impl Decoded {
    /// The answer for anything but a kernel, if it was given lately.
    #[inline(always)]
    fn known(&self, current: &Current<'_>) -> Option<SourceInfo> {
        if self.generation != LIBRARIES.generation() || kernel(current).is_some() {
            return None;
        }
        self.recent.get(Question::of(current))
    }

    fn describe(&mut self, current: &Current<'_>) -> SourceInfo {
        if self.generation != LIBRARIES.generation() {
            *self = Self::default();
        }
        let kernel = kernel(current).map_or(ptr::null(), |name| match self.kernels.get(name) {
            Some(&known) => known,
            None => *self.kernels.entry(name.into()).or_insert(text(Some(name))),
        });
        let question = Question::of(current);
        let answer =
            *self.answers.entry(question).or_insert_with(|| decode(current.call.invocation.site, label(current)));
        self.recent.insert(question, answer);
        SourceInfo { kernel, ..answer }
    }
}

/// `size` is that of the tool's structure, so that either side can be the newer one.
pub(super) unsafe extern "C" fn get(out: *mut SourceInfo, size: usize) -> c_int {
    let repeat = |current: &Current<'_>| {
        // SAFETY: the tool vouches for `size` bytes at `out`, and that is the whole structure.
        DECODED.try_with(|decoded| decoded.borrow().known(current).map(|known| unsafe { out.write(known) })).ok()?
    };
    if size == size_of::<SourceInfo>() && !out.is_null() && Current::with(repeat).flatten().is_some() {
        return 1;
    }
    // SAFETY: the tool vouches for `size` bytes at `out`.
    unsafe { get_anew(out, size) }
}

#[inline(never)]
unsafe fn get_anew(out: *mut SourceInfo, size: usize) -> c_int {
    let describe = |current: &Current<'_>| {
        let remembered = DECODED.try_with(|decoded| decoded.borrow_mut().describe(current));
        remembered.unwrap_or_else(|_| Decoded::default().describe(current))
    };
    let Some(info) = Current::with(describe).filter(|_| !out.is_null()) else { return 0 };
    // SAFETY: the tool vouches for `size` bytes at `out`.
    unsafe {
        out.cast::<u8>().write_bytes(0, size);
        ptr::copy_nonoverlapping((&raw const info).cast::<u8>(), out.cast(), size.min(size_of::<SourceInfo>()));
    }
    1
}

//! `ompx_get_source_info`, which `include/ompx-source-info.h` declares and documents.

use super::audience::Audience;
use crate::registry::LIBRARIES;
use crate::source::{Location, Position};
use frontend::intern;
use host_process::cache::{CacheKey, DirectMapped};
use liboffload::{Label, Variable};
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
    fn of(audience: &Audience) -> Self {
        Self { location: audience.request.site.location.address(), label: audience.subject().label.word() }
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

fn text(text: Option<&str>) -> Text {
    text.map_or(ptr::null(), |text| intern(text).as_ptr())
}

/// All but the kernel.
fn decode(location: Location, label: Label) -> SourceInfo {
    let place = |at: Position| (text(Some(&at.file)), text(Some(&at.function)), at.line, at.column);
    let (file, function, line, column) = location.position().map_or((ptr::null(), ptr::null(), 0, 0), place);
    let names = |variable: Variable| (text(Some(&variable.name)), text(variable.declared_at.as_deref()));
    let (variable, declared_at) = label.variable().map_or((ptr::null(), ptr::null()), names);
    SourceInfo { variable, declared_at, kernel: ptr::null(), file, function, line, column }
}

impl Decoded {
    /// The answer for anything but a kernel, if it was given lately.
    #[inline(always)]
    fn known(&self, audience: &Audience) -> Option<SourceInfo> {
        if self.generation != LIBRARIES.generation() || audience.subject().kernel.is_some() {
            return None;
        }
        self.recent.get(Question::of(audience))
    }

    fn describe(&mut self, audience: &Audience) -> SourceInfo {
        if self.generation != LIBRARIES.generation() {
            *self = Self::default();
        }
        let (location, subject) = (audience.request.site.location, audience.subject());
        let kernel = subject.kernel.map_or(ptr::null(), |name| match self.kernels.get(name) {
            Some(&known) => known,
            None => *self.kernels.entry(name.into()).or_insert(text(Some(name))),
        });
        let question = Question::of(audience);
        let answer = *self.answers.entry(question).or_insert_with(|| decode(location, subject.label));
        self.recent.insert(question, answer);
        SourceInfo { kernel, ..answer }
    }
}

/// `size` is that of the tool's structure, so that either side can be the newer one.
pub(super) unsafe extern "C" fn get(out: *mut SourceInfo, size: usize) -> c_int {
    let repeat = |audience: &Audience| {
        // SAFETY: the tool vouches for `size` bytes at `out`, and that is the whole structure.
        DECODED.try_with(|decoded| decoded.borrow().known(audience).map(|known| unsafe { out.write(known) })).ok()?
    };
    if size == size_of::<SourceInfo>() && !out.is_null() && Audience::with_current(repeat).flatten().is_some() {
        return 1;
    }
    // SAFETY: the tool vouches for `size` bytes at `out`.
    unsafe { get_anew(out, size) }
}

#[inline(never)]
unsafe fn get_anew(out: *mut SourceInfo, size: usize) -> c_int {
    let describe = |audience: &Audience| {
        let remembered = DECODED.try_with(|decoded| decoded.borrow_mut().describe(audience));
        remembered.unwrap_or_else(|_| Decoded::default().describe(audience))
    };
    let Some(info) = Audience::with_current(describe).filter(|_| !out.is_null()) else { return 0 };
    // SAFETY: the tool vouches for `size` bytes at `out`.
    unsafe {
        out.cast::<u8>().write_bytes(0, size);
        ptr::copy_nonoverlapping((&raw const info).cast::<u8>(), out.cast(), size.min(size_of::<SourceInfo>()));
    }
    1
}

//! `ompx_get_source_info`, which `include/ompx-source-info.h` declares and documents.

use super::call_tools::Current;
use crate::library::LIBRARIES;
use crate::site::Site;
use host_process::cache::{CacheKey, DirectMapped};
use liboffload::{Label, Operation};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::ffi::{c_char, c_int};
use std::ptr;

/// `ompx_source_info_t`.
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

    /// All but the kernel.
    fn decode(site: Site, label: Label) -> Self {
        let mut info = Self::UNKNOWN;
        if let Some(position) = site.decode() {
            (info.file, info.function) = (intern(&position.file), intern(&position.function));
            (info.line, info.column) = (position.line, position.column);
        }
        if let Some(variable) = label.variable() {
            info.variable = intern(&variable.name);
            info.declared_at = variable.declared_at.as_deref().map_or(ptr::null(), intern);
        }
        info
    }
}

fn intern(text: &str) -> *const c_char {
    frontend::intern(text).as_ptr()
}

/// The addresses of a call, its encoded position and an encoded name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    call: usize,
    position: usize,
    label: usize,
}

impl CacheKey for Key {
    /// Calls are more than 16 bytes apart, and so are names.
    #[inline]
    fn slot(self) -> usize {
        self.call.wrapping_add(self.label) / 16
    }
}

/// What this thread has decoded. A tool asks at every event, and decoding takes longer than most operations.
struct Cache {
    /// The registry's. A new library may have its strings where an unloaded one had others.
    generation: u64,
    /// In front of `all`, which takes twice as long to search.
    recent: Box<DirectMapped<Key, SourceInfo, 128>>,
    all: FxHashMap<Key, SourceInfo>,
    kernels: FxHashMap<Box<str>, *const c_char>,
}

thread_local!(static CACHE: RefCell<Cache> = RefCell::new(Cache::new()));

impl Cache {
    #[cold]
    fn new() -> Self {
        let never_used = Key { call: usize::MAX, position: usize::MAX, label: usize::MAX };
        Self {
            generation: LIBRARIES.generation(),
            recent: Box::new(DirectMapped::filled_with(never_used, SourceInfo::UNKNOWN)),
            all: FxHashMap::default(),
            kernels: FxHashMap::default(),
        }
    }

    #[inline(always)]
    fn describe(&mut self, current: &Current<'_>, out: &mut SourceInfo) {
        if self.generation != LIBRARIES.generation() {
            *self = Self::new();
        }
        let site = &current.call.invocation.site;
        let label = match current.operation {
            Some(
                Operation::Allocate { label, .. } | Operation::Release { label, .. } | Operation::Copy { label, .. },
            ) => label,
            _ => &Label::NONE,
        };
        let position = site.position.map_or(0, |position| ptr::from_ref(position).addr());
        let key = Key { call: site.return_address, position, label: label.word() };
        *out = self.recent.get(key).unwrap_or_else(|| self.look_up(key, *site, *label));
        if let Some(Operation::Launch { kernel, .. }) = current.operation {
            out.kernel = self.kernel(kernel);
        } else if let Some(text) = current.operation.and_then(frontend::labels::of) {
            (out.variable, out.declared_at) = (text.as_ptr(), ptr::null());
        }
    }

    #[inline(never)]
    fn look_up(&mut self, key: Key, site: Site, label: Label) -> SourceInfo {
        let info = *self.all.entry(key).or_insert_with(|| SourceInfo::decode(site, label));
        self.recent.insert(key, info);
        info
    }

    #[inline(never)]
    fn kernel(&mut self, name: &str) -> *const c_char {
        match self.kernels.get(name) {
            Some(&known) => known,
            None => *self.kernels.entry(name.into()).or_insert(intern(name)),
        }
    }
}

/// `size` is that of the tool's structure, so that either side can be the newer one.
pub(super) unsafe extern "C" fn get(out: *mut SourceInfo, size: usize) -> c_int {
    let mut info = SourceInfo::UNKNOWN;
    let describe = |current: &Current<'_>| {
        // A thread that is ending may have dropped its cache.
        if CACHE.try_with(|cache| cache.borrow_mut().describe(current, &mut info)).is_err() {
            Cache::new().describe(current, &mut info);
        }
    };
    if out.is_null() || Current::with(describe).is_none() {
        return 0;
    }
    // SAFETY: the tool vouches for `size` bytes at `out`.
    unsafe {
        if size == size_of::<SourceInfo>() {
            out.write(info);
        } else {
            out.cast::<u8>().write_bytes(0, size);
            ptr::copy_nonoverlapping((&raw const info).cast::<u8>(), out.cast(), size.min(size_of::<SourceInfo>()));
        }
    }
    1
}

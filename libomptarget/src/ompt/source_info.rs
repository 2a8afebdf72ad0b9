//! `ompx_get_source_info`, which `include/ompx-source-info.h` declares and documents.

use super::call_tools::Current;
use crate::library::LIBRARIES;
use crate::site::{Position, Site};
use frontend::labels;
use frontend::plugin::host;
use liboffload::{Label, Operation};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::ffi::{c_char, c_int};
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};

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

/// The part of it that a construct's place gives.
#[derive(Clone, Copy)]
struct Place {
    file: *const c_char,
    function: *const c_char,
    line: u32,
    column: u32,
}

impl Place {
    const UNKNOWN: Self = Self { file: ptr::null(), function: ptr::null(), line: 0, column: 0 };

    fn decode(site: Site) -> Self {
        site.decode().map_or(Self::UNKNOWN, |Position { file, function, line, column }| Self {
            file: intern(&file),
            function: intern(&function),
            line,
            column,
        })
    }
}

/// One call's place, once a tool has asked for it. Only the call's own thread uses it.
#[derive(Default)]
pub(super) struct CallPlace {
    is_known: AtomicBool,
    file: AtomicPtr<c_char>,
    function: AtomicPtr<c_char>,
    line: AtomicU32,
    column: AtomicU32,
}

impl CallPlace {
    #[inline]
    fn get(&self, site: &Site) -> Place {
        if !self.is_known.load(Relaxed) {
            self.fill(site);
        }
        let (file, function) = (self.file.load(Relaxed), self.function.load(Relaxed));
        Place { file, function, line: self.line.load(Relaxed), column: self.column.load(Relaxed) }
    }

    #[inline(never)]
    fn fill(&self, site: &Site) {
        // A thread that is ending may have dropped its cache.
        let place = CACHE.try_with(|cache| cache.borrow_mut().place(site)).unwrap_or_else(|_| Place::decode(*site));
        self.file.store(place.file.cast_mut(), Relaxed);
        self.function.store(place.function.cast_mut(), Relaxed);
        self.line.store(place.line, Relaxed);
        self.column.store(place.column, Relaxed);
        self.is_known.store(true, Relaxed);
    }
}

fn intern(text: &str) -> *const c_char {
    frontend::intern(text).as_ptr()
}

/// The addresses of a call and its encoded position.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    call: usize,
    position: usize,
}

/// What this thread has decoded, which takes longer than most constructs.
#[derive(Default)]
struct Cache {
    /// The registry's. A new library may have its strings where an unloaded one had others.
    generation: u64,
    places: FxHashMap<Key, Place>,
    kernels: FxHashMap<Box<str>, *const c_char>,
}

thread_local!(static CACHE: RefCell<Cache> = RefCell::default());

impl Cache {
    fn place(&mut self, site: &Site) -> Place {
        if std::mem::replace(&mut self.generation, LIBRARIES.generation()) != self.generation {
            self.places.clear();
        }
        let position = site.position.map_or(0, |position| ptr::from_ref(position).addr());
        *self.places.entry(Key { call: site.return_address, position }).or_insert_with(|| Place::decode(*site))
    }

    fn kernel(&mut self, name: &str) -> *const c_char {
        match self.kernels.get(name) {
            Some(&known) => known,
            None => *self.kernels.entry(name.into()).or_insert(intern(name)),
        }
    }
}

#[inline(never)]
fn kernel_name(name: &str) -> *const c_char {
    CACHE.try_with(|cache| cache.borrow_mut().kernel(name)).unwrap_or_else(|_| intern(name))
}

#[inline(always)]
fn describe(current: &Current<'_>) -> SourceInfo {
    let (mut variable, mut declared_at, mut kernel) = (ptr::null(), ptr::null(), ptr::null());
    let names = |label: &Label| host::variable(*label).map(host::Text::as_ptr);
    match current.operation {
        None => {}
        // Apart from the other kinds, so that its label is not found through a table.
        Some(Operation::Copy { label, .. }) if !labels::are_in_use() => [variable, declared_at] = names(label),
        Some(Operation::Launch { kernel: name, .. }) => kernel = kernel_name(name),
        Some(operation) => {
            if let Some(text) = labels::of(operation) {
                variable = text.as_ptr();
            } else if let Operation::Allocate { label, .. }
            | Operation::Release { label, .. }
            | Operation::Copy { label, .. } = operation
            {
                [variable, declared_at] = names(label);
            }
        }
    }
    let Place { file, function, line, column } = current.call.place.get(&current.call.invocation.site);
    SourceInfo { variable, declared_at, kernel, file, function, line, column }
}

/// `size` is that of the tool's structure, so that either side can be the newer one.
pub(super) unsafe extern "C" fn get(out: *mut SourceInfo, size: usize) -> c_int {
    if size != size_of::<SourceInfo>() && !out.is_null() {
        // SAFETY: the tool vouches for `size` bytes at `out`.
        return unsafe { get_resized(out.cast(), size) };
    }
    // SAFETY: as above.
    (!out.is_null() && Current::with(|current| unsafe { out.write(describe(current)) }).is_some()).into()
}

#[cold]
unsafe fn get_resized(out: *mut u8, size: usize) -> c_int {
    let Some(info) = Current::with(describe) else { return 0 };
    // SAFETY: the caller vouches for `size` bytes at `out`.
    unsafe {
        out.write_bytes(0, size);
        ptr::copy_nonoverlapping((&raw const info).cast(), out, size.min(size_of::<SourceInfo>()));
    }
    1
}

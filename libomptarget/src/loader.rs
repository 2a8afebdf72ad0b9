//! What the dynamic loader knows: symbols, loaded objects, and the slots through which they call each other.

use libc::{Elf64_Phdr, Elf64_Sym};
use liboffload::HostRange;
use std::ffi::{CStr, CString, OsStr, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicUsize, Ordering};

const PAGE: usize = 4096;

/// Somewhere to look symbols up. A library that was opened is never closed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Scope(*mut c_void);

impl Scope {
    pub(crate) const GLOBAL: Self = Self(libc::RTLD_DEFAULT);
    /// What comes after this library in the search order.
    pub(crate) const NEXT: Self = Self(libc::RTLD_NEXT);

    /// Fails with the loader's reason.
    ///
    /// # Safety
    /// The library's constructors must be sound to run.
    pub(crate) unsafe fn open(path: &CStr) -> Result<Self, String> {
        // SAFETY: the caller vouches for the library; after a failure, `dlerror` gives a C string.
        unsafe {
            let handle = NonNull::new(libc::dlopen(path.as_ptr(), libc::RTLD_LAZY));
            handle
                .map(|handle| Self(handle.as_ptr()))
                .ok_or_else(|| CStr::from_ptr(libc::dlerror()).to_string_lossy().into())
        }
    }

    pub(crate) fn loaded(path: &CStr) -> Option<Self> {
        // SAFETY: with `RTLD_NOLOAD`, no code runs.
        let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        (!handle.is_null()).then_some(Self(handle))
    }

    #[inline(never)]
    pub(crate) fn address(self, name: &CStr) -> Option<usize> {
        // SAFETY: the handle is live. The call is no tail call, so `NEXT` counts from this library.
        let address = std::hint::black_box(unsafe { libc::dlsym(self.0, name.as_ptr()) });
        (!address.is_null()).then(|| address.expose_provenance())
    }

    /// # Safety
    /// `F` must be the pointer type of the function called `name`.
    pub(crate) unsafe fn function<F: Copy>(self, name: &CStr) -> Option<F> {
        // SAFETY: the caller vouches for the type.
        unsafe { function_at(self.address(name)?) }
    }
}

/// # Safety
/// `address` must be 0 or that of a function whose pointer type is `F`.
#[inline]
pub(crate) unsafe fn function_at<F: Copy>(address: usize) -> Option<F> {
    const { assert!(size_of::<F>() == size_of::<usize>()) };
    // SAFETY: the caller vouches for the type.
    (address != 0).then(|| unsafe { std::mem::transmute_copy(&ptr::with_exposed_provenance::<()>(address)) })
}

/// An executable or shared library in this process.
pub(crate) struct Object {
    name: CString,
    bias: usize,
    segments: Vec<Elf64_Phdr>,
}

/// The loader keeps each object loaded while `visit` looks at it.
fn for_each_object(mut visit: impl FnMut(Object)) {
    unsafe extern "C" fn step(info: *mut libc::dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: the loader describes a live object, and `visit` is the reference passed below.
        unsafe {
            let info = &*info;
            let segments = std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()).to_vec();
            let object =
                Object { name: CStr::from_ptr(info.dlpi_name).into(), bias: info.dlpi_addr as usize, segments };
            (*visit.cast::<&mut dyn FnMut(Object)>())(object);
        }
        0
    }
    let mut visit: &mut dyn FnMut(Object) = &mut visit;
    // SAFETY: `step` expects this very type of argument.
    unsafe { libc::dl_iterate_phdr(Some(step), (&raw mut visit).cast()) };
}

pub(crate) fn object_at(address: usize) -> Option<Object> {
    let mut found = None;
    for_each_object(|object| {
        if object.segment_at(libc::PT_LOAD, address).is_some() {
            found = Some(object);
        }
    });
    found
}

/// Makes the objects that contain `addresses` call `replacement` wherever they would call `symbol`.
///
/// # Safety
/// `replacement` must be a function that can stand in for `symbol`, and the objects must be fully relocated.
pub(crate) unsafe fn redirect(addresses: &[usize], symbol: &CStr, replacement: usize) {
    for_each_object(|object| {
        if addresses.iter().any(|&address| object.segment_at(libc::PT_LOAD, address).is_some()) {
            // SAFETY: the object stays loaded meanwhile, and the caller vouches for the rest.
            unsafe { object.slots_for(symbol).into_iter().for_each(|slot| object.overwrite(slot, replacement)) };
        }
    });
}

impl Object {
    pub(crate) fn is_executable(&self) -> bool {
        self.name.is_empty()
    }

    pub(crate) fn name(&self) -> &CStr {
        &self.name
    }

    pub(crate) fn path(&self) -> PathBuf {
        if self.is_executable() {
            std::env::current_exe().unwrap_or_default()
        } else {
            OsStr::from_bytes(self.name.to_bytes()).into()
        }
    }

    /// What was added to the addresses in its file.
    pub(crate) fn bias(&self) -> usize {
        self.bias
    }

    pub(crate) fn extent(&self) -> HostRange {
        let loaded =
            || self.segments.iter().filter(|segment| segment.p_type == libc::PT_LOAD).map(|segment| self.span(segment));
        let (start, end) =
            (loaded().map(|span| span.start).min().unwrap_or(0), loaded().map(|span| span.end).max().unwrap_or(0));
        HostRange::new(start, end - start).expect("a loaded object fits in the address space")
    }

    pub(crate) fn offset_in_file(&self, address: usize) -> Option<u64> {
        self.segment_at(libc::PT_LOAD, address)
            .map(|segment| segment.p_offset + (address - self.span(segment).start) as u64)
    }

    fn span(&self, segment: &Elf64_Phdr) -> std::ops::Range<usize> {
        let start = self.bias.wrapping_add(segment.p_vaddr as usize);
        start..start + segment.p_memsz as usize
    }

    fn segment_at(&self, kind: u32, address: usize) -> Option<&Elf64_Phdr> {
        self.segments.iter().find(|segment| segment.p_type == kind && self.span(segment).contains(&address))
    }

    /// The addresses of the slots that the loader fills with the address of `symbol`.
    unsafe fn slots_for(&self, symbol: &CStr) -> Vec<usize> {
        const STRINGS: usize = 5;
        const SYMBOLS: usize = 6;
        /// The tags for the address and size of the ordinary relocations, and of those for calls.
        const TABLES: [(usize, usize); 2] = [(7, 8), (23, 2)];
        /// `R_X86_64_GLOB_DAT` and `R_X86_64_JUMP_SLOT`.
        const SLOT_KINDS: [u32; 2] = [6, 7];

        let Some(dynamic) = self.segments.iter().find(|segment| segment.p_type == libc::PT_DYNAMIC) else {
            return Vec::new();
        };
        let span = self.span(dynamic);
        // SAFETY: the caller keeps the object loaded, and its dynamic section is as the loader checked and used it.
        unsafe {
            let tags: &[[usize; 2]] =
                std::slice::from_raw_parts(ptr::with_exposed_provenance(span.start), span.len() / 16);
            let value =
                |wanted| tags.iter().take_while(|[tag, _]| *tag != 0).find(|[tag, _]| *tag == wanted).map(|tag| tag[1]);
            // The loader adds the bias in place, unless the section is read-only.
            let address = |tag| value(tag).map(|value| if value < self.bias { value + self.bias } else { value });
            let (Some(strings), Some(symbols)) = (address(STRINGS), address(SYMBOLS)) else { return Vec::new() };
            let name = |index: usize| {
                let entry = &*ptr::with_exposed_provenance::<Elf64_Sym>(symbols).add(index);
                CStr::from_ptr(ptr::with_exposed_provenance(strings + entry.st_name as usize))
            };
            let table = |(start, size)| -> Option<&[[usize; 3]]> {
                Some(std::slice::from_raw_parts(ptr::with_exposed_provenance(address(start)?), value(size)? / 24))
            };
            let relocations = TABLES.into_iter().filter_map(table).flatten();
            let matching =
                relocations.filter(|[_, info, _]| SLOT_KINDS.contains(&(*info as u32)) && name(info >> 32) == symbol);
            matching.map(|[offset, ..]| self.bias + offset).collect()
        }
    }

    unsafe fn overwrite(&self, slot: usize, value: usize) {
        let page = ptr::with_exposed_provenance_mut(slot & !(PAGE - 1));
        // The loader protects only the whole pages of that segment.
        let is_protected = self
            .segment_at(libc::PT_GNU_RELRO, slot)
            .is_some_and(|segment| slot < self.span(segment).end & !(PAGE - 1));
        // SAFETY: the slot is an aligned word of this object, and its page gets back the protection that it had.
        unsafe {
            let cell = AtomicUsize::from_ptr(ptr::with_exposed_provenance_mut(slot));
            if cell.load(Ordering::Relaxed) == value
                || is_protected && libc::mprotect(page, PAGE, libc::PROT_READ | libc::PROT_WRITE) != 0
            {
                return;
            }
            cell.store(value, Ordering::Release);
            if is_protected {
                libc::mprotect(page, PAGE, libc::PROT_READ);
            }
        }
    }
}

//! Looks symbols up.

use super::list::{object_at, objects};
use super::patch;
use std::ffi::{CStr, c_void};
use std::ptr::{self, NonNull};

/// A handle for `dlsym`. A library that was opened is never closed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Scope(pub(super) *mut c_void);

impl Scope {
    /// Every object that the caller can see.
    pub const GLOBAL: Self = Self(libc::RTLD_DEFAULT);
    /// What comes after this library in the search order.
    pub const NEXT: Self = Self(libc::RTLD_NEXT);

    /// Opens a library. Fails with the loader's reason.
    ///
    /// # Safety
    /// The library's constructors must be sound to run.
    pub unsafe fn open(path: &CStr) -> Result<Self, String> {
        // SAFETY: the caller vouches for the library; after a failure, `dlerror` gives a C string.
        unsafe {
            let handle = NonNull::new(libc::dlopen(path.as_ptr(), libc::RTLD_LAZY));
            handle
                .map(|handle| Self(handle.as_ptr()))
                .ok_or_else(|| CStr::from_ptr(libc::dlerror()).to_string_lossy().into())
        }
    }

    /// The loaded objects that themselves define `name`. The others can still be unloaded afterwards.
    pub fn all_defining(name: &CStr) -> Vec<Self> {
        let scopes = patch::objects_naming(name).into_iter().filter_map(|object| Self::loaded(object.name()));
        let (defining, others): (Vec<_>, Vec<_>) = scopes.partition(|scope| scope.defines(name));
        for scope in others {
            // SAFETY: this releases only the reference taken above.
            unsafe { libc::dlclose(scope.0) };
        }
        defining
    }

    /// A library that is loaded already, and from now on stays so.
    pub fn loaded(path: &CStr) -> Option<Self> {
        // SAFETY: with `RTLD_NOLOAD`, no code runs.
        let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        (!handle.is_null()).then_some(Self(handle))
    }

    /// The address of a symbol in a loaded library or in what that depends on. The library can still be unloaded.
    pub fn address_from(path: &CStr, name: &CStr) -> Option<usize> {
        let scope = Self::loaded(path)?;
        let address = scope.address(name);
        // SAFETY: this releases only the reference taken above.
        unsafe { libc::dlclose(scope.0) };
        address
    }

    /// The address of a symbol.
    #[inline(never)]
    pub fn address(self, name: &CStr) -> Option<usize> {
        // SAFETY: the handle is live. `black_box` prevents a tail call, so `NEXT` starts after this library.
        let address = std::hint::black_box(unsafe { libc::dlsym(self.0, name.as_ptr()) });
        let address = (!address.is_null()).then(|| address.expose_provenance())?;
        if self == Self::NEXT { Self::past_this_library(name, address) } else { Some(address) }
    }

    /// Nsight Systems wraps `dlsym`, so that `NEXT` starts after its own library and may have `found` this one.
    fn past_this_library(name: &CStr, found: usize) -> Option<usize> {
        let here = Self::past_this_library as fn(_, _) -> _ as usize;
        if !object_at(found).is_some_and(|owner| owner.holds(here)) {
            return Some(found);
        }
        let mut later = objects().into_iter().skip_while(|object| !object.holds(here)).skip(1);
        later.find_map(|object| Self::address_from(object.name(), name).filter(|&address| object.holds(address)))
    }

    /// Whether the library itself defines `name`. A lookup also searches what it depends on.
    pub fn defines(self, name: &CStr) -> bool {
        self.address(name).and_then(object_at).and_then(|owner| Self::loaded(owner.name())) == Some(self)
    }

    /// # Safety
    /// `F` must be the pointer type of the function called `name`.
    pub unsafe fn function<F: Copy>(self, name: &CStr) -> Option<F> {
        // SAFETY: the caller vouches for the type.
        unsafe { function_at(self.address(name)?) }
    }
}

/// # Safety
/// `address` must be 0 or that of a function whose pointer type is `F`.
#[inline]
pub unsafe fn function_at<F: Copy>(address: usize) -> Option<F> {
    const { assert!(size_of::<F>() == size_of::<usize>()) };
    // SAFETY: the caller vouches for the type.
    (address != 0).then(|| unsafe { std::mem::transmute_copy(&ptr::with_exposed_provenance::<()>(address)) })
}

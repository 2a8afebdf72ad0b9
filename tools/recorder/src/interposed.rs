//! Finds the functions that the interposer stands in front of.

use frontend::loader::{Scope, function_at};
use std::ffi::CStr;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Only the interposer defines it.
const INTERPOSER_MARK: &CStr = c"offload_interposer";
const UNKNOWN: usize = usize::MAX;

/// The function that the program would have called.
pub(crate) struct Original<F> {
    name: &'static CStr,
    /// Threads race to fill it, since one that waited for another might hold the loader's lock.
    address: AtomicUsize,
    signature: PhantomData<F>,
}

impl<F: Copy> Original<F> {
    pub(crate) const fn new(name: &'static CStr) -> Self {
        Self { name, address: AtomicUsize::new(UNKNOWN), signature: PhantomData }
    }

    /// # Safety
    /// `F` must be the function's pointer type.
    pub(crate) unsafe fn get(&self) -> Option<F> {
        let address = match self.address.load(Ordering::Acquire) {
            UNKNOWN => self.find(),
            address => address,
        };
        // SAFETY: the caller guarantees the type, and the library that was found stays loaded.
        unsafe { function_at(address) }
    }

    /// `RTLD_NEXT` would miss a library that only a plugin of the program's is linked to.
    #[cold]
    fn find(&self) -> usize {
        let library = Scope::all_defining(self.name).into_iter().find(|library| !library.defines(INTERPOSER_MARK));
        let address = library.and_then(|library| library.address(self.name)).unwrap_or(0);
        // SAFETY: it has no preconditions. The program's next `dlerror` must not report our failed look-up.
        unsafe { libc::dlerror() };
        self.address.store(address, Ordering::Release);
        address
    }
}

//! The allocator that the program would use without this library.

use std::ffi::{CStr, c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

pub(crate) type Block = *mut c_void;

pub(crate) struct Allocator {
    pub(crate) malloc: unsafe extern "C" fn(usize) -> Block,
    pub(crate) calloc: unsafe extern "C" fn(usize, usize) -> Block,
    pub(crate) realloc: unsafe extern "C" fn(Block, usize) -> Block,
    pub(crate) free: unsafe extern "C" fn(Block),
    pub(crate) memalign: unsafe extern "C" fn(usize, usize) -> Block,
    pub(crate) aligned_alloc: unsafe extern "C" fn(usize, usize) -> Block,
    pub(crate) posix_memalign: unsafe extern "C" fn(*mut Block, usize, usize) -> c_int,
    pub(crate) malloc_usable_size: unsafe extern "C" fn(Block) -> usize,
    pub(crate) is_glibc: bool,
}

static NEXT: OnceLock<Allocator> = OnceLock::new();

impl Allocator {
    /// `None` for a call that the search itself makes; `dlsym` can do without memory. No other thread exists yet, since
    /// starting one allocates.
    #[inline]
    pub(crate) fn get() -> Option<&'static Self> {
        static IS_SOUGHT: AtomicBool = AtomicBool::new(false);
        NEXT.get().or_else(|| (!IS_SOUGHT.swap(true, Ordering::Relaxed)).then(|| NEXT.get_or_init(Self::find)))
    }

    #[cold]
    fn find() -> Self {
        let (glibc, mut is_glibc) = (library_of(libc::gnu_get_libc_version as *const c_void), true);
        // SAFETY: the C library has each of these functions, with the field's type.
        unsafe {
            unsafe fn next<F>(name: &CStr, glibc: *mut c_void, is_glibc: &mut bool) -> F {
                // SAFETY: the caller vouches for the name and the type.
                unsafe {
                    let function = libc::dlsym(libc::RTLD_NEXT, name.as_ptr());
                    *is_glibc &= library_of(function) == glibc;
                    std::mem::transmute_copy(&function)
                }
            }
            Self {
                malloc: next(c"malloc", glibc, &mut is_glibc),
                calloc: next(c"calloc", glibc, &mut is_glibc),
                realloc: next(c"realloc", glibc, &mut is_glibc),
                free: next(c"free", glibc, &mut is_glibc),
                memalign: next(c"memalign", glibc, &mut is_glibc),
                aligned_alloc: next(c"aligned_alloc", glibc, &mut is_glibc),
                posix_memalign: next(c"posix_memalign", glibc, &mut is_glibc),
                malloc_usable_size: next(c"malloc_usable_size", glibc, &mut is_glibc),
                is_glibc,
            }
        }
    }
}

fn library_of(function: *const c_void) -> *mut c_void {
    // SAFETY: the record is plain pointers, and any address will do.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(function, &raw mut info);
        info.dli_fbase
    }
}

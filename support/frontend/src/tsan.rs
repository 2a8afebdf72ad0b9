//! Lets a library run in a program that is built with ThreadSanitizer.
//!
//! The sanitizer intercepts our calls of `memcpy`, `free` and the like, but sees none of the atomics that order them, and
//! would report races in our own bookkeeping. So those calls are hidden from it. The locks, the queues and the copies of
//! the program's data are annotated instead, through [`host_process::tsan`].

use crate::loader::{self, Scope, patch};
use host_process::tsan::{self, Hooks};
use std::ffi::{CStr, CString, c_char, c_int};
use std::os::unix::ffi::OsStringExt;
use std::sync::OnceLock;

/// These go straight to the C library.
const BYPASSED: [&CStr; 7] = [c"bcmp", c"memcmp", c"memcpy", c"memmem", c"memmove", c"memset", c"strlen"];

type Annotation = extern "C" fn(file: *const c_char, line: c_int);

/// The calls that begin and end a region in which the sanitizer ignores this thread's accesses.
static IGNORE: OnceLock<[Annotation; 2]> = OnceLock::new();

/// To be called first in a library's constructor. It does nothing in a process without the sanitizer.
pub fn prepare_this_library() {
    if try_prepare().is_none() {
        // SAFETY: it has no preconditions. The program's next `dlerror` must not report our failed look-up.
        unsafe { libc::dlerror() };
    }
}

/// Opens LLVM's tool that tells the sanitizer how libomp orders its threads, if the process has the sanitizer.
///
/// It is looked for on the library path, and beside the library that holds the address `libomp`.
pub fn open_archer(libomp: usize) -> Option<Scope> {
    const NAME: &CStr = c"libarcher.so";
    // SAFETY: libomp would open it too.
    let open = |path: &CStr| unsafe { Scope::open(path) }.ok();
    Scope::GLOBAL.address(c"__tsan_acquire")?;
    open(NAME).or_else(|| {
        let beside = loader::object_at(libomp)?.path().canonicalize().ok()?.with_file_name(NAME.to_str().ok()?);
        open(&CString::new(beside.into_os_string().into_vec()).ok()?)
    })
}

fn try_prepare() -> Option<()> {
    let sanitizer = Scope::GLOBAL;
    // SAFETY: each function is given the type that it has, or is replaced by one that does the same. A library is
    // relocated before its constructor runs.
    unsafe {
        tsan::install(Hooks {
            acquire: sanitizer.function(c"__tsan_acquire")?,
            release: sanitizer.function(c"__tsan_release")?,
            read_range: sanitizer.function(c"__tsan_read_range")?,
            write_range: sanitizer.function(c"__tsan_write_range")?,
        });
        let ignore =
            [sanitizer.function(c"AnnotateIgnoreWritesBegin")?, sanitizer.function(c"AnnotateIgnoreWritesEnd")?];
        IGNORE.set(ignore).ok()?;
        let c_library = Scope::loaded(c"libc.so.6")?;
        for name in BYPASSED {
            redirect(name, c_library.address(name)?);
        }
        hide_heap()
    }
}

/// # Safety
/// As for [`patch::redirect`].
unsafe fn redirect(name: &CStr, replacement: usize) {
    // SAFETY: the caller's promise is the one needed.
    unsafe { patch::redirect(&[try_prepare as *const () as usize], name, replacement) }
}

/// The heap stays the sanitizer's, since blocks pass between us and the C library. It counts `malloc` and `free` as
/// writes, and those are ignored.
///
/// # Safety
/// The library must be fully relocated.
unsafe fn hide_heap() -> Option<()> {
    macro_rules! hide {
        ($name:literal($($argument:ident),*) -> $result:ty) => {{
            static ORIGINAL: OnceLock<unsafe extern "C" fn($($argument: usize),*) -> $result> = OnceLock::new();
            unsafe extern "C" fn hidden($($argument: usize),*) -> $result {
                // SAFETY: the caller keeps the original's rules.
                ignored(|| unsafe { ORIGINAL.wait()($($argument),*) })
            }
            // SAFETY: all the parameters are words, and `hidden` passes them on.
            unsafe {
                ORIGINAL.set(Scope::GLOBAL.function($name)?).ok()?;
                redirect($name, hidden as *const () as usize);
            }
        }};
    }
    hide!(c"malloc"(bytes) -> usize);
    hide!(c"calloc"(count, bytes) -> usize);
    hide!(c"realloc"(block, bytes) -> usize);
    hide!(c"posix_memalign"(place, alignment, bytes) -> c_int);
    hide!(c"free"(block) -> ());
    Some(())
}

fn ignored<T>(work: impl FnOnce() -> T) -> T {
    let [begin, end] = IGNORE.wait();
    begin(c"".as_ptr(), 0);
    let result = work();
    end(c"".as_ptr(), 0);
    result
}

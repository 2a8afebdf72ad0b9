//! Everything that depends on the processor or its page size. To support another processor, add a file that has the
//! same items as `aarch64.rs`. Only x86-64 has what it takes to intercept system calls.

#[cfg(not(all(target_os = "linux", target_endian = "little", any(target_arch = "x86_64", target_arch = "aarch64"))))]
compile_error!("offload supports only Linux, on x86-64 and aarch64");

#[cfg(target_arch = "aarch64")]
mod aarch64;
pub mod code;
#[cfg(target_arch = "x86_64")]
mod x86_64;

#[cfg(target_arch = "aarch64")]
pub use aarch64::*;
#[cfg(target_arch = "x86_64")]
pub use x86_64::*;

use std::ffi::c_long;
use std::sync::atomic::{AtomicUsize, Ordering};

/// What a faulting instruction tried to do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FaultKind {
    /// Read data. A fault whose kind the processor does not report counts as this too.
    Read,
    /// Write data.
    Write,
    /// Fetch the instruction itself.
    Fetch,
}

/// A system call and its arguments.
#[derive(Clone, Copy)]
pub struct SystemCall {
    /// One of `libc::SYS_*`.
    pub number: c_long,
    /// Those that it does not take have any value.
    pub arguments: [usize; 6],
}

impl SystemCall {
    /// The arguments that are left out are 0.
    pub fn new<const N: usize>(number: c_long, given: [usize; N]) -> Self {
        Self { number, arguments: std::array::from_fn(|index| given.get(index).copied().unwrap_or(0)) }
    }
}

impl FloatMode {
    /// Runs `work` with these settings.
    ///
    /// # Safety
    /// Rust assumes the default ones, so `work` must leave all floating-point arithmetic to foreign code.
    pub unsafe fn apply_to(self, work: impl FnOnce()) {
        let before = Self::current();
        // SAFETY: the caller vouches for `work`, and nothing else runs in between.
        unsafe {
            self.set();
            work();
            before.set();
        }
    }
}

impl Caller {
    /// The `int` arguments after the sixth, for a variadic entry point.
    ///
    /// # Safety
    /// No more may be taken than the caller passed.
    #[inline]
    pub unsafe fn stack_integers(self) -> impl Iterator<Item = i32> {
        // SAFETY: the caller's promise is the one needed.
        unsafe { self.later_words() }.map(|word| word as i32)
    }
}

/// The size of a page in bytes. It makes no system call.
#[inline]
pub fn page_size() -> usize {
    static KNOWN: AtomicUsize = AtomicUsize::new(0);
    if KNOWN.load(Ordering::Relaxed) == 0 {
        KNOWN.store(rustix::param::page_size(), Ordering::Relaxed);
    }
    KNOWN.load(Ordering::Relaxed)
}

/// Rounds down to a page boundary.
#[inline]
pub fn page_floor(address: usize) -> usize {
    address & !(page_size() - 1)
}

/// Rounds up to a page boundary.
#[inline]
pub fn page_ceil(address: usize) -> usize {
    address.next_multiple_of(page_size())
}

/// Starts loading all of `items` into the cache at once. A binary search would wait for one line after another.
#[inline]
pub fn prefetch<T>(items: &[T]) {
    for offset in (0..size_of_val(items)).step_by(CACHE_LINE_BYTES) {
        prefetch_line(items.as_ptr().cast::<u8>().wrapping_add(offset));
    }
}

/// Starts loading the byte at `address`, which need not be valid, into the cache.
#[inline]
pub fn prefetch_address(address: usize) {
    prefetch_line(std::ptr::without_provenance(address));
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::cell::Cell;

    #[test]
    fn a_call_passes_arguments_in_registers_and_on_the_stack() {
        thread_local!(static RECEIVED: Cell<[usize; 11]> = const { Cell::new([0; _]) });
        #[rustfmt::skip]
        extern "C" fn receive(
            a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize, h: usize, i: usize, j: usize, k: usize,
        ) {
            RECEIVED.set([a, b, c, d, e, f, g, h, i, j, k]);
        }
        let arguments: [usize; 12] = std::array::from_fn(|index| 100 + index);
        for count in [11, 12] {
            RECEIVED.set([0; _]);
            // SAFETY: the function gets at least the integers that it takes.
            unsafe { call(receive as *const () as usize, arguments.as_ptr(), count) };
            assert_eq!(RECEIVED.get(), arguments[..11]);
        }
    }
}

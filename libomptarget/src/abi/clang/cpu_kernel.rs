//! Calls a CPU kernel of clang 23, whose one parameter is an array with a pointer to each argument.
//!
//! The array has to be in the memory of the process that runs the kernel, which may be an isolated device's helper. So
//! the core launches an adapter from this library, under the kernel's name, and that makes the call.

use crate::device::LoadedKernel;
use crate::group_memory::Grant;
use crate::host::libomp::group_memory;
use liboffload::{Kernel, Lease, Result};
use smallvec::SmallVec;

/// What the adapter takes after the kernel's parameters.
pub(super) type Trailer = [usize; 4];

/// The launch environment is the last argument. A CPU kernel reads its value, and makes no use of it.
#[inline]
pub(super) fn trailer(kernel: &Kernel, group_memory: Grant) -> Trailer {
    let is_fallback = matches!(group_memory, Grant::DefaultMemory(_));
    [0, kernel.address().0, group_memory.bytes() as usize, is_fallback.into()]
}

#[inline]
pub(super) fn adapter<'a>(lease: &Lease, loaded: &'a LoadedKernel) -> Result<&'a Kernel> {
    #[cold]
    fn make<'a>(lease: &Lease, loaded: &'a LoadedKernel) -> Result<&'a Kernel> {
        // Not inside `get_or_init`, since it may need the dynamic loader.
        let adapter = lease.library_kernel(loaded.kernel.name(), call)?;
        Ok(loaded.adapter.get_or_init(|| adapter))
    }
    loaded.adapter.get().map_or_else(|| make(lease, loaded), Ok)
}

/// # Safety
/// The words must be a kernel's parameters and its [`trailer`].
unsafe extern "C" fn call(words: *const usize, count: usize) {
    // SAFETY: the core passes the words of the launch.
    let words = unsafe { std::slice::from_raw_parts(words, count) };
    let (arguments, &[kernel, bytes, is_fallback]) = words.split_last_chunk().expect("a launch has its trailer");
    // SAFETY: the caller vouches for both. The pointers stay on the stack, without every kernel taking much of that.
    let run = || unsafe {
        match arguments.len() {
            ..=32 => call_with_pointers::<32>(kernel, arguments),
            _ => call_with_pointers::<1024>(kernel, arguments),
        }
    };
    match bytes as u32 {
        0 => run(),
        bytes if is_fallback == 0 => group_memory::run_with(Grant::Native(bytes), run),
        bytes => group_memory::run_with(Grant::DefaultMemory(bytes), run),
    }
}

/// # Safety
/// The code at `kernel` must be sound to run with these arguments.
#[inline(never)]
unsafe fn call_with_pointers<const ON_STACK: usize>(kernel: usize, arguments: &[usize])
where
    [*const usize; ON_STACK]: smallvec::Array<Item = *const usize>,
{
    let mut pointers = SmallVec::<[*const usize; ON_STACK]>::new();
    pointers.extend(arguments.iter().map(std::ptr::from_ref));
    // SAFETY: the caller's promise is the one needed.
    unsafe { std::mem::transmute::<usize, unsafe extern "C" fn(*const *const usize)>(kernel)(pointers.as_ptr()) };
}

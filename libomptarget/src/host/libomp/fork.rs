//! Stands in for `__kmpc_fork_call` and `__kmpc_fork_teams`, which take any number of arguments.

use super::symbols::{Ident, ThreadId};
use frontend::abi::Caller;
use host_process::arch;
use smallvec::SmallVec;
use std::cell::Cell;
use std::ffi::c_int;
use std::num::NonZeroU32;
use std::ptr;

/// The words of such a call: a location, a count, the region's function, and that many arguments for it.
pub(crate) struct Fork(SmallVec<[usize; 256]>);

/// What runs in place of one of the two functions.
pub(crate) trait Forker {
    /// # Safety
    /// The call must be compiled code's.
    unsafe fn run(fork: &mut Fork);
}

impl Fork {
    const HEADER_WORDS: usize = 3;

    /// The function to bind the import to.
    pub(crate) fn entry<F: Forker>() -> *const () {
        // SAFETY: it changes only scratch registers, and jumps to a function that takes the same arguments.
        #[unsafe(naked)]
        unsafe extern "C" fn entry<F: Forker>() {
            std::arch::naked_asm!(frontend::abi::tail_call_with_caller_asm!(), sym gather::<F>)
        }
        unsafe extern "C" fn gather<F: Forker>(
            caller: Caller,
            location: usize,
            count: c_int,
            function: usize,
            first: usize,
            second: usize,
            third: usize,
        ) {
            let in_registers = [location, count as usize, function, first, second, third];
            let words = Fork::HEADER_WORDS + count as usize;
            let mut fork = Fork(SmallVec::new());
            fork.0.reserve(words);
            // SAFETY: clang passes a region's function and its `count` arguments. The vector has room for those, and
            // for all the registers. Its own way of appending costs as much as the rest of starting a league.
            unsafe {
                let start = fork.0.as_mut_ptr();
                start.cast::<[usize; 6]>().write(in_registers);
                for (index, word) in (in_registers.len()..words).zip(caller.later_words()) {
                    start.add(index).write(word);
                }
                fork.0.set_len(words);
                F::run(&mut fork);
            }
        }
        entry::<F> as _
    }

    pub(crate) fn location(&self) -> *const Ident {
        ptr::with_exposed_provenance(self.0[0])
    }

    pub(crate) fn function(&self) -> usize {
        self.0[2]
    }

    pub(crate) fn arguments(&self) -> &[usize] {
        &self.0[Self::HEADER_WORDS..]
    }

    /// Makes the same call of `libomps`.
    ///
    /// # Safety
    /// It must be the function that the call was meant for.
    #[inline]
    pub(super) unsafe fn pass_to(&self, libomps: usize) {
        // SAFETY: these are the words that it was to get.
        unsafe { arch::call(libomps, self.0.as_ptr(), self.0.len()) }
    }

    /// Calls the region's function here, as for a team's only thread. It uses up the call.
    ///
    /// # Safety
    /// `thread` must be this thread's, and the function must not ask libomp about its team.
    #[inline]
    pub(super) unsafe fn run_here(&mut self, thread: ThreadId) {
        let (function, mut numbers) = (self.function(), [thread, 0]);
        let words = &mut self.0[1..];
        words[..2].copy_from_slice(&numbers.each_mut().map(|number| ptr::from_mut(number).expose_provenance()));
        // SAFETY: a region's function takes pointers to the thread's two numbers, and then its arguments.
        unsafe { arch::call(function, words.as_ptr(), words.len()) }
    }
}

thread_local!(static PUSHED_THREADS: Cell<Option<NonZeroU32>> = const { Cell::new(None) });

/// `__kmpc_push_num_threads`, by which clang passes a clause to the next parallel region.
pub(crate) extern "C" fn push_num_threads(_: *const Ident, _: ThreadId, threads: i32) {
    PUSHED_THREADS.set(positive(threads));
}

/// The `num_threads` clause of the parallel region that is starting.
#[inline]
pub(crate) fn take_num_threads() -> Option<NonZeroU32> {
    PUSHED_THREADS.take()
}

#[inline]
pub(super) fn positive(number: i32) -> Option<NonZeroU32> {
    u32::try_from(number).ok().and_then(NonZeroU32::new)
}

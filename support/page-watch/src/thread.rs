//! What the watch keeps for each thread. The record lies just above the thread's signal stack, so that the handler
//! finds it in its frame.

use crate::pages::{EVERYTHING, pages_of};
use arrayvec::ArrayVec;
use host_process::arch::{SystemCall, direct_code, page_size, weak_symbol};
use std::cell::UnsafeCell;
use std::ops::Range;
use std::ptr::with_exposed_provenance_mut as at;
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering};

/// The program's own handlers run on it too, and the judge must not need to leave it for a larger one.
pub(crate) const STACK_BYTES: usize = 3 << 20;

/// What a thread is being single-stepped through.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Step {
    None,
    /// The instruction at this address.
    Instruction(usize),
    SystemCall,
    /// A call that makes a process, which starts with this thread's record and its step.
    NewProcess(AddressSpace),
    /// The call that ends it.
    Exit,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum AddressSpace {
    Copied,
    Shared,
}

/// Whether the kernel turns a thread's system calls into signals.
#[derive(Clone, Copy)]
pub(crate) enum Calls {
    Allowed,
    Intercepted,
}

#[repr(C)]
pub(crate) struct Thread {
    /// The kernel reads it at each system call.
    selector: AtomicU8,
    /// How many calls of `enter` have not been left. The handler counts as one.
    depth: AtomicUsize,
    pub(crate) next: Option<&'static Self>,
    /// Under the lock.
    pub(crate) activity: UnsafeCell<Activity>,
}

// SAFETY: the cell is used only under the lock.
unsafe impl Sync for Thread {}

pub(crate) struct Activity {
    /// `None` once the thread is known to have gone.
    pub(crate) id: Option<libc::pid_t>,
    pub(crate) step: Step,
    /// The pages that its step may use.
    in_use: ArrayVec<Range<usize>, 8>,
    /// Those that the kernel may write at any time.
    control_block: [Range<usize>; 2],
    /// The last fault on a page that was not watched, and how many openings there had been.
    pub(crate) unexplained: (usize, u64),
}

impl Activity {
    /// That of the calling thread, as it starts.
    pub(crate) fn of_this_thread() -> Self {
        // The thread's id is cleared there at its end, and each preemption updates its restartable sequences.
        const CONTROL_BYTES: usize = 2560;
        const SEQUENCE_BYTES: usize = 32;
        // SAFETY: neither call has preconditions, and the C library's symbol is a constant offset from the block.
        let (id, block, sequence) = unsafe {
            let offset = weak_symbol!("__rseq_offset").cast::<isize>().as_ref().copied().unwrap_or(0);
            let block = libc::pthread_self() as usize;
            (SystemCall::new(libc::SYS_gettid, []).make_directly(), block, block.wrapping_add_signed(offset))
        };
        let control_block = [block..block + CONTROL_BYTES, sequence..sequence + SEQUENCE_BYTES].map(pages_of);
        Self { id: Some(id as _), step: Step::None, in_use: ArrayVec::new(), control_block, unexplained: (0, 0) }
    }

    pub(crate) fn pages_in_use(&self) -> impl Iterator<Item = &Range<usize>> {
        self.in_use.iter().chain(&self.control_block).filter(|_| self.id.is_some())
    }

    pub(crate) fn add_use(&mut self, pages: Range<usize>) {
        if !pages.is_empty() && !self.in_use.contains(&pages) && self.in_use.try_push(pages).is_err() {
            self.in_use[0] = EVERYTHING;
        }
    }

    pub(crate) fn end_step(&mut self) {
        self.step = Step::None;
        self.in_use.clear();
    }
}

impl Thread {
    /// Maps a stack and its record, which are never given back.
    pub(crate) fn create(activity: Activity, next: Option<&'static Self>) -> Option<&'static Self> {
        let guard = page_size();
        let bytes = guard + STACK_BYTES + size_of::<Self>();
        let (rights, flags) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_STACK);
        let map = SystemCall::new(libc::SYS_mmap, [0, bytes, rights as usize, flags as usize, usize::MAX]);
        // SAFETY: the memory is new, and has room for the record at an aligned address.
        unsafe {
            let start = usize::try_from(map.make_directly()).ok()?;
            SystemCall::new(libc::SYS_mprotect, [start, guard, libc::PROT_NONE as usize]).make_directly();
            let (record, activity) = (at::<Self>(start + guard + STACK_BYTES), UnsafeCell::new(activity));
            record.write(Self { selector: AtomicU8::new(0), depth: AtomicUsize::new(0), next, activity });
            Some(&*record)
        }
    }

    /// # Safety
    /// If the stack is enabled, it must be one that [`Self::signal_stack`] gave.
    pub(crate) unsafe fn with_stack(stack: &libc::stack_t) -> Option<&'static Self> {
        // SAFETY: the caller's promise is the one needed.
        (stack.ss_size == STACK_BYTES).then(|| unsafe { &*at(stack.ss_sp.addr() + STACK_BYTES) })
    }

    pub(crate) fn signal_stack(&self) -> libc::stack_t {
        let start = std::ptr::from_ref(self).expose_provenance() - STACK_BYTES;
        libc::stack_t { ss_sp: at(start), ss_flags: 0, ss_size: STACK_BYTES }
    }

    pub(crate) fn is_on_signal_stack(&self, address: usize) -> bool {
        address.wrapping_sub(self.signal_stack().ss_sp.addr()) <= STACK_BYTES
    }

    /// Makes it the calling thread's record. Fails if the kernel cannot intercept system calls.
    pub(crate) fn adopt(&'static self) -> bool {
        const SET_SYSCALL_USER_DISPATCH: usize = 59;
        const ON: usize = 1;
        self.depth.store(0, Ordering::Relaxed);
        let (code, selector) = (direct_code(), self.selector.as_ptr().expose_provenance());
        let call = SystemCall::new(libc::SYS_prctl, [SET_SYSCALL_USER_DISPATCH, ON, code.start, code.len(), selector]);
        // SAFETY: the selector lasts for ever, and allows calls until the handlers are there.
        unsafe { call.make_directly() == 0 }
    }

    pub(crate) fn set_calls(&self, calls: Calls) {
        self.selector.store(calls as u8, Ordering::SeqCst);
    }

    /// Whether its accesses are not the program's.
    pub(crate) fn is_inside(&self) -> bool {
        self.depth.load(Ordering::Relaxed) > 0
    }

    pub(crate) fn enter(&self) {
        self.depth.fetch_add(1, Ordering::SeqCst);
    }

    pub(crate) fn leave(&self) {
        _ = self.depth.fetch_update(Ordering::SeqCst, Ordering::SeqCst, |depth| depth.checked_sub(1));
    }

    /// Runs `work`, which may use watched memory. The lock must not be held.
    pub(crate) fn inside<T>(&self, work: impl FnOnce() -> T) -> T {
        self.enter();
        let result = work();
        self.leave();
        result
    }
}

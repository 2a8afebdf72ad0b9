//! All that threads share, behind one lock.
//!
//! Only the handler takes the lock, with the program's signals blocked, and touches no watched memory while it has it.

use crate::Judge;
use crate::actions::Actions;
use crate::pages::{EVERYTHING, Pages};
use crate::thread::{Activity, Calls, Step, Thread};
use host_process::arch::SystemCall;
use std::cell::UnsafeCell;
use std::ops::{Deref, DerefMut, Range};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicIsize, Ordering};

pub(crate) static JUDGE: OnceLock<Judge> = OnceLock::new();
/// The id of the process in which the watch has started.
pub(crate) static PROCESS: AtomicIsize = AtomicIsize::new(0);
pub(crate) static IS_RUNNING: AtomicBool = AtomicBool::new(false);
/// Whether a thread that leaves has anything to close or to learn.
pub(crate) static IS_UNSETTLED: AtomicBool = AtomicBool::new(false);

/// Whether the watch has started in this process, and has not stopped.
#[inline]
pub fn is_running() -> bool {
    IS_RUNNING.load(Ordering::Acquire)
}

pub(crate) struct State {
    pub(crate) pages: Pages,
    pub(crate) actions: Actions,
    /// The program break, or 0 before it has been seen.
    pub(crate) heap_end: usize,
    threads: Option<&'static Thread>,
}

struct Shared(AtomicBool, UnsafeCell<State>);

// SAFETY: the flag is a lock over the cell.
unsafe impl Sync for Shared {}

static SHARED: Shared = Shared(
    AtomicBool::new(false),
    UnsafeCell::new(State { pages: Pages::new(), actions: Actions::new(), heap_end: 0, threads: None }),
);

pub(crate) struct Locked(());

/// A mutex of the standard library would wait by a system call that is intercepted.
pub(crate) fn lock() -> Locked {
    while SHARED.0.swap(true, Ordering::Acquire) {
        host_process::thread::yield_now();
    }
    Locked(())
}

/// # Safety
/// This must be the one thread of a forked child, in which the lock's holder does not exist.
pub(crate) unsafe fn take_over_lock() -> Locked {
    SHARED.0.store(true, Ordering::Relaxed);
    Locked(())
}

impl Deref for Locked {
    type Target = State;

    fn deref(&self) -> &State {
        // SAFETY: this is the lock's guard.
        unsafe { &*SHARED.1.get() }
    }
}

impl DerefMut for Locked {
    fn deref_mut(&mut self) -> &mut State {
        // SAFETY: as above.
        unsafe { &mut *SHARED.1.get() }
    }
}

impl Drop for Locked {
    fn drop(&mut self) {
        IS_UNSETTLED.store(self.pages.is_any_open() || self.pages.has_lost_any, Ordering::Relaxed);
        SHARED.0.store(false, Ordering::Release);
    }
}

pub(crate) fn process_id() -> isize {
    // SAFETY: it has no preconditions.
    unsafe { SystemCall::new(libc::SYS_getpid, []).make_directly() }
}

impl State {
    fn threads(&self) -> impl Iterator<Item = &'static Thread> + Clone + use<> {
        std::iter::successors(self.threads, |thread| thread.next)
    }

    pub(crate) fn activity(&mut self, thread: &'static Thread) -> &mut Activity {
        // SAFETY: the lock covers it, and the result borrows the lock.
        unsafe { &mut *thread.activity.get() }
    }

    pub(crate) fn has_threads(&mut self) -> bool {
        self.threads().filter(|thread| self.activity(thread).step != Step::Exit).nth(1).is_some()
    }

    /// Gives the calling thread a record, whose stack it must then use. `None` if the system refuses.
    pub(crate) fn enrol(&mut self) -> Option<&'static Thread> {
        self.notice_exits();
        let thread = match self.threads().find(|thread| self.activity(thread).id.is_none()) {
            Some(free) => {
                *self.activity(free) = Activity::of_this_thread();
                free
            }
            None => *self.threads.insert(Thread::create(Activity::of_this_thread(), self.threads)?),
        };
        thread.adopt().then_some(thread)
    }

    fn notice_exits(&mut self) {
        let process = PROCESS.load(Ordering::Relaxed) as usize;
        // SAFETY: signal 0 only asks whether the thread exists.
        let exists = |id| unsafe { SystemCall::new(libc::SYS_tgkill, [process, id as usize]).make_directly() == 0 };
        for thread in self.threads() {
            let activity = self.activity(thread);
            if activity.step == Step::Exit {
                activity.id = activity.id.filter(|&id| exists(id));
            }
        }
    }

    /// Opens these pages until the end of the thread's step.
    pub(crate) fn lend(&mut self, thread: &'static Thread, pages: Range<usize>) {
        self.activity(thread).add_use(pages.clone());
        self.pages.open(pages);
    }

    /// The thread's instruction or system call is done, or will be tried again.
    pub(crate) fn end_step(&mut self, thread: &'static Thread) {
        self.activity(thread).end_step();
        if is_running() {
            thread.set_calls(Calls::Intercepted);
        }
        self.close_for(thread);
    }

    /// Closes all that no thread is using, if this one is about to run the program's code.
    pub(crate) fn close_for(&mut self, thread: &Thread) {
        if thread.is_inside() || !self.pages.is_any_open() {
            return;
        }
        self.notice_exits();
        let threads = self.threads();
        self.pages.close(|run| {
            // SAFETY: the lock covers it.
            let used = threads.clone().flat_map(|thread| unsafe { &*thread.activity.get() }.pages_in_use());
            let parts = used.map(|used| used.start.max(run.start)..used.end.min(run.end));
            parts.filter(|part| !part.is_empty()).min_by_key(|part| part.start)
        });
    }

    /// For good. Steps that are under way still end in the handler.
    pub(crate) fn stop(&mut self) {
        IS_RUNNING.store(false, Ordering::Release);
        self.pages.unwatch(EVERYTHING);
        self.threads().for_each(|thread| thread.set_calls(Calls::Allowed));
        self.actions.give_back();
    }
}

//! Telling a listener when a device has done its work.

use crate::sync::assert_unlocked;

/// When a device worked on an operation, in nanoseconds of the host's `CLOCK_MONOTONIC`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timing {
    /// When it started.
    pub start: u64,
    /// When it finished.
    pub end: u64,
}

impl Timing {
    /// The present moment on that clock.
    pub fn now() -> u64 {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: `time` is a valid place for the result.
        unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &raw mut time) };
        time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
    }
}

/// What a listener leaves with queued work, to be called with its times. It owns all that it needs, since the call that
/// submitted the work may have returned by then.
///
/// It runs once, on any thread, and may run before the operation's end event. It has run by the time that a wait for the
/// queue returns, or an event after the operation is complete. For work that is refused, it is dropped instead.
pub struct Completion {
    _unlocked: Unlocked,
    callback: Box<dyn FnOnce(Timing) + Send>,
}

/// Checks that a completion is dropped under no lock, since its destructor is a listener's code too.
struct Unlocked;

#[cfg(debug_assertions)]
impl Drop for Unlocked {
    fn drop(&mut self) {
        assert_unlocked("a completion's destructor");
    }
}

impl Completion {
    /// Wraps `callback`.
    #[inline]
    pub fn new(callback: impl FnOnce(Timing) + Send + 'static) -> Self {
        Self { _unlocked: Unlocked, callback: Box::new(callback) }
    }

    /// One completion that runs `first` and then `second`, of which either may be missing.
    #[inline]
    pub fn both(first: Option<Self>, second: Option<Self>) -> Option<Self> {
        match (first, second) {
            (Some(first), Some(second)) => Some(Self::new(move |timing| {
                first.deliver(timing);
                second.deliver(timing);
            })),
            (first, second) => first.or(second),
        }
    }

    /// Calls it.
    #[inline]
    pub fn deliver(self, timing: Timing) {
        assert_unlocked("a completion");
        (self.callback)(timing);
    }

    /// Calls it for something that is done now, and has taken no time.
    pub(crate) fn deliver_now(self) {
        let now = Timing::now();
        self.deliver(Timing { start: now, end: now });
    }

    /// Does a device's work on this thread, and delivers the completion if there is one.
    #[inline(always)]
    pub(crate) fn time(completion: Option<Self>, work: impl FnOnce()) {
        #[inline(never)]
        fn timed(completion: Completion, work: impl FnOnce()) {
            let start = Timing::now();
            work();
            completion.deliver(Timing { start, end: Timing::now() });
        }
        match completion {
            Some(completion) => timed(completion, work),
            None => work(),
        }
    }
}

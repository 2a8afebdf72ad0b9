//! Points in a queue's work that others can wait for.

mod callback;
mod signal;

pub(crate) use callback::{AnnouncedWaits, is_in_callback, run_callbacks};
pub(crate) use signal::{Runner, Signal};

use crate::Result;
use crate::failure::Failure;
use crate::sync::{assert_unlocked, thread};
use host_process::thread::without_signals;
use std::mem::ManuallyDrop;
use std::sync::Arc;

/// Completes when everything that was on a queue at [`Queue::record`](crate::Queue::record) has finished, and its
/// [completions](crate::Completion) have run.
///
/// The default event is complete.
#[derive(Clone, Default)]
pub struct Event(Option<Arc<dyn Signal>>);

impl Event {
    pub(crate) fn pending(signal: Arc<dyn Signal>) -> Self {
        Self(Some(signal))
    }

    /// A complete event with the given outcome.
    #[inline]
    pub(crate) fn complete(failure: Option<Arc<Failure>>) -> Self {
        Self(failure.map(|failure| Arc::new(Failed(failure)) as _))
    }

    pub(crate) fn signal(&self) -> Option<&Arc<dyn Signal>> {
        self.0.as_ref()
    }

    /// Like [`Self::is_complete`], but never asks the device or runs a completion.
    #[inline]
    pub(crate) fn is_known_complete(&self) -> bool {
        self.0.as_ref().is_none_or(|signal| signal.is_known_complete())
    }

    #[inline]
    pub(crate) fn failure(&self) -> Option<Arc<Failure>> {
        self.0.as_ref()?.failure()
    }

    /// Fails if work before the event is known to have failed, unless [`Queue::synchronize`](crate::Queue::synchronize)
    /// had reported that when the event was recorded. Failed work counts as finished.
    ///
    /// Once the event is complete, the answer never changes.
    pub fn outcome(&self) -> Result<()> {
        self.failure().map_or(Ok(()), |failure| Err(failure.report()))
    }

    /// Whether [`Self::outcome`] would give a failure that no event or queue has given to anybody yet.
    #[inline]
    pub fn has_unreported_failure(&self) -> bool {
        self.failure().is_some_and(|failure| !failure.is_reported())
    }

    /// Whether the work has finished and its completions have run. It may run them on this thread, but never blocks.
    #[inline]
    pub fn is_complete(&self) -> bool {
        assert_unlocked("`Event::is_complete`, which runs completions,");
        self.0.as_ref().is_none_or(|signal| signal.is_complete())
    }

    /// Like [`Self::is_complete`], for a caller that polls until it is. It fails where [`Self::try_wait`] would.
    pub fn poll(&self) -> Result<bool> {
        let is_complete = self.is_complete();
        match &self.0 {
            Some(signal) if !is_complete && is_in_callback() => callback::check(signal).map(|()| false),
            _ => Ok(is_complete),
        }
    }

    /// Whether the work has finished, though its completions may not have run. It runs none, so it suits a caller that
    /// holds a lock.
    #[inline]
    pub fn has_finished(&self) -> bool {
        self.0.as_ref().is_none_or(|signal| signal.has_finished())
    }

    /// Blocks until the event is complete. Whether the work failed is for [`Self::outcome`] to say.
    ///
    /// In a completion or host function that the event depends on, it gives [`Error::WaitsForItself`] at once.
    ///
    /// [`Error::WaitsForItself`]: crate::Error::WaitsForItself
    pub fn try_wait(&self) -> Result<()> {
        assert_unlocked("a wait, which runs completions,");
        match &self.0 {
            Some(signal) if is_in_callback() => return callback::wait(signal),
            Some(signal) => signal.wait(),
            None => {}
        }
        Ok(())
    }

    /// Like [`Self::try_wait`], and panics where that fails.
    pub fn wait(&self) {
        self.try_wait().unwrap_or_else(|error| panic!("{error}"));
    }

    /// Fails where [`Self::try_wait`] would, without waiting. It may be called under a lock.
    pub(crate) fn check_wait(&self) -> Result<()> {
        self.0.as_ref().filter(|_| is_in_callback()).map_or(Ok(()), callback::check)
    }

    /// Like [`Self::check_wait`] for each. Waits for them then cannot fail while the result exists.
    pub(crate) fn announce_waits(events: impl Iterator<Item = Self>) -> Result<AnnouncedWaits> {
        AnnouncedWaits::new(events.filter_map(|event| event.0).collect())
    }

    /// For a stream's own waits. If one is part of a cycle, so is a callback's wait, which is the one to refuse.
    pub(crate) fn wait_unchecked(&self) {
        if let Some(signal) = &self.0 {
            signal.wait();
        }
    }

    /// Waits for `events` and runs `release`, for a destructor. In a callback that they depend on, it leaves both to a
    /// new thread. If there is none to be had, what `release` owns is leaked.
    pub(crate) fn release_after(events: Vec<Self>, release: impl FnOnce() + Send + 'static) {
        if events.iter().all(|event| event.try_wait().is_ok()) {
            return release();
        }
        let release = ManuallyDrop::new(release);
        let work = move || {
            events.iter().for_each(Self::wait_unchecked);
            ManuallyDrop::into_inner(release)();
        };
        _ = without_signals(|| thread::Builder::new().name("offload-release".to_owned()).spawn(work));
    }
}

/// The signal of work that has already failed.
struct Failed(Arc<Failure>);

impl Signal for Failed {
    fn is_complete(&self) -> bool {
        true
    }

    fn wait(&self) {}

    fn failure(&self) -> Option<Arc<Failure>> {
        Some(Arc::clone(&self.0))
    }
}

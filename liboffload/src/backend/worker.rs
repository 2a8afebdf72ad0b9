//! A thread that runs steps in order.

use crate::backend::Signal;
use crate::sync::thread::{self, JoinHandle};
use crate::sync::{AtomicU64, Condvar, Mutex, lock, wait};
use crate::{DeviceId, Error, Event, Result, fork};
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// Kernels keep large arrays on their stack; pages that they do not touch cost nothing.
const WORKER_STACK_BYTES: usize = 64 << 20;

/// Dropping it waits for the steps.
pub(super) struct Worker {
    timeline: Arc<Timeline>,
    thread: Option<JoinHandle<()>>,
}

#[derive(Default)]
struct Timeline {
    backlog: Mutex<Backlog>,
    has_work: Condvar,
    has_progressed: Condvar,
    /// Changed only under `backlog`'s lock, so that no waiter misses it.
    finished: AtomicU64,
    /// The process that has the thread.
    generation: u32,
}

#[derive(Default)]
struct Backlog {
    steps: VecDeque<Box<dyn FnOnce() + Send>>,
    submitted: u64,
    /// Who needs waking: a notification is a system call even when nobody waits.
    worker_sleeps: bool,
    waiters: usize,
    closed: bool,
}

impl Worker {
    pub(super) fn spawn(device: DeviceId) -> Result<Self> {
        let timeline = Arc::new(Timeline { generation: fork::generation(), ..Timeline::default() });
        let theirs = Arc::clone(&timeline);
        // Work after a failed step could use memory that the step was to set up, so a panic ends the process.
        let work = move || catch_unwind(AssertUnwindSafe(|| theirs.work())).unwrap_or_else(|_| std::process::abort());
        let builder = thread::Builder::new()
            .name(format!("offload-{}{}", device.kind(), device.index()))
            .stack_size(WORKER_STACK_BYTES);
        let thread = builder.spawn(work).map_err(|error| Error::NoQueueThread { device, reason: error.to_string() })?;
        Ok(Self { timeline, thread: Some(thread) })
    }

    /// Whether this is a step, or a completion callback, of this very stream, which must not wait for itself.
    pub(super) fn is_current(&self) -> bool {
        self.thread.as_ref().is_some_and(|worker| worker.thread().id() == thread::current().id())
    }

    pub(super) fn is_idle(&self) -> bool {
        self.timeline.is_lost() || self.timeline.has_reached(lock(&self.timeline.backlog).submitted)
    }

    pub(super) fn then(&self, step: Box<dyn FnOnce() + Send>) {
        if self.timeline.is_lost() {
            return step();
        }
        let mut backlog = lock(&self.timeline.backlog);
        backlog.steps.push_back(step);
        backlog.submitted += 1;
        if std::mem::take(&mut backlog.worker_sleeps) {
            self.timeline.has_work.notify_one();
        }
    }

    pub(super) fn record(&self) -> Event {
        let position = if self.timeline.is_lost() { 0 } else { lock(&self.timeline.backlog).submitted };
        if self.timeline.has_reached(position) {
            return Event::default();
        }
        Event::pending(Arc::new(Mark { timeline: Arc::clone(&self.timeline), position }))
    }
}

impl Timeline {
    fn work(&self) {
        let mut backlog = lock(&self.backlog);
        loop {
            if let Some(step) = backlog.steps.pop_front() {
                drop(backlog);
                step();
                backlog = lock(&self.backlog);
                self.finished.fetch_add(1, Ordering::Release);
                if backlog.waiters > 0 {
                    self.has_progressed.notify_all();
                }
            } else if backlog.closed {
                return;
            } else {
                backlog.worker_sleeps = true;
                backlog = wait(&self.has_work, backlog);
            }
        }
    }

    fn has_reached(&self, position: u64) -> bool {
        self.finished.load(Ordering::Acquire) >= position || self.is_lost()
    }

    /// Whether this is a forked child, which has neither the thread nor a lock that it can trust.
    fn is_lost(&self) -> bool {
        self.generation != fork::generation()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if self.timeline.is_lost() {
            return std::mem::forget(self.thread.take());
        }
        lock(&self.timeline.backlog).closed = true;
        self.timeline.has_work.notify_one();
        if !self.is_current()
            && let Some(thread) = self.thread.take()
        {
            _ = thread.join();
        }
    }
}

struct Mark {
    timeline: Arc<Timeline>,
    position: u64,
}

impl Signal for Mark {
    fn is_complete(&self) -> bool {
        self.timeline.has_reached(self.position)
    }

    fn wait(&self) {
        if self.is_complete() {
            return;
        }
        let mut backlog = lock(&self.timeline.backlog);
        backlog.waiters += 1;
        while !self.is_complete() {
            backlog = wait(&self.timeline.has_progressed, backlog);
        }
        backlog.waiters -= 1;
    }
}

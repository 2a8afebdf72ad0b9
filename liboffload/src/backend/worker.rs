//! A thread that runs steps in order.

use crate::backend::Signal;
use crate::sync::thread::{self, JoinHandle};
use crate::sync::{AtomicU64, Condvar, Mutex, lock, poll_for, wait};
use crate::{DeviceId, Error, Event, Result, fork};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

/// Kernels keep large arrays on their stack; pages that they do not touch cost nothing.
const WORKER_STACK_BYTES: usize = 64 << 20;
/// Sleeping and being woken takes about this long, so a thread looks out for that long first.
const BEFORE_SLEEP: Duration = Duration::from_micros(40);
/// A worker that has caught up lets steps gather for this long, unless somebody waits. Taking each as it came would
/// cost their submitter a cache miss on all that the two share.
const GATHERING: Duration = Duration::from_micros(10);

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
    /// Changed only under `backlog`'s lock.
    submitted: Count,
    finished: Count,
    /// The furthest position that anybody has waited for.
    awaited: Count,
    /// The nearest position that a sleeping thread waits for, or 0. Changed only under `backlog`'s lock.
    alarm: Count,
    /// The process that has the thread.
    generation: u32,
}

/// On a cache line of its own.
#[derive(Default)]
#[repr(align(64))]
struct Count(AtomicU64);

impl Count {
    fn get(&self) -> u64 {
        self.0.load(Ordering::SeqCst)
    }
}

#[derive(Default)]
struct Backlog {
    steps: Vec<Box<dyn FnOnce() + Send>>,
    /// A notification is a system call even when nobody waits.
    worker_sleeps: bool,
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
        self.timeline.has_reached(self.timeline.submitted.get())
    }

    pub(super) fn then(&self, step: Box<dyn FnOnce() + Send>) {
        if self.timeline.is_lost() {
            return step();
        }
        let mut backlog = lock(&self.timeline.backlog);
        backlog.steps.push(step);
        self.timeline.submitted.0.store(self.timeline.submitted.get() + 1, Ordering::Release);
        if std::mem::take(&mut backlog.worker_sleeps) {
            drop(backlog);
            self.timeline.has_work.notify_one();
        }
    }

    pub(super) fn record(&self) -> Event {
        let position = self.timeline.submitted.get();
        if self.timeline.has_reached(position) {
            return Event::default();
        }
        Event::pending(Arc::new(Mark { timeline: Arc::clone(&self.timeline), position }))
    }
}

impl Timeline {
    fn work(&self) {
        let (mut steps, mut finished) = (Vec::new(), 0);
        loop {
            let mut backlog = lock(&self.backlog);
            while backlog.steps.is_empty() {
                if backlog.closed {
                    return;
                }
                backlog.worker_sleeps = true;
                backlog = wait(&self.has_work, backlog);
            }
            std::mem::swap(&mut steps, &mut backlog.steps);
            drop(backlog);
            for step in steps.drain(..) {
                step();
                finished += 1;
                // Either this sees a new alarm, or the thread that set it sees this count.
                self.finished.0.store(finished, Ordering::SeqCst);
                if (1..=finished).contains(&self.alarm.get()) {
                    let backlog = lock(&self.backlog);
                    self.alarm.0.store(0, Ordering::SeqCst);
                    drop(backlog);
                    self.has_progressed.notify_all();
                }
            }
            if self.submitted.get() == finished {
                poll_for(GATHERING, || self.awaited.get() > finished);
                poll_for(BEFORE_SLEEP, || self.submitted.get() > finished);
            }
        }
    }

    fn wait_for(&self, position: u64) {
        self.awaited.0.fetch_max(position, Ordering::Relaxed);
        if poll_for(BEFORE_SLEEP, || self.has_reached(position)) {
            return;
        }
        let mut backlog = lock(&self.backlog);
        loop {
            if !(1..=position).contains(&self.alarm.get()) {
                self.alarm.0.store(position, Ordering::SeqCst);
            }
            if self.has_reached(position) {
                return;
            }
            backlog = wait(&self.has_progressed, backlog);
        }
    }

    fn has_reached(&self, position: u64) -> bool {
        self.finished.get() >= position || self.is_lost()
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
        if !self.is_complete() {
            self.timeline.wait_for(self.position);
        }
    }
}

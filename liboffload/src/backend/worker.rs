//! A thread that runs steps in order.
//!
//! A process whose `main` has called `pthread_exit` ends with its last thread, so ours must not outlive the program's.
//! A worker's thread therefore ends once it is idle and the thread that started it has ended. The next step starts another.

use super::module::Function;
use super::steps::Steps;
use super::stream::Task;
use crate::event::{Runner, Signal, is_in_callback, run_callbacks};
use crate::failure::{Epoch, Failure, FailureLog};
use crate::sync::thread::{self, JoinHandle};
use crate::sync::{AtomicU64, Condvar, Mutex, QuietGuard, lock_quietly, poll_for, thread_local, wait_quietly};
use crate::{DeviceId, Error, Event, Result};
use host_process::fork::Generation;
use host_process::thread::{has_main_ended, with_kernel_stack, without_signals};
use host_process::tsan;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};
use std::{io, ptr};

/// Sleeping and being woken takes about this long, so a thread polls for that long first.
const POLL_TIME: Duration = Duration::from_micros(40);
/// A worker takes a batch of steps at most this often, unless somebody waits for them. Taking each as it came would cost
/// their submitter a cache miss on all that the two share.
const BATCHING_TIME: Duration = Duration::from_micros(10);

thread_local! {
    static STARTED: RefCell<Started> = const { RefCell::new(Started(Vec::new())) };
}

/// Dropping it waits for the steps, so no step that they depend on may drop it.
pub(super) struct Worker {
    timeline: Arc<Timeline>,
    device: DeviceId,
}

/// Steps are numbered from 1, and such a number is called a position.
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
    wake_at: Count,
    failures: FailureLog,
    runner: Arc<Runner>,
    /// The process that has the thread.
    generation: Generation,
}

/// On a cache line of its own.
#[derive(Default)]
#[repr(align(64))]
struct Count(AtomicU64);

impl Count {
    fn get(&self) -> u64 {
        self.0.load(Ordering::SeqCst)
    }

    /// ThreadSanitizer's name for this count reaching `position`. With one name for all positions, a step would seem to
    /// come after all that its submitter has done since, and races would go unseen.
    fn at(&self, position: u64) -> usize {
        ptr::from_ref(self).addr() + position as usize % size_of::<Self>()
    }
}

#[derive(Default)]
struct Backlog {
    steps: Steps,
    /// What the step at each position waits for. That step owns it.
    prerequisites: VecDeque<(u64, Weak<dyn Signal>)>,
    /// A notification is a system call even when nobody waits.
    worker_sleeps: bool,
    state: ThreadState,
    /// The thread that is to end when the worker is dropped.
    thread: Option<JoinHandle<()>>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum ThreadState {
    #[default]
    Absent,
    Running,
    /// It ends when it has no more steps.
    Ending,
}

/// The timelines whose threads this thread has started.
struct Started(Vec<Weak<Timeline>>);

impl Started {
    /// Gives whether it is the first.
    fn add(&mut self, timeline: &Arc<Timeline>) -> bool {
        let is_first = self.0.is_empty();
        if self.0.len() == self.0.capacity() {
            self.0.retain(|timeline| timeline.strong_count() > 0);
            self.0.reserve(self.0.len());
        }
        self.0.push(Arc::downgrade(timeline));
        is_first
    }
}

/// Whether this thread is not yet ending, and so can end the threads that it starts.
fn has_thread_locals() -> bool {
    STARTED.try_with(|_| ()).is_ok()
}

impl Drop for Started {
    fn drop(&mut self) {
        for timeline in self.0.iter().filter_map(Weak::upgrade).filter(|timeline| !timeline.is_from_parent()) {
            timeline.let_thread_end();
        }
    }
}

impl Worker {
    pub(super) fn spawn(device: DeviceId) -> Result<Self> {
        let timeline = Arc::new(Timeline {
            backlog: Mutex::default(),
            has_work: Condvar::new(),
            has_progressed: Condvar::new(),
            submitted: Count::default(),
            finished: Count::default(),
            awaited: Count::default(),
            wake_at: Count::default(),
            failures: FailureLog::default(),
            runner: Runner::new(device),
            generation: Generation::current(),
        });
        let worker = Self { timeline, device };
        if has_thread_locals() {
            lock_quietly(&worker.timeline.backlog).state = ThreadState::Running;
            worker.start_thread().map_err(|error| Error::NoQueueThread { device, reason: error.to_string() })?;
        }
        Ok(worker)
    }

    fn start_thread(&self) -> io::Result<()> {
        let spawn = |stack_bytes| {
            let timeline = Arc::clone(&self.timeline);
            let name = format!("offload-{}{}", self.device.kind(), self.device.index());
            thread::Builder::new().name(name).stack_size(stack_bytes).spawn(move || {
                host_process::cancel::disable_for_this_thread();
                timeline.work_or_abort();
            })
        };
        let thread = without_signals(|| with_kernel_stack(spawn))?;
        let is_first = STARTED.with(|started| started.borrow_mut().add(&self.timeline));
        // This thread may be the process's last, running its exit handlers. glibc counts it as gone, and would exit a
        // second time when all the threads that it starts have ended. So the first of them outlives its worker.
        let outlives_worker = is_first && has_main_ended();
        lock_quietly(&self.timeline.backlog).thread = (!outlives_worker).then_some(thread);
        Ok(())
    }

    /// If no thread can be had, this one does the work: the order is the same, and only the overlap is lost.
    #[cold]
    fn restart(&self) {
        if !has_thread_locals() || self.start_thread().is_err() {
            self.timeline.let_thread_end();
            self.timeline.work_or_abort();
        }
    }

    pub(super) fn is_idle(&self) -> bool {
        self.timeline.has_reached(self.timeline.submitted.get())
    }

    pub(super) fn then(&self, step: Task) {
        self.then_awaiting(None, step);
    }

    /// Like `then`, and gives the event that follows the step.
    pub(super) fn then_record(&self, step: Task) -> WorkerEvent {
        let epoch = self.timeline.failures.epoch();
        WorkerEvent { timeline: Arc::clone(&self.timeline), position: self.then_awaiting(None, step), epoch }
    }

    /// Like `then`, for a step that waits for `prerequisite`. Gives the step's position.
    pub(super) fn then_awaiting(&self, prerequisite: Option<Weak<dyn Signal>>, step: Task) -> u64 {
        if self.timeline.is_from_parent() {
            step();
            return 0;
        }
        let mut backlog = lock_quietly(&self.timeline.backlog);
        backlog.steps.push(step);
        if let Some(prerequisite) = prerequisite {
            let (position, finished) = (self.timeline.submitted.get() + 1, self.timeline.finished.get());
            while backlog.prerequisites.pop_front_if(|(at, _)| *at <= finished).is_some() {}
            backlog.prerequisites.push_back((position, prerequisite));
        }
        self.publish(backlog)
    }

    /// Like `then`, for a step that calls a kernel in this process.
    ///
    /// # Safety
    /// As for [`Steps::push_launch`].
    #[inline]
    pub(super) unsafe fn then_launch(&self, function: &Function, arguments: &[usize]) {
        if self.timeline.is_from_parent() {
            // SAFETY: the caller vouches for the launch, whose turn it is.
            return unsafe { function.form.call(function.handle, arguments) };
        }
        let mut backlog = lock_quietly(&self.timeline.backlog);
        // SAFETY: the caller's promise is the one needed.
        unsafe { backlog.steps.push_launch(function, arguments) };
        self.publish(backlog);
    }

    /// Hands the thread the step that has just been added, and gives its position.
    #[inline]
    fn publish(&self, mut backlog: QuietGuard<'_, Backlog>) -> u64 {
        let position = self.timeline.submitted.get() + 1;
        tsan::release(self.timeline.submitted.at(position));
        self.timeline.submitted.0.store(position, Ordering::Release);
        if backlog.state == ThreadState::Absent {
            backlog.state = ThreadState::Running;
            drop(backlog);
            self.restart();
        } else if std::mem::take(&mut backlog.worker_sleeps) {
            drop(backlog);
            self.timeline.has_work.notify_one();
        }
        position
    }

    /// Like `then`, for a step that can fail.
    pub(super) fn then_try(&self, step: impl FnOnce() -> Option<Arc<Failure>> + Send + 'static) {
        self.then(self.noting_failure(step));
    }

    fn noting_failure(&self, step: impl FnOnce() -> Option<Arc<Failure>> + Send + 'static) -> Task {
        let timeline = Arc::clone(&self.timeline);
        Box::new(move || {
            if let Some(failure) = step() {
                // A forked child does not count its steps.
                let position = timeline.submitted.get().min(timeline.finished.get() + 1);
                timeline.failures.add(position, failure);
            }
        })
    }

    pub(super) fn wait_for(&self, event: Event) {
        let prerequisite = event.signal().map(Arc::downgrade);
        let step = self.noting_failure(move || {
            event.wait_unchecked();
            event.failure()
        });
        self.then_awaiting(prerequisite, step);
    }

    pub(super) fn record(&self) -> Event {
        let (epoch, position) = (self.timeline.failures.epoch(), self.timeline.submitted.get());
        if self.timeline.has_reached(position) {
            return Event::complete(self.timeline.failures.latest());
        }
        Event::pending(Arc::new(WorkerEvent { timeline: Arc::clone(&self.timeline), position, epoch }))
    }

    /// Waits for the steps so far, with no check for a deadlock.
    pub(super) fn wait(&self) {
        self.timeline.wait_for(self.timeline.submitted.get());
    }

    pub(super) fn synchronize(&self) -> Result<()> {
        self.timeline.failures.report_after(|| {
            if is_in_callback() {
                return self.record().try_wait();
            }
            self.wait();
            Ok(())
        })
    }
}

impl Timeline {
    /// Work after a failed step could use memory that the step was to set up, so a panic ends the process.
    fn work_or_abort(&self) {
        let work = || run_callbacks(&self.runner, || self.work());
        catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| std::process::abort());
    }

    /// Lets the thread end, if there is one.
    fn let_thread_end(&self) {
        let mut backlog = lock_quietly(&self.backlog);
        if backlog.state == ThreadState::Running {
            backlog.state = ThreadState::Ending;
            drop(backlog);
            self.has_work.notify_one();
        }
    }

    fn work(&self) {
        let (mut steps, mut finished) = (Steps::default(), self.finished.get());
        tsan::acquire(self.finished.at(finished));
        loop {
            let mut backlog = lock_quietly(&self.backlog);
            while backlog.steps.is_empty() {
                if backlog.state == ThreadState::Ending {
                    // The handle goes too: nobody may join a thread that could go on to run the exit handlers.
                    (backlog.state, backlog.worker_sleeps, backlog.thread) = (ThreadState::Absent, false, None);
                    return;
                }
                backlog.worker_sleeps = true;
                backlog = wait_quietly(&self.has_work, backlog);
            }
            std::mem::swap(&mut steps, &mut backlog.steps);
            drop(backlog);
            let taken_at = Instant::now();
            steps.drain(|step| {
                finished += 1;
                tsan::acquire(self.submitted.at(finished));
                step.run();
                tsan::release(self.finished.at(finished));
                // Either this sees a new `wake_at`, or the thread that set it sees this count.
                self.finished.0.store(finished, Ordering::SeqCst);
                if (1..=finished).contains(&self.wake_at.get()) {
                    let backlog = lock_quietly(&self.backlog);
                    self.wake_at.0.store(0, Ordering::SeqCst);
                    drop(backlog);
                    self.has_progressed.notify_all();
                }
            });
            let has_caught_up = self.submitted.get() == finished;
            let pause = if has_caught_up { BATCHING_TIME } else { BATCHING_TIME.saturating_sub(taken_at.elapsed()) };
            poll_for(pause, || self.awaited.get() > finished);
            if has_caught_up {
                poll_for(POLL_TIME, || self.submitted.get() > finished);
            }
        }
    }

    fn wait_for(&self, position: u64) {
        if self.has_reached(position) {
            return;
        }
        self.awaited.0.fetch_max(position, Ordering::Relaxed);
        if poll_for(POLL_TIME, || self.has_reached(position)) {
            return;
        }
        let mut backlog = lock_quietly(&self.backlog);
        loop {
            if !(1..=position).contains(&self.wake_at.get()) {
                self.wake_at.0.store(position, Ordering::SeqCst);
            }
            if self.has_reached(position) {
                return;
            }
            backlog = wait_quietly(&self.has_progressed, backlog);
        }
    }

    fn has_reached(&self, position: u64) -> bool {
        let has_reached = self.finished.get() >= position || self.is_from_parent();
        if has_reached {
            tsan::acquire(self.finished.at(position));
        }
        has_reached
    }

    /// Whether this is a forked child, which has neither the thread nor a lock that it can trust.
    fn is_from_parent(&self) -> bool {
        !self.generation.is_current()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if self.timeline.is_from_parent() {
            // The handle names a thread of the parent's.
            return std::mem::forget(Arc::clone(&self.timeline));
        }
        let thread = lock_quietly(&self.timeline.backlog).thread.take();
        if thread.is_some() {
            self.timeline.let_thread_end();
        }
        self.wait();
        if let Some(thread) = thread {
            _ = thread.join();
        }
    }
}

/// The end of a worker's steps up to `position`.
pub(super) struct WorkerEvent {
    timeline: Arc<Timeline>,
    position: u64,
    epoch: Epoch,
}

impl WorkerEvent {
    /// Whether the worker has been given no step since.
    pub(super) fn is_last(&self) -> bool {
        self.position == self.timeline.submitted.get()
    }
}

impl Signal for WorkerEvent {
    fn is_complete(&self) -> bool {
        self.timeline.has_reached(self.position)
    }

    fn wait(&self) {
        self.timeline.wait_for(self.position);
    }

    fn failure(&self) -> Option<Arc<Failure>> {
        self.timeline.failures.up_to(self.position, &self.epoch)
    }

    fn pending_on(&self) -> Option<(&Arc<Runner>, u64)> {
        (!self.is_complete()).then_some((&self.timeline.runner, self.position))
    }

    fn prerequisites(&self) -> Vec<Arc<dyn Signal>> {
        if self.is_complete() {
            return Vec::new();
        }
        let backlog = lock_quietly(&self.timeline.backlog);
        let earlier = backlog.prerequisites.iter().take_while(|&&(at, _)| at <= self.position);
        earlier.filter_map(|(_, signal)| signal.upgrade()).collect()
    }
}

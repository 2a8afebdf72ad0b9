//! One of the driver's streams, how far its work has come, and what the host has to do as that work finishes.
//!
//! Nothing runs in a driver's callback, where no call to the driver is allowed. The host's part is done by whichever
//! thread next waits for the stream or submits to it.

use super::api::Vendor;
use super::capture::Executable;
use super::clock::{self, Stopwatch};
use super::context::{Context, Pooled, Resource};
use super::issue::{Issue, Staging};
use super::table::{Handle, Status};
use super::{Gpus, mark};
use crate::backend::{Command, Progress, Run};
use crate::failure::{Failure, FailureLog};
use crate::listener::Completion;
use crate::sync::{Mutex, MutexGuard, Rank, lock};
use crate::{Error, Event, Result};
use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, PoisonError};

pub(super) struct Lane {
    pub(super) context: Arc<Context>,
    gpus: &'static Gpus,
    stream: Handle,
    /// `None` if the stream is the program's.
    _pooled: Option<Pooled>,
    pub(super) progress: Progress,
    /// Whether the program has the stream's handle, and so may have put work on it at any time.
    is_exposed: AtomicBool,
    /// Work is numbered from 1. Up to here it has finished, and its downloads have landed.
    finished: AtomicU64,
    state: Mutex<State>,
    pub(super) failures: FailureLog,
    /// Other GPUs' events that the driver makes the stream wait for, by position. It does not pass their faults on.
    foreign_waits: Mutex<VecDeque<(u64, Event)>>,
    /// Held by the thread that is telling listeners of completions. It has the end time of the last.
    courier: std::sync::Mutex<u64>,
}

#[derive(Default)]
struct State {
    submitted: u64,
    staging: Staging,
    /// The latest event on the stream, and the work that it follows.
    fence: Option<(u64, Arc<Pooled>)>,
    chores: VecDeque<Chore>,
}

struct Chore {
    position: u64,
    /// For asking whether it is due, where nobody is about to wait.
    fence: Option<Arc<Pooled>>,
    task: Task,
}

enum Task {
    Report(Completion, Stopwatch),
    Tidy(Box<dyn FnOnce() + Send>),
}

impl Lane {
    /// Takes a stream from the pool, unless the program has `given` one.
    pub(super) fn new(
        context: &Arc<Context>,
        gpus: &'static Gpus,
        progress: Progress,
        given: Option<Handle>,
    ) -> Result<Arc<Self>> {
        let pooled = given.is_none().then(|| context.borrow(Resource::Stream)).transpose()?;
        let stream = given.or(pooled.as_ref().map(|pooled| pooled.handle)).unwrap_or_default();
        let lane = Arc::new(Self {
            context: Arc::clone(context),
            gpus,
            stream,
            _pooled: pooled,
            progress,
            is_exposed: given.is_some().into(),
            finished: AtomicU64::default(),
            state: Mutex::with_rank(Rank::GpuStream, State::default()),
            failures: FailureLog::default(),
            foreign_waits: Mutex::default(),
            courier: Default::default(),
        });
        lane.context.add_lane(&lane);
        Ok(lane)
    }

    pub(super) fn expose(&self) -> Handle {
        self.is_exposed.store(true, Ordering::Release);
        self.stream
    }

    pub(super) fn is_exposed(&self) -> bool {
        self.is_exposed.load(Ordering::Acquire)
    }

    pub(super) fn has_reached(&self, position: u64) -> bool {
        self.finished.load(Ordering::Acquire) >= position
    }

    /// Locks the state, in which `submitted` then stands for all work on the stream, the program's included.
    fn survey(&self) -> MutexGuard<'_, State> {
        let mut state = lock(&self.state);
        state.submitted += u64::from(self.is_exposed());
        state
    }

    pub(super) fn is_idle(&self) -> bool {
        self.has_reached(self.survey().submitted)
    }

    /// # Safety
    /// As for [`Stream::submit`](crate::backend::Stream::submit).
    pub(super) unsafe fn submit(&self, command: &Command<'_>, completion: Option<Completion>) -> Result<()> {
        let mut state = lock(&self.state);
        while state.staging.holds_back(command, self.finished.load(Ordering::Acquire)) {
            drop(state);
            self.settle();
            state = lock(&self.state);
        }
        let stopwatch = completion.as_ref().map(|_| Stopwatch::start(&self.context, self.stream)).transpose()?;
        state.submitted += 1;
        let State { submitted: position, staging, .. } = &mut *state;
        let Self { context, gpus, stream, progress, .. } = self;
        let mut issue = Issue {
            context,
            gpus,
            stream: *stream,
            progress: *progress,
            position: *position,
            staging,
            spent: Vec::new(),
        };
        // SAFETY: the caller vouches for the command.
        let outcome = unsafe { issue.command(command) };
        for spent in issue.spent {
            self.add_chore(&mut state, Task::Tidy(spent));
        }
        outcome?;
        if let Some((completion, stopwatch)) = completion.zip(stopwatch) {
            // The work is on the stream by now, so this is not the submission's failure.
            match clock::record(&self.context, Resource::TimedEvent, self.stream) {
                Ok(end) => {
                    let (position, end) = (state.submitted, Arc::new(end));
                    state.fence = Some((position, Arc::clone(&end)));
                    state.chores.push_back(Chore {
                        position,
                        fence: Some(end),
                        task: Task::Report(completion, stopwatch),
                    });
                }
                Err(error) => self.failures.add(state.submitted, Failure::new(error)),
            }
        }
        self.keep_up(state);
        Ok(())
    }

    /// Launches the run as one of the driver's graphs. `None` if it cannot be one.
    ///
    /// # Safety
    /// As for [`Stream::submit_run`](crate::backend::Stream::submit_run).
    pub(super) unsafe fn submit_graph(&self, run: &Run) -> Option<Result<()>> {
        let executable = Executable::of(run, &self.context, self.gpus)?;
        let mut state = lock(&self.state);
        state.submitted += 1;
        // SAFETY: the caller vouches for the commands, and both handles are live.
        let outcome = self.context.call(|api| unsafe { api.launch_graph(executable.handle, self.stream) });
        self.keep_up(state);
        Some(outcome)
    }

    /// Runs `tidy` some time after the work so far has finished.
    pub(super) fn after(&self, tidy: Box<dyn FnOnce() + Send>) {
        let mut state = self.survey();
        self.add_chore(&mut state, Task::Tidy(tidy));
        self.keep_up(state);
    }

    fn add_chore(&self, state: &mut State, task: Task) {
        let fence = self.fence(state);
        state.chores.push_back(Chore { position: state.submitted, fence, task });
    }

    /// A stream that is about to be waited for needs no events, and saves the calls.
    fn fence(&self, state: &mut State) -> Option<Arc<Pooled>> {
        if self.progress == Progress::WhenWaitedFor {
            return None;
        }
        if state.fence.as_ref().is_none_or(|(position, _)| *position != state.submitted) {
            let recorded = clock::record(&self.context, Resource::Event, self.stream);
            let event = recorded.map_err(|error| self.failures.add(state.submitted, Failure::new(error))).ok()?;
            state.fence = Some((state.submitted, Arc::new(event)));
        }
        state.fence.as_ref().map(|(_, event)| Arc::clone(event))
    }

    pub(super) fn record(self: &Arc<Self>) -> Event {
        let mut state = self.survey();
        if self.has_reached(state.submitted) {
            return self.failures.idle_event();
        }
        mark::at(self, state.submitted, self.fence(&mut state))
    }

    /// Makes later work wait for `event`, of which `native` is this vendor's driver's form.
    pub(super) fn hold_for(&self, event: Event, native: &Pooled) {
        let mut state = lock(&self.state);
        state.submitted += 1;
        // SAFETY: both handles are live, and the driver takes what it needs of the event during the call.
        let held = self.context.call_on_handles(|api| unsafe { api.hold_stream(self.stream, native.handle, 0) });
        // What the driver refused is known by now. A fault comes later, and reaches its own GPU's streams by itself.
        if let Some(failure) = event.failure().or(held.err().map(Failure::new)) {
            self.failures.add(state.submitted, failure);
        } else if native.context.id != self.context.id {
            lock(&self.foreign_waits).push_back((state.submitted, event));
        }
    }

    /// Waits on this thread for an event that the driver cannot wait for.
    pub(super) fn block_for(&self, event: &Event) {
        event.wait();
        if let Some(failure) = event.failure() {
            self.add_failure(failure);
        }
    }

    /// Takes over the failures of the events that the stream has waited for up to `position`, which it has passed.
    fn check_foreign_waits(&self, position: u64) {
        let next = || lock(&self.foreign_waits).front().filter(|&&(at, _)| at <= position).cloned();
        while self.progress == Progress::Concurrent
            && let Some((at, event)) = next()
        {
            if let Some(failure) = event.is_complete().then(|| event.failure()).flatten() {
                self.failures.add(at, failure);
            }
            // Only now, so that no other thread declares the work finished before its failure is known.
            lock(&self.foreign_waits).pop_front_if(|(front, _)| *front == at);
        }
    }

    pub(super) fn vendor(&self) -> Vendor {
        self.context.vendor()
    }

    /// Asks the driver whether the work up to `position` has finished. A failure ends the work too.
    pub(super) fn poll(&self, position: u64, fence: &Pooled) -> bool {
        // SAFETY: the event is live.
        let is_done = self.context.call_on_handles(|api| match unsafe { api.query_event(fence.handle) } {
            Err(refusal) if refusal.status == Status::NOT_READY => Ok(false),
            outcome => outcome.map(|()| true),
        });
        match is_done {
            Ok(false) => {}
            // A lane with fences has no downloads to land, and its lock may be held for the length of a copy.
            Ok(true) => {
                self.check_foreign_waits(position);
                self.finished.fetch_max(position, Ordering::AcqRel);
            }
            Err(error) => self.arrive(position, Err(error)),
        }
        self.has_reached(position)
    }

    /// Waits for the work up to `position`, or for all of it without a fence.
    pub(super) fn wait(&self, position: u64, fence: Option<&Pooled>) {
        if !self.has_reached(position) {
            // SAFETY: the handles are live.
            let outcome = self.context.call_on_handles(|api| unsafe {
                fence.map_or_else(|| api.await_stream(self.stream), |fence| api.await_event(fence.handle))
            });
            self.arrive(position, outcome);
        }
    }

    fn arrive(&self, position: u64, outcome: Result<()>) {
        self.check_foreign_waits(position);
        let mut state = lock(&self.state);
        let is_idle = position == state.submitted;
        state.staging.land(position, outcome.is_ok());
        match outcome {
            Ok(()) if is_idle => state.staging.rewind(),
            Ok(()) => {}
            // The driver does not say which of the unfinished work it was.
            Err(error) => {
                self.failures.add(position.min(self.finished.load(Ordering::Acquire) + 1), Failure::new(error));
            }
        }
        self.finished.fetch_max(position, Ordering::AcqRel);
    }

    /// Waits for all work so far, and calls no listener.
    pub(super) fn settle(&self) {
        let position = self.survey().submitted;
        self.wait(position, None);
    }

    /// Waits for all work so far, and does the host's part of it.
    pub(super) fn finish(&self) {
        self.settle();
        self.do_chores();
    }

    /// For work that the driver refused when its submitter had gone on.
    pub(super) fn fail(&self, error: Error) {
        self.add_failure(Failure::new(error));
    }

    /// It gets a position of its own, so that earlier events do not see it.
    fn add_failure(&self, failure: Arc<Failure>) {
        let mut state = lock(&self.state);
        state.submitted += 1;
        self.failures.add(state.submitted, failure);
    }

    /// Keeps chores from piling up on a stream that nobody waits for.
    fn keep_up<'a>(&'a self, mut state: MutexGuard<'a, State>) {
        while self.progress == Progress::Concurrent
            && let Some(Chore { position, fence, .. }) = state.chores.front()
        {
            let (position, fence) = (*position, fence.clone());
            drop(state);
            let is_due = self.has_reached(position) || fence.is_some_and(|fence| self.poll(position, &fence));
            if !(is_due && self.do_chores()) {
                return;
            }
            state = lock(&self.state);
        }
    }

    /// Does those that are due, or waits for the thread that is doing them. Gives `false` if a listener has come back
    /// here, and so cannot wait.
    pub(super) fn do_chores(&self) -> bool {
        thread_local!(static IS_COURIER: Cell<bool> = const { Cell::new(false) });
        let courier = if IS_COURIER.get() {
            self.courier.try_lock().ok()
        } else {
            Some(self.courier.lock().unwrap_or_else(PoisonError::into_inner))
        };
        let Some(mut last_end) = courier else { return false };
        let was_courier = IS_COURIER.replace(true);
        let next = || lock(&self.state).chores.pop_front_if(|chore| self.has_reached(chore.position));
        while let Some(Chore { fence, task, .. }) = next() {
            match (task, fence) {
                (Task::Tidy(tidy), _) => tidy(),
                (Task::Report(completion, stopwatch), end) => {
                    let timing = stopwatch.read(&end.expect("a report has its end event"), *last_end);
                    *last_end = timing.end;
                    completion.deliver(timing);
                }
            }
        }
        IS_COURIER.set(was_courier);
        true
    }

    /// Waits for all work so far, and gives back the memory that it held.
    pub(super) fn reclaim(&self) {
        self.settle();
        let is_due = |chore: &Chore| matches!(chore.task, Task::Tidy(_)) && self.has_reached(chore.position);
        let mut state = lock(&self.state);
        let due: VecDeque<_>;
        (due, state.chores) = std::mem::take(&mut state.chores).into_iter().partition(is_due);
        drop(state);
        for chore in due {
            if let Task::Tidy(tidy) = chore.task {
                tidy();
            }
        }
    }
}

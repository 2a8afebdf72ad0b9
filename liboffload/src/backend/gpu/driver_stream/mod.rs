//! One of the driver's streams, how far its work has come, and what the host has to do as that work finishes.
//!
//! Nothing runs in a driver's callback, where no call to the driver is allowed. The host's part is done by whichever
//! thread next waits for the stream, polls it or submits to it.

mod holding;

use super::api::Api;
use super::capture::Executable;
use super::clock::{Clock, Stopwatch};
use super::context::{Context, DEFAULT_STREAM, Pooled, Resource, is_gone};
use super::held::{Held, Piece};
use super::issue::{Staging, is_large_download};
use super::launches::StreamLaunches;
use super::spans::Span;
use super::table::{Handle, Status};
use super::wait::Waiting;
use crate::backend::completions::{Completions, IfBusy};
use crate::backend::{Command, CommandList, ReleaseList, StreamKind, Task};
use crate::failure::{Failure, FailureLog};
use crate::listener::Completion;
use crate::sync::{Mutex, MutexGuard, Rank, lock};
use crate::{Error, Event, Result, Timing};
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

/// Which of the driver's streams to use.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    Pool,
    /// The default stream itself for an owner that is about to wait, since only that waits for the program's blocking
    /// streams too. Otherwise a blocking stream.
    WithDefaultStream,
    Program(Handle),
}

/// Whether a stream holds small copies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Copies {
    Gathered,
    Separate,
}

/// Its work is numbered from 1, and such a number is called a position.
pub(super) struct DriverStream {
    pub(super) context: Arc<Context>,
    clock: Arc<Clock>,
    handle: Handle,
    source: Source,
    /// `None` if the stream is the program's, or the default one.
    _pooled: Option<Pooled>,
    kind: StreamKind,
    pub(super) copies: Copies,
    /// Whether the program has the stream's handle, and so may have put work on it at any time.
    is_exposed: AtomicBool,
    /// Up to here the work has finished, and its downloads are in place.
    finished: Arc<AtomicU64>,
    launches: Arc<StreamLaunches>,
    state: Mutex<State>,
    pub(super) failures: FailureLog,
    /// Other GPUs' events that the driver makes the stream wait for, by position. It does not pass their faults on.
    foreign_waits: Mutex<VecDeque<(u64, Event)>>,
    pub(super) completions: Completions<TimedCompletion>,
    /// The end time that the latest completion was given.
    last_end_time: AtomicU64,
}

#[derive(Default)]
struct State {
    submitted: u64,
    /// The positions after it stand only for work that the program may have given the driver.
    last_own_work: u64,
    last_launch: u64,
    /// The position of the latest completion.
    last_timed: u64,
    staging: Staging,
    held: Held,
    /// Working memory for issuing those.
    spans: Vec<Span>,
    /// How many calls of [`Gather::begin`](crate::backend::Gather::begin) have not ended.
    promises: usize,
    /// The latest of the driver's events on the stream, and its position.
    last_event: Option<(u64, Arc<Pooled>)>,
    deferred_work: VecDeque<DeferredWork>,
}

impl State {
    fn add_own_work(&mut self) -> u64 {
        self.submitted += 1;
        self.last_own_work = self.submitted;
        self.submitted
    }
}

/// A position at which the host has something to do.
struct DeferredWork {
    position: u64,
    /// For polling, where nobody is about to wait.
    event: Option<Arc<Pooled>>,
    /// `None` if all there is to do is in `completions`.
    release: Option<Release>,
}

/// Gives memory back.
pub(super) enum Release {
    Task(Task),
    Listed(Arc<dyn ReleaseList>, usize),
}

pub(super) struct TimedCompletion {
    completion: Completion,
    timer: Timer,
}

/// Where a completion's times come from.
enum Timer {
    /// The device's work lies between the stopwatch's start and the event.
    Work(Stopwatch, Arc<Pooled>),
    /// The moment at which the stream passes the stopwatch's start.
    Moment(Stopwatch),
    /// The end of the completion before it, or this time of submission if that is later.
    AfterPrevious(u64),
}

impl DriverStream {
    pub(super) fn new(
        context: &Arc<Context>,
        clock: &Arc<Clock>,
        copies: Copies,
        kind: StreamKind,
        source: Source,
    ) -> Result<Self> {
        let borrow = |resource| context.borrow(resource).map(|pooled| (pooled.handle, Some(pooled)));
        let (handle, pooled) = match (source, kind) {
            (Source::Pool, _) => borrow(Resource::Stream)?,
            (Source::WithDefaultStream, StreamKind::Blocking) => (DEFAULT_STREAM, None),
            (Source::WithDefaultStream, StreamKind::Concurrent) => borrow(Resource::BlockingStream)?,
            (Source::Program(handle), _) => (handle, None),
        };
        let finished = Arc::default();
        Ok(Self {
            context: Arc::clone(context),
            clock: Arc::clone(clock),
            handle,
            source,
            _pooled: pooled,
            kind,
            copies: if kind == StreamKind::Blocking { copies } else { Copies::Separate },
            is_exposed: matches!(source, Source::Program(_)).into(),
            launches: context.launches.add_stream(&finished),
            finished,
            state: Mutex::with_rank(Rank::GpuStream, State::default()),
            failures: FailureLog::default(),
            foreign_waits: Mutex::default(),
            completions: Completions::new(context.id),
            last_end_time: AtomicU64::default(),
        })
    }

    pub(super) fn expose(&self) -> Handle {
        self.is_exposed.store(true, Ordering::Release);
        if self.copies == Copies::Gathered {
            self.flush(&mut lock(&self.state));
        }
        self.handle
    }

    pub(super) fn is_exposed(&self) -> bool {
        self.is_exposed.load(Ordering::Acquire)
    }

    /// Whether the program may give the driver work that must come before or after this stream's.
    pub(super) fn is_ordered_with_program(&self) -> bool {
        self.source != Source::Pool || self.is_exposed()
    }

    pub(super) fn has_reached(&self, position: u64) -> bool {
        self.finished.load(Ordering::Acquire) >= position
    }

    /// Locks the state, and gives a position to whatever the program may have put on the stream.
    fn lock_counting_external_work(&self) -> MutexGuard<'_, State> {
        let mut state = lock(&self.state);
        state.submitted += u64::from(self.is_exposed());
        state
    }

    /// The position after all work so far.
    pub(super) fn end_position(&self) -> u64 {
        self.lock_counting_external_work().submitted
    }

    pub(super) fn is_idle(&self) -> bool {
        !self.is_ordered_with_program() && self.has_reached(self.end_position())
    }

    /// # Safety
    /// As for [`Stream::submit`](crate::backend::Stream::submit).
    pub(super) unsafe fn submit(&self, command: &Command<'_>, mut completion: Option<Completion>) -> Result<()> {
        // On a failure the completion stays in the parameter, which is dropped after the lock is released.
        let mut state = lock(&self.state);
        // Held copies must not count towards this one's time, nor a held download land on top of a later direct one.
        if completion.is_some() || is_large_download(command) {
            self.issue(&mut state, |_| Ok(()))?;
        }
        while state.staging.holds_back(command, self.finished.load(Ordering::Acquire)) {
            drop(state);
            self.wait_for_device();
            state = lock(&self.state);
        }
        if completion.is_none()
            && self.may_hold(&state)
            && let Some((whole, holes)) = Piece::of(command, self.context.id)
        {
            // SAFETY: the caller vouches for the command.
            unsafe { self.hold(state, whole, holes) };
            return Ok(());
        }
        let stopwatch = completion.as_ref().map(|_| self.clock.start_stopwatch(self.handle)).transpose()?;
        let position = state.add_own_work();
        if matches!(command, Command::Launch { .. }) {
            state.last_launch = position;
        }
        // SAFETY: the caller vouches for the command.
        self.issue(&mut state, |issuer| unsafe { issuer.issue(command) })?;
        if let Command::Launch { function, .. } = command {
            self.launches.add(position, &function.name);
        }
        if let Some(stopwatch) = stopwatch
            && let Some(end) = self.record_event(&mut state, Resource::TimedEvent)
            && let Some(completion) = completion.take()
        {
            self.completions.add(position, TimedCompletion { completion, timer: Timer::Work(stopwatch, end) });
            state.last_timed = position;
            self.defer(&mut state, None);
        }
        self.poll_deferred_work(state);
        Ok(())
    }

    /// See [`Stream::time_end`](crate::backend::Stream::time_end).
    pub(super) fn time_end(&self, completion: Completion) {
        let mut state = lock(&self.state);
        self.flush(&mut state);
        // The work ahead usually has its own times, which saves an event. A driver that refuses one has failed already.
        let is_end_timed = state.last_timed == state.submitted && !self.is_ordered_with_program();
        let stopwatch = if is_end_timed { None } else { self.clock.start_stopwatch(self.handle).ok() };
        let timer = stopwatch.map_or_else(|| Timer::AfterPrevious(Timing::now()), Timer::Moment);
        state.submitted += 1;
        state.last_timed = state.submitted;
        self.completions.add(state.submitted, TimedCompletion { completion, timer });
        self.defer(&mut state, None);
        self.poll_deferred_work(state);
    }

    /// Launches the list as one of the driver's graphs if it can be one, and command by command if not.
    ///
    /// # Safety
    /// As for [`Stream::submit_list`](crate::backend::Stream::submit_list).
    pub(super) unsafe fn submit_list(&self, list: &CommandList) -> Result<()> {
        let Some(executable) = Executable::of(list, &self.context) else {
            // SAFETY: the caller vouches for the commands.
            return list.commands.iter().try_for_each(|command| unsafe { self.submit(command, None) });
        };
        let mut state = lock(&self.state);
        state.last_launch = state.add_own_work();
        // SAFETY: the caller vouches for the commands, and both handles are live.
        let launch = |api: &Api| unsafe { api.launch_graph(executable.handle, self.handle) };
        let outcome = self.issue(&mut state, |issuer| issuer.call(launch));
        if outcome.is_ok() {
            executable.kernels.iter().for_each(|kernel| self.launches.add(state.submitted, kernel));
        }
        self.poll_deferred_work(state);
        outcome
    }

    /// Runs `release` some time after the work so far has finished.
    pub(super) fn defer_release(&self, release: Release) {
        let mut state = lock(&self.state);
        // The program's own work may be using the memory.
        state.submitted += u64::from(self.is_ordered_with_program());
        self.defer(&mut state, Some(release));
        self.poll_deferred_work(state);
    }

    fn defer(&self, state: &mut State, release: Option<Release>) {
        let event = self.event_at_end(state);
        state.deferred_work.push_back(DeferredWork { position: state.submitted, event, release });
    }

    /// A stream that is about to be waited for needs no events, and saves the calls.
    fn event_at_end(&self, state: &mut State) -> Option<Arc<Pooled>> {
        match &state.last_event {
            _ if self.kind == StreamKind::Blocking => None,
            Some((position, event)) if *position == state.submitted => Some(Arc::clone(event)),
            _ => self.record_event(state, Resource::Event),
        }
    }

    /// The work is on the stream by now, so a failure here is the stream's and not its submitter's.
    fn record_event(&self, state: &mut State, resource: Resource) -> Option<Arc<Pooled>> {
        let event = match self.context.record_event(resource, self.handle) {
            Ok(event) => Arc::new(event),
            Err(error) if self.loses_nothing(state, &error) => return None,
            Err(error) => {
                self.failures.add(state.submitted, Failure::new(error));
                return None;
            }
        };
        state.last_event = Some((state.submitted, Arc::clone(&event)));
        Some(event)
    }

    /// Whether `error` says only that the context is gone, and the program's work with it. Memory can still be released.
    fn loses_nothing(&self, state: &State, error: &Error) -> bool {
        is_gone(error) && self.has_reached(state.last_own_work)
    }

    /// The position after all work so far, and the driver's event there. `None` if nothing is left to wait for.
    pub(super) fn record(&self) -> Option<(u64, Option<Arc<Pooled>>)> {
        let mut state = self.lock_counting_external_work();
        let position = state.submitted;
        let is_complete = self.has_reached(position) && self.completions.are_delivered(position);
        (!is_complete).then(|| (position, self.event_at_end(&mut state)))
    }

    /// Has the driver hold later work back until `native`, its form of `event`. `undelivered` is the event again if
    /// completions before it have yet to run.
    pub(super) fn wait_on_device(&self, event: &Event, native: &Pooled, undelivered: Option<Event>) {
        let mut state = lock(&self.state);
        state.add_own_work();
        // SAFETY: both handles are live, and the driver takes what it needs of the event during the call.
        let held =
            self.context.call_on_stream(self.handle, |api| unsafe { api.hold_stream(self.handle, native.handle, 0) });
        // What the driver refused is known by now. A fault comes later, and reaches its own GPU's streams by itself.
        if let Some(failure) = event.failure().or(held.err().map(Failure::new)) {
            self.failures.add(state.submitted, failure);
        } else if native.context.id != self.context.id {
            lock(&self.foreign_waits).push_back((state.submitted, event.clone()));
        }
        if let Some(event) = undelivered {
            self.completions.add_awaited(state.submitted, event);
            self.defer(&mut state, None);
            self.poll_deferred_work(state);
        }
    }

    /// Waits on this thread for an event that the driver cannot wait for.
    pub(super) fn wait_on_host(&self, event: &Event) {
        event.wait_unchecked();
        if let Some(failure) = event.failure() {
            self.add_failure(failure);
        }
    }

    /// Takes over the failures of the events that the stream has waited for up to `position`, which it has passed.
    fn check_foreign_waits(&self, position: u64) {
        let next = || lock(&self.foreign_waits).front().filter(|&&(at, _)| at <= position).cloned();
        while self.kind == StreamKind::Concurrent
            && let Some((at, event)) = next()
        {
            if let Some(failure) = event.has_finished().then(|| event.failure()).flatten() {
                self.failures.add(at, failure);
            }
            // Only now, so that no other thread declares the work finished before its failure is known.
            lock(&self.foreign_waits).pop_front_if(|(front, _)| *front == at);
        }
    }

    /// Whether the work up to `position` has finished, asking the driver about the `event` there. A failure ends it too.
    pub(super) fn poll(&self, position: u64, event: Option<&Pooled>) -> bool {
        match event {
            _ if self.has_reached(position) => return true,
            Some(event) => self.query(position, event),
            // The driver refused the event, as it does after a fault, and a thread that only polls must not spin for ever.
            None if self.kind == StreamKind::Concurrent => self.wait_up_to(position, None),
            None => {}
        }
        self.has_reached(position)
    }

    /// The position after all work so far, if the driver says that it has finished. A failure ends it too.
    pub(super) fn position_if_idle(&self) -> Option<u64> {
        let position = self.end_position();
        // SAFETY: the stream is live.
        let outcome = self.context.call_on_stream(self.handle, |api| match unsafe { api.query_stream(self.handle) } {
            Err(error) if error.status == Status::NOT_READY => Ok(None),
            outcome => outcome.map(Some),
        });
        self.note_finished(position, outcome.transpose()?);
        Some(position)
    }

    fn query(&self, position: u64, event: &Pooled) {
        // SAFETY: the event is live.
        let is_done = self.context.call_on_handles(|api| match unsafe { api.query_event(event.handle) } {
            Err(error) if error.status == Status::NOT_READY => Ok(false),
            outcome => outcome.map(|()| true),
        });
        match is_done {
            Ok(false) => {}
            // A stream with events stages no downloads, so the lock, which may be held for a whole copy, is not needed.
            Ok(true) => {
                self.check_foreign_waits(position);
                self.finished.fetch_max(position, Ordering::AcqRel);
            }
            Err(error) => self.note_finished(position, Err(error)),
        }
    }

    /// Waits for the `event` at `position`, or for the whole stream without one.
    fn wait_up_to(&self, position: u64, event: Option<&Pooled>) {
        if !self.has_reached(position) {
            if self.copies == Copies::Gathered {
                self.flush(&mut lock(&self.state));
            }
            let waiting = self.context.waiting;
            // Polling would not find a stream idle to which other threads keep adding work.
            let is_shared = self.kind == StreamKind::Concurrent || self.is_ordered_with_program();
            let needs_event = event.is_none() && is_shared && waiting != Waiting::InDriver;
            let recorded = needs_event.then(|| self.context.record_event(Resource::Event, self.handle).ok()).flatten();
            // SAFETY: the handles are live.
            let outcome = self.context.call_on_stream(self.handle, |api| unsafe {
                if let Some(event) = event.or(recorded.as_ref()) {
                    waiting.poll(|| api.query_event(event.handle));
                    return api.await_event(event.handle);
                }
                // The stream's owner may have waited for this work, and gone on to more.
                let unless_reached = |call: &dyn Fn() -> _| if self.has_reached(position) { Ok(()) } else { call() };
                waiting.poll(|| unless_reached(&|| api.query_stream(self.handle)));
                unless_reached(&|| api.await_stream(self.handle))
            });
            self.note_finished(position, outcome);
        }
    }

    fn note_finished(&self, position: u64, outcome: Result<()>) {
        self.check_foreign_waits(position);
        let mut state = lock(&self.state);
        match outcome {
            Ok(()) => {
                state.staging.finish_downloads(position);
                if position == state.submitted {
                    state.staging.rewind();
                }
            }
            Err(error) if self.loses_nothing(&state, &error) => {}
            Err(error) => {
                state.staging.discard_downloads(position);
                // The driver does not say which of the unfinished work it was.
                self.failures.add(position.min(self.finished.load(Ordering::Acquire) + 1), Failure::new(error));
            }
        }
        self.finished.fetch_max(position, Ordering::AcqRel);
    }

    /// Waits for all work so far, and runs no completion.
    pub(super) fn wait_for_device(&self) {
        self.wait_up_to(self.end_position(), None);
    }

    /// For before a download whose submitter will wait for it, in which the driver would spin until the kernels have run.
    pub(super) fn wait_for_kernels(&self) {
        if self.context.waiting != Waiting::InDriver && !self.has_reached(lock(&self.state).last_launch) {
            self.wait_for_device();
        }
    }

    /// Waits for all work so far, and does the host's part of it.
    pub(super) fn finish(&self) {
        self.finish_up_to(self.end_position(), None);
    }

    pub(super) fn finish_up_to(&self, position: u64, event: Option<&Pooled>) {
        self.wait_up_to(position, event);
        self.run_due_releases();
        self.deliver(position, IfBusy::Wait);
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

    /// Learns how far a stream that nobody waits for has come, so that deferred work does not pile up.
    fn poll_deferred_work<'a>(&'a self, mut state: MutexGuard<'a, State>) {
        while self.kind == StreamKind::Concurrent
            && let Some(DeferredWork { position, event, .. }) = state.deferred_work.front()
        {
            let (position, event) = (*position, event.clone());
            drop(state);
            if !(self.has_reached(position) || event.is_some() && self.poll(position, event.as_deref())) {
                return;
            }
            self.run_due_releases();
            state = lock(&self.state);
        }
    }

    pub(super) fn run_due_releases(&self) {
        let next = || lock(&self.state).deferred_work.pop_front_if(|work| self.has_reached(work.position));
        while let Some(work) = next() {
            match work.release {
                Some(Release::Task(release)) => release(),
                Some(Release::Listed(list, count)) => list.release_oldest(count),
                None => {}
            }
        }
    }

    /// Delivers the completions of the work that is known to have finished, unless another thread is delivering.
    #[inline]
    pub(super) fn deliver_ready(&self) {
        self.deliver(self.finished.load(Ordering::Acquire), IfBusy::Return);
    }

    /// Whether `deliver_ready` has anything to do.
    #[inline]
    pub(super) fn has_ready_completions(&self) -> bool {
        !self.completions.are_delivered(self.finished.load(Ordering::Acquire))
    }

    /// See [`Completions::deliver`].
    pub(super) fn deliver(&self, position: u64, if_busy: IfBusy) -> bool {
        self.completions.deliver(position, if_busy, |TimedCompletion { completion, timer }| {
            let previous = self.last_end_time.load(Ordering::Relaxed);
            let timing = match timer {
                Timer::Work(stopwatch, end) => stopwatch.read(&end, previous),
                Timer::Moment(stopwatch) => stopwatch.read_start(previous),
                Timer::AfterPrevious(time) => Timing { start: time.max(previous), end: time.max(previous) },
            };
            self.last_end_time.store(timing.end, Ordering::Relaxed);
            completion.deliver(timing);
        })
    }
}

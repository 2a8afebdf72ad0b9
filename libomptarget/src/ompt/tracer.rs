//! One tool's trace of one device.
//!
//! A record goes straight into the current buffer if it can, and into a backlog if not. One thread at a time delivers:
//! it calls the tool to hand buffers over and get new ones. So the tool's buffer callbacks never run at the same time
//! for one device, run under no lock, and see the records in order.

use super::buffer::{Buffer, CompleteBuffer, QueuedRecord, RequestBuffer};
use super::dialect::Dialect;
use super::record::TRACED_EVENTS;
use crate::error::Error;
use crate::warning;
use frontend::sync::{self, Mutex, Signal, lock};
use host_process::fork::Generation;
use std::cell::Cell;
use std::collections::VecDeque;
use std::ffi::{c_int, c_uint};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering};
use std::time::Duration;

/// Beyond this, threads wait for a slow tool rather than pile records up.
const MAX_BACKLOG: usize = 1 << 14;

sync::thread_local! {
    /// A thread that is inside a buffer callback never waits for another delivery, which might be waiting for it.
    static IS_DELIVERING: Cell<bool> = const { Cell::new(false) };
}

fn is_delivering() -> bool {
    IS_DELIVERING.with(Cell::get)
}

pub(super) struct Tracer {
    device: c_int,
    dialect: Dialect,
    /// One bit for each event number.
    events: AtomicU64,
    native_kinds: AtomicU32,
    /// Whether it is started, paused or not.
    is_started: AtomicBool,
    state: Mutex<State>,
    has_progressed: Signal,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Status {
    #[default]
    Stopped,
    Running,
    Paused,
}

#[derive(Default)]
struct State {
    status: Status,
    /// `None` once the tool has given no buffer. OpenMP 5.2, 19.5.2.23: it is not asked again until it restarts.
    callbacks: Option<(RequestBuffer, CompleteBuffer)>,
    buffer: Option<Buffer>,
    backlog: VecDeque<QueuedRecord>,
    /// The process in which a thread is delivering. A forked child does not have that thread.
    delivering_in: Option<Generation>,
    waiters: usize,
    /// Records are numbered in order. Those before `finished` are handed over or dropped.
    accepted: u64,
    finished: u64,
    /// The records before this are not to wait for their buffer to fill.
    due: u64,
    dropped: u64,
}

type Guard<'a> = sync::Guard<'a, State>;

impl Tracer {
    pub(super) fn new(device: c_int, dialect: Dialect) -> Self {
        Self {
            device,
            dialect,
            events: AtomicU64::new(0),
            native_kinds: AtomicU32::new(0),
            is_started: AtomicBool::new(false),
            state: Mutex::default(),
            has_progressed: Signal::default(),
        }
    }

    #[inline]
    pub(super) fn is_started(&self) -> bool {
        self.is_started.load(Ordering::Acquire)
    }

    pub(super) fn set_events(&self, bits: u64, is_enabled: bool) {
        _ = if is_enabled {
            self.events.fetch_or(bits, Ordering::AcqRel)
        } else {
            self.events.fetch_and(!bits, Ordering::AcqRel)
        };
    }

    pub(super) fn set_native_kinds(&self, bits: u32, is_enabled: bool) {
        let kinds = &self.native_kinds;
        _ = if is_enabled { kinds.fetch_or(bits, Ordering::AcqRel) } else { kinds.fetch_and(!bits, Ordering::AcqRel) };
    }

    /// The number under which the tool wants records for the event `plain`, if it does.
    pub(super) fn record_kind(&self, plain: c_uint) -> Option<c_uint> {
        let forms = TRACED_EVENTS.iter().find(|forms| forms[0] == plain).filter(|_| self.is_started())?;
        let enabled =
            forms.iter().rev().copied().find(|event| self.events.load(Ordering::Acquire) & 1 << event != 0)?;
        Some(if self.dialect == Dialect::Rocm { plain } else { enabled })
    }

    pub(super) fn wants_native(&self, kind: u32) -> bool {
        self.is_started() && self.native_kinds.load(Ordering::Acquire) & kind != 0
    }

    pub(super) fn start(&self, request: RequestBuffer, complete: CompleteBuffer) {
        let mut state = lock(&self.state);
        (state.status, state.callbacks) = (Status::Running, Some((request, complete)));
        self.is_started.store(true, Ordering::Release);
    }

    /// Gives false if the trace is not started.
    pub(super) fn set_paused(&self, is_paused: bool) -> bool {
        let mut state = lock(&self.state);
        if state.status == Status::Stopped {
            return false;
        }
        state.status = if is_paused { Status::Paused } else { Status::Running };
        true
    }

    pub(super) fn stop(&self) {
        let mut state = lock(&self.state);
        state.status = Status::Stopped;
        self.is_started.store(false, Ordering::Release);
        let count = std::mem::take(&mut self.flush_locked(state).dropped);
        if count > 0 {
            warning::print(Error::DroppedRecords { device: self.device, count });
        }
    }

    /// Inside a buffer callback, the records may instead follow as soon as the running callback has returned.
    pub(super) fn flush(&self) {
        drop(self.flush_locked(lock(&self.state)));
    }

    fn flush_locked<'a>(&'a self, mut state: Guard<'a>) -> Guard<'a> {
        let goal = state.accepted;
        state.due = goal;
        while state.finished < goal && !(state.has_delivery() && is_delivering()) {
            state = if state.has_delivery() { self.wait(state) } else { self.deliver(state) };
        }
        state
    }

    pub(super) fn push(&self, entry: QueuedRecord) {
        let mut state = lock(&self.state);
        if state.status != Status::Running {
            return;
        }
        state.accepted += 1;
        let State { buffer, backlog, .. } = &mut *state;
        match buffer.as_mut().filter(|_| backlog.is_empty()) {
            Some(buffer) => backlog.extend(buffer.push(entry)),
            None => backlog.push_back(entry),
        }
        while state.has_delivery() && state.backlog.len() > MAX_BACKLOG && !is_delivering() {
            state = self.wait(state);
        }
        if !state.has_delivery() && (!state.backlog.is_empty() || state.buffer.as_ref().is_some_and(Buffer::is_full)) {
            drop(self.deliver(state));
        }
    }

    fn wait<'a>(&self, mut state: Guard<'a>) -> Guard<'a> {
        state.waiters += 1;
        state = self.has_progressed.wait(state, Duration::from_secs(60));
        state.waiters -= 1;
        state
    }

    /// Delivers the records so far. Later ones are left to later calls, so that no thread has to deliver for ever.
    fn deliver<'a>(&'a self, mut state: Guard<'a>) -> Guard<'a> {
        let (goal, was_delivering) = (state.accepted, IS_DELIVERING.with(|flag| flag.replace(true)));
        if state.delivering_in.replace(Generation::current()).is_some() {
            // This is a forked child. The buffer that a thread of its parent was handing over will never be finished.
            state.finished = state.accepted - state.backlog.len() as u64 - state.buffer.as_ref().map_or(0, Buffer::len);
        }
        loop {
            state.fill_buffer();
            let is_due = state.finished < state.due;
            let needs_room = !state.backlog.is_empty() && state.finished < goal;
            if let Some(buffer) = state.buffer.take_if(|buffer| is_due || needs_room || buffer.is_full()) {
                let len = buffer.len();
                drop(state);
                sync::assert_unlocked("a buffer callback");
                buffer.hand_over(self.device, self.dialect);
                state = lock(&self.state);
                state.finished += len;
            } else if state.buffer.is_none() && !state.backlog.is_empty() && (is_due || needs_room) {
                state = self.replace_buffer(state);
            } else {
                break;
            }
            if state.waiters > 0 {
                self.has_progressed.raise();
            }
        }
        state.delivering_in = None;
        if state.waiters > 0 {
            self.has_progressed.raise();
        }
        IS_DELIVERING.with(|flag| flag.set(was_delivering));
        state
    }

    fn replace_buffer<'a>(&'a self, mut state: Guard<'a>) -> Guard<'a> {
        if let Some((request, complete)) = state.callbacks {
            drop(state);
            sync::assert_unlocked("a buffer callback");
            let buffer = Buffer::request(self.device, request, complete);
            state = lock(&self.state);
            state.buffer = buffer;
        }
        if state.buffer.is_none() {
            let lost = std::mem::take(&mut state.backlog).len() as u64;
            (state.callbacks, state.dropped, state.finished) = (None, state.dropped + lost, state.finished + lost);
        }
        state
    }
}

impl State {
    fn has_delivery(&self) -> bool {
        self.delivering_in.is_some_and(Generation::is_current)
    }

    fn fill_buffer(&mut self) {
        let Some(buffer) = &mut self.buffer else { return };
        while let Some(entry) = self.backlog.pop_front() {
            if let Some(refused) = buffer.push(entry) {
                return self.backlog.push_front(refused);
            }
        }
    }
}

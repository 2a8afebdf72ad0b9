//! Delivers the completions of a stream whose device cannot call the host.
//!
//! Any thread that finds work finished may deliver them. They run in order, one at a time, and under no lock.

use crate::event::{Runner, Signal, run_callbacks};
use crate::sync::{AtomicU64, Condvar, Mutex, lock, wait};
use crate::{DeviceId, Event};
use host_process::tsan;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// The position of the oldest entry when there is none.
const NONE: u64 = u64::MAX;

/// A stream's undelivered completions, each a `T`, by the position of their work.
pub(crate) struct Completions<T> {
    state: Mutex<State<T>>,
    has_delivered: Condvar,
    /// The position of the oldest entry, counting one that is being delivered. Changed only under the lock.
    oldest: AtomicU64,
    runner: Arc<Runner>,
}

struct State<T> {
    entries: VecDeque<(u64, Entry<T>)>,
    is_delivering: bool,
    /// A notification is a system call even when nobody waits.
    waiters: usize,
}

enum Entry<T> {
    Own(T),
    /// Another stream's event that the device waits for. Its completions come before this stream's later ones.
    Awaited(Event),
}

/// What to do when another thread's delivery is in the way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IfBusy {
    Wait,
    Return,
}

impl<T> Completions<T> {
    pub(crate) fn new(device: DeviceId) -> Self {
        Self {
            state: Mutex::new(State { entries: VecDeque::new(), is_delivering: false, waiters: 0 }),
            has_delivered: Condvar::new(),
            oldest: AtomicU64::new(NONE),
            runner: Runner::new(device),
        }
    }

    /// Positions must rise, and no event may have been recorded at this one yet.
    pub(crate) fn add(&self, position: u64, completion: T) {
        self.push(position, Entry::Own(completion));
    }

    /// Like [`Self::add`], for a wait for another stream's event.
    pub(crate) fn add_awaited(&self, position: u64, event: Event) {
        self.push(position, Entry::Awaited(event));
    }

    fn push(&self, position: u64, entry: Entry<T>) {
        let mut state = lock(&self.state);
        state.entries.push_back((position, entry));
        if !state.is_delivering {
            self.note_oldest(&state);
        }
    }

    fn note_oldest(&self, state: &State<T>) {
        self.oldest.store(state.entries.front().map_or(NONE, |&(position, _)| position), Ordering::Release);
    }

    /// Whether all up to `position` have run.
    #[inline]
    pub(crate) fn are_delivered(&self, position: u64) -> bool {
        let are_delivered = self.oldest.load(Ordering::Acquire) > position;
        if are_delivered {
            tsan::acquire(self.tsan_name());
        }
        are_delivered
    }

    fn tsan_name(&self) -> usize {
        (&raw const self.oldest).addr()
    }

    /// Calls `run` for each completion up to `position`, whose work must have finished. Gives whether all have now run.
    ///
    /// It goes no further, since a later completion may wait for the caller.
    #[inline]
    pub(crate) fn deliver(&self, position: u64, if_busy: IfBusy, run: impl Fn(T)) -> bool {
        while !self.are_delivered(position) {
            if !self.deliver_oldest(position, if_busy, &run) {
                return false;
            }
        }
        true
    }

    /// Gives `false` if it would have had to wait.
    fn deliver_oldest(&self, limit: u64, if_busy: IfBusy, run: impl Fn(T)) -> bool {
        let mut state = lock(&self.state);
        while state.is_delivering && !self.are_delivered(limit) {
            if if_busy == IfBusy::Return {
                return false;
            }
            state.waiters += 1;
            state = wait(&self.has_delivered, state);
            state.waiters -= 1;
        }
        if let Some((position, Entry::Awaited(event))) = state.entries.front().filter(|&&(at, _)| at <= limit) {
            let (position, event) = (*position, event.clone());
            drop(state);
            return self.pass_awaited(position, &event, if_busy);
        }
        if let Some((_, Entry::Own(completion))) = state.entries.pop_front_if(|(at, _)| *at <= limit) {
            state.is_delivering = true;
            drop(state);
            let _delivery = Delivery(self);
            run_callbacks(&self.runner, || run(completion));
        }
        true
    }

    fn pass_awaited(&self, position: u64, event: &Event, if_busy: IfBusy) -> bool {
        match if_busy {
            IfBusy::Wait => event.wait_unchecked(),
            IfBusy::Return if event.is_complete() => {}
            IfBusy::Return => return false,
        }
        let mut state = lock(&self.state);
        if state.entries.pop_front_if(|(at, _)| *at == position).is_some() {
            tsan::release(self.tsan_name());
            self.note_oldest(&state);
        }
        true
    }

    /// See [`Signal::pending_on`].
    pub(crate) fn pending_on(&self, position: u64) -> Option<(&Arc<Runner>, u64)> {
        (!self.are_delivered(position)).then_some((&self.runner, position))
    }

    /// See [`Signal::prerequisites`].
    pub(crate) fn prerequisites(&self, position: u64) -> Vec<Arc<dyn Signal>> {
        let signal = |(_, entry): &(u64, Entry<T>)| match entry {
            Entry::Awaited(event) => event.signal().cloned(),
            Entry::Own(_) => None,
        };
        lock(&self.state).entries.iter().take_while(|&&(at, _)| at <= position).filter_map(signal).collect()
    }
}

/// Ends the delivery of one completion when it is dropped, so also if that panics.
struct Delivery<'a, T>(&'a Completions<T>);

impl<T> Drop for Delivery<'_, T> {
    fn drop(&mut self) {
        let mut state = lock(&self.0.state);
        state.is_delivering = false;
        tsan::release(self.0.tsan_name());
        self.0.note_oldest(&state);
        if state.waiters > 0 {
            self.0.has_delivered.notify_all();
        }
    }
}

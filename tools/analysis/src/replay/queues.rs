//! Work whose device times are still to come, and what can be said of it if they never do.

use super::memory::Release;
use super::{Call, Progress};
use offload_trace::{Activity, Event, Interval, Language};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// Work on one queue runs in order. What a thread waits for is on a queue of that thread's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Queue {
    Chosen { device: i32, language: Language, position: u16 },
    OfThread { device: i32, thread: u32 },
}

impl Queue {
    #[inline]
    fn of(call: &Call) -> Self {
        let Event { device, language, queue, .. } = call.event;
        match queue {
            Some(queue) => Self::Chosen { device, language, position: queue.position },
            None => Self::OfThread { device, thread: call.thread.id },
        }
    }
}

#[derive(Default)]
struct QueueState {
    last_submitted: Option<(Language, u64)>,
    /// The serial of the latest work that is done, and when it ended.
    last_done: (u64, u64),
    /// The serial of a wait for other queues that no work has followed yet.
    last_wait: Option<u64>,
}

pub(super) struct Awaited {
    pub(super) call: Call,
    /// Releases that are queued directly behind it.
    pub(super) releases: Vec<Release>,
    /// The serial of a wait for other queues that is directly ahead of it.
    wait: Option<u64>,
}

#[derive(Default)]
pub(super) struct Queues {
    awaited: FxHashMap<(Language, u64), Awaited>,
    states: FxHashMap<Queue, QueueState>,
    /// The serial at which a pause last ended.
    resumed: Option<u64>,
}

/// When a device says that its work is done.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reports {
    /// Before it starts the next.
    AtOnce,
    /// When a thread next waits for it, as a GPU does. This says whether one was waiting when the trace ended.
    AfterWaits { is_waited_for: bool },
    /// The trace has lost events, and perhaps those.
    Lost,
}

impl Queues {
    #[inline]
    pub(super) fn submit(&mut self, call: &Call) {
        let (state, key) = (self.states.entry(Queue::of(call)).or_default(), (call.event.language, call.event.id));
        state.last_submitted = Some(key);
        self.awaited.insert(key, Awaited { call: *call, releases: Vec::new(), wait: state.last_wait.take() });
    }

    /// The queue of `wait` is held back until others have done their work so far.
    pub(super) fn hold(&mut self, wait: &Call) {
        self.states.entry(Queue::of(wait)).or_default().last_wait = Some(wait.serial);
    }

    /// Any queue may now have work that the trace lacks.
    pub(super) fn resume(&mut self, serial: u64) {
        self.resumed = Some(serial);
    }

    #[inline]
    pub(super) fn get(&mut self, event: &Event) -> Option<&mut Awaited> {
        self.awaited.get_mut(&(event.language, event.id))
    }

    /// The last work on the queue of `call`, unless that is done.
    #[inline]
    pub(super) fn ahead_of(&mut self, call: &Call) -> Option<&mut Awaited> {
        if self.awaited.is_empty() {
            return None;
        }
        self.awaited.get_mut(&self.states.get(&Queue::of(call))?.last_submitted?)
    }

    #[inline]
    pub(super) fn complete(&mut self, execution: &Event) -> Option<Awaited> {
        let awaited = self.awaited.remove(&(execution.language, execution.id))?;
        if let Some(state) = self.states.get_mut(&Queue::of(&awaited.call)) {
            state.last_done = state.last_done.max((awaited.call.serial, execution.execution.end));
        }
        Some(awaited)
    }

    /// When the oldest work was submitted, or `now`. `None` if there is so much that looking through it again and again
    /// would take quadratic time.
    pub(super) fn oldest(&mut self, now: u64, limit: usize) -> Option<u64> {
        if self.awaited.capacity() <= limit {
            return Some(self.awaited.values().map(|awaited| awaited.call.begin).min().unwrap_or(now));
        }
        if self.awaited.len() < self.awaited.capacity() / 8 {
            self.awaited.shrink_to_fit();
        }
        None
    }

    /// The work that has no device times, with its progress and its time until its `cut`, in the order of submission.
    pub(super) fn finish(self, cut: impl Fn(&Call) -> u64, reports: impl Fn(i32) -> Reports) -> Vec<(Call, Interval)> {
        let mut queues = BTreeMap::<Queue, Vec<&Awaited>>::new();
        for awaited in self.awaited.values() {
            queues.entry(Queue::of(&awaited.call)).or_default().push(awaited);
        }
        let is_pending = |work: &&Awaited| work.call.serial > self.states[&Queue::of(&work.call)].last_done.0;
        let pending = || self.awaited.values().filter(is_pending).map(|work| &work.call);
        let oldest = pending().map(|call| call.serial).min();
        let oldest_upload =
            pending().filter(|call| call.event.activity == Activity::Upload).map(|call| call.serial).min();
        // Another queue holds work back by a wait, or by an upload of data that the work may use.
        let may_wait_for_another = |work: &Awaited| {
            work.wait.is_some_and(|wait| oldest.is_some_and(|oldest| oldest < wait))
                || work.call.event.queue.is_some() && oldest_upload.is_some_and(|upload| upload < work.call.serial)
        };
        // A pause may hide work that is ahead of it.
        let may_be_held = |work: &Awaited| {
            let last_done = self.states[&Queue::of(&work.call)].last_done.0;
            let follows_pause = |resumed| (last_done..work.call.serial).contains(&resumed);
            may_wait_for_another(work) || work.call.event.queue.is_some() && self.resumed.is_some_and(follows_pause)
        };
        let mut judged = Vec::new();
        for (queue, mut all) in queues {
            all.sort_by_key(|work| work.call.serial);
            let first = all.iter().position(is_pending).unwrap_or(all.len());
            let kernels =
                Vec::from_iter((first..all.len()).filter(|&at| all[at].call.event.activity == Activity::Kernel));
            let head = match (reports(all[0].call.event.device), &kernels[..]) {
                (Reports::AtOnce, _) => all.get(first).map(|work| (first, may_be_held(work))),
                // Copies do not hang.
                (Reports::AfterWaits { is_waited_for: true }, &[only]) => {
                    Some((only, all[only].wait.is_some() || self.resumed.is_some()))
                }
                _ => None,
            };
            judged.extend(all.iter().enumerate().map(|(index, Awaited { call, .. })| {
                let none = Interval { start: call.begin, end: call.begin };
                let (progress, time) = match head {
                    Some((head, false)) if index == head => {
                        let start = call.begin.max(self.states[&queue].last_done.1);
                        (Progress::Unfinished, Interval { start, end: cut(call).max(start) })
                    }
                    Some((head, _)) if index > head => (Progress::NeverStarted, none),
                    _ => (Progress::Unconfirmed, none),
                };
                (Call { progress, ..*call }, time)
            }));
        }
        judged.sort_by_key(|(call, _)| call.serial);
        judged
    }
}

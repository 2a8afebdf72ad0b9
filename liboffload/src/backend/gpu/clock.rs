//! Puts the times of a GPU's events on the host's clock.

use super::api::{Api, output};
use super::context::{Context, Pooled, Resource};
use super::table::Handle;
use crate::sync::{Mutex, Rank, lock};
use crate::{Result, Timing};
use std::sync::{Arc, Weak};

/// Drivers give the time between two events in single precision, which is finer than 100 ns for this long.
const ANCHOR_LIFE_NANOSECONDS: u64 = 1_000_000_000;

/// An event whose time on the host's clock is known.
struct Anchor {
    event: Handle,
    time: u64,
    /// Weak, since the context keeps the latest anchor. Whoever uses an anchor holds the context too.
    context: Weak<Context>,
}

impl Drop for Anchor {
    fn drop(&mut self) {
        self.context.upgrade().inspect(|context| context.put(Resource::TimedEvent, self.event));
    }
}

pub(super) struct Clock(Mutex<Option<Arc<Anchor>>>);

impl Default for Clock {
    fn default() -> Self {
        Self(Mutex::with_rank(Rank::GpuClock, None))
    }
}

impl Clock {
    fn anchor(context: &Arc<Context>, now: u64) -> Result<Arc<Anchor>> {
        let mut latest = lock(&context.clock.0);
        if let Some(anchor) = latest.as_ref().filter(|anchor| now < anchor.time + ANCHOR_LIFE_NANOSECONDS) {
            return Ok(Arc::clone(anchor));
        }
        // On an idle stream, the event happens between the two readings.
        let stream = context.borrow(Resource::Stream)?;
        let mut anchor =
            Anchor { event: context.take(Resource::TimedEvent)?, time: 0, context: Arc::downgrade(context) };
        anchor.time = context.call_on_handles(|api| {
            let before = Timing::now();
            // SAFETY: both handles are live.
            unsafe { api.record_event(anchor.event, stream.handle).and_then(|()| api.await_event(anchor.event)) }?;
            Ok(before.midpoint(Timing::now()))
        })?;
        Ok(Arc::clone(latest.insert(Arc::new(anchor))))
    }

    /// Gives up the event that it holds, when the context is going.
    pub(super) fn stop(&self) -> Option<Handle> {
        lock(&self.0).take().map(|anchor| anchor.event)
    }
}

/// Times one operation on a stream.
pub(super) struct Stopwatch {
    anchor: Arc<Anchor>,
    submitted_at: u64,
    start: Pooled,
}

impl Stopwatch {
    pub(super) fn start(context: &Arc<Context>, stream: Handle) -> Result<Self> {
        let anchor = Clock::anchor(context, Timing::now())?;
        Ok(Self { anchor, submitted_at: Timing::now(), start: record(context, Resource::TimedEvent, stream)? })
    }

    /// `end` is a timed event that has happened. The two clocks agree only to a few microseconds, so the result is moved
    /// to lie where it must: after the submission and `not_before`, and in the past.
    pub(super) fn read(&self, end: &Pooled, not_before: u64) -> Timing {
        let (earliest, now) = (self.submitted_at.max(not_before), Timing::now());
        let between = |from, to| {
            // SAFETY: both events are live and have happened.
            let measure = |api: &Api, time| unsafe {
                api.elapsed(time, from, to).or_else(|_| api.elapsed_before_12_8(time, from, to))
            };
            let milliseconds = end.context.call_on_handles(|api| output(|time| measure(api, time)));
            milliseconds.ok().map(|milliseconds| (f64::from(milliseconds) * 1e6) as u64)
        };
        let duration = between(self.start.handle, end.handle).unwrap_or(u64::MAX).min(now.saturating_sub(earliest));
        let start =
            between(self.anchor.event, self.start.handle).map_or(0, |since| self.anchor.time.saturating_add(since));
        let start = start.min(now - duration).max(earliest);
        Timing { start, end: start + duration }
    }
}

/// An event of the given kind, at the end of the work that is on `stream`.
pub(super) fn record(context: &Arc<Context>, kind: Resource, stream: Handle) -> Result<Pooled> {
    let event = context.borrow(kind)?;
    // SAFETY: both handles are live.
    context.call_on_handles(|api| unsafe { api.record_event(event.handle, stream) })?;
    Ok(event)
}

//! Puts the times of a GPU's events on the host's clock.

use super::api::{Api, output};
use super::context::{Context, Pooled, Resource};
use super::table::Handle;
use crate::sync::{Mutex, Rank, lock};
use crate::{Result, Timing};
use std::sync::Arc;

/// Drivers give the time between two events in single precision, which is finer than 100 ns for this long.
const REFERENCE_LIFE_NANOSECONDS: u64 = 1_000_000_000;

/// An event whose time on the host's clock is known.
struct Reference {
    event: Pooled,
    time: u64,
}

pub(super) struct Clock {
    context: Arc<Context>,
    latest: Mutex<Option<Arc<Reference>>>,
}

impl Clock {
    pub(super) fn new(context: &Arc<Context>) -> Self {
        Self { context: Arc::clone(context), latest: Mutex::with_rank(Rank::GpuClock, None) }
    }

    /// Starts to time the next operation on `stream`.
    pub(super) fn start_stopwatch(&self, stream: Handle) -> Result<Stopwatch> {
        let (reference, submitted_at) = (self.reference(Timing::now())?, Timing::now());
        Ok(Stopwatch { reference, submitted_at, start: self.context.record_event(Resource::TimedEvent, stream)? })
    }

    fn reference(&self, now: u64) -> Result<Arc<Reference>> {
        let mut latest = lock(&self.latest);
        if let Some(reference) = latest.as_ref().filter(|latest| now < latest.time + REFERENCE_LIFE_NANOSECONDS) {
            return Ok(Arc::clone(reference));
        }
        // On an idle stream, the event happens between the two readings.
        let (stream, event) = (self.context.borrow(Resource::Stream)?, self.context.borrow(Resource::TimedEvent)?);
        let time = self.context.call_on_handles(|api| {
            let before = Timing::now();
            // SAFETY: both handles are live.
            unsafe { api.record_event(event.handle, stream.handle).and_then(|()| api.await_event(event.handle)) }?;
            Ok(before.midpoint(Timing::now()))
        })?;
        Ok(Arc::clone(latest.insert(Arc::new(Reference { event, time }))))
    }
}

/// Times one operation on a stream.
pub(super) struct Stopwatch {
    reference: Arc<Reference>,
    submitted_at: u64,
    start: Pooled,
}

impl Stopwatch {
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
        let start = between(self.reference.event.handle, self.start.handle)
            .map_or(0, |since| self.reference.time.saturating_add(since));
        let start = start.min(now - duration).max(earliest);
        Timing { start, end: start + duration }
    }
}

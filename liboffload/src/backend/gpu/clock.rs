//! Puts the times of a GPU's events on the host's clock.

use super::api::{Api, output};
use super::context::{Context, Pooled, Resource};
use super::table::{Handle, Status};
use crate::sync::{Mutex, Rank, lock};
use crate::{Result, Timing};
use std::sync::Arc;

// All times are in nanoseconds.

/// Drivers give the time between two events in single precision, which is finer than 100 ns for this long.
const REFERENCE_LIFE: u64 = 1_000_000_000;
/// How long a submission waits for a better reference than the one it has.
const PATIENCE: u64 = 200_000;
const ATTEMPTS: u32 = 3;
const GOOD_ERROR: u64 = 10_000;
/// The two clocks drift apart by no more than one part in this many.
const DRIFT: u64 = 10_000;

/// An event whose time on the host's clock is known.
struct Reference {
    event: Pooled,
    time: u64,
    /// How far off that may be.
    error: u64,
}

impl Reference {
    fn error_at(&self, now: u64) -> u64 {
        self.error + now.saturating_sub(self.time) / DRIFT
    }
}

struct Latest {
    reference: Arc<Reference>,
    renew_at: u64,
}

pub(super) struct Clock {
    context: Arc<Context>,
    latest: Mutex<Option<Latest>>,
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
        if let Some(latest) = latest.as_ref().filter(|latest| now < latest.renew_at) {
            return Ok(Arc::clone(&latest.reference));
        }
        let mut best = latest.as_ref().map(|latest| Arc::clone(&latest.reference));
        for _ in 0..ATTEMPTS {
            let Some(fresh) = self.observe(if best.is_some() { PATIENCE } else { u64::MAX })? else { break };
            best = best.filter(|best| best.error_at(now) < fresh.error).or_else(|| Some(Arc::new(fresh)));
            if best.as_ref().is_some_and(|best| best.error_at(now) <= GOOD_ERROR) {
                break;
            }
        }
        let reference = best.expect("the first reference is waited for");
        let life = if reference.error_at(now) <= GOOD_ERROR { REFERENCE_LIFE } else { REFERENCE_LIFE / 10 };
        *latest = Some(Latest { reference: Arc::clone(&reference), renew_at: Timing::now() + life });
        Ok(reference)
    }

    /// Records an event, which happens between the last poll that misses it and the first that sees it. That can be long
    /// after the call, since an idle stream may share its hardware queue with a busy one.
    fn observe(&self, patience: u64) -> Result<Option<Reference>> {
        let (stream, event) = (self.context.borrow(Resource::Stream)?, self.context.borrow(Resource::TimedEvent)?);
        let start = Timing::now();
        // SAFETY: both handles are live.
        let between = self.context.call_on_handles(|api| unsafe {
            api.record_event(event.handle, stream.handle)?;
            let mut missed_at = start;
            while missed_at - start < patience {
                let polled_at = Timing::now();
                match api.query_event(event.handle) {
                    Err(error) if error.status == Status::NOT_READY => missed_at = polled_at,
                    outcome => return outcome.map(|()| Some((missed_at, Timing::now()))),
                }
            }
            Ok(None)
        })?;
        Ok(between.map(|(before, after)| Reference {
            event,
            time: before.midpoint(after),
            error: (after - before) / 2,
        }))
    }
}

/// Times one operation on a stream.
pub(super) struct Stopwatch {
    reference: Arc<Reference>,
    submitted_at: u64,
    start: Pooled,
}

impl Stopwatch {
    /// Like [`Self::read`], for the moment at which it started.
    pub(super) fn read_start(&self, not_before: u64) -> Timing {
        let end = self.read(&self.start, not_before).end;
        Timing { start: end, end }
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
        let start = between(self.reference.event.handle, self.start.handle)
            .map_or(0, |since| self.reference.time.saturating_add(since));
        let start = start.min(now - duration).max(earliest);
        Timing { start, end: start + duration }
    }
}

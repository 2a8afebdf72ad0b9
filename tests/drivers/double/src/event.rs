//! Events: a point in a stream, and the time at which the stream got there.

use crate::engine;
use crate::objects::{Event, Handle, Point, Work};
use crate::state::{Locked, State};
use crate::status::{NOT_READY, Result, broken, require};
use std::sync::Arc;
use std::time::Instant;

const BLOCKING_SYNC: u32 = 1;
const DISABLE_TIMING: u32 = 2;

impl State {
    pub(crate) fn create_event(&mut self, flags: u32) -> Result<Handle> {
        let (context, handle) = (self.current()?, self.new_handle());
        require!(
            flags & !(BLOCKING_SYNC | DISABLE_TIMING) == 0,
            INVALID_VALUE,
            "the double has no event flags {flags:#x}"
        );
        self.events.0.insert(handle, Event { context, flags, record: None });
        Ok(handle)
    }

    pub(crate) fn destroy_event(&mut self, handle: Handle) -> Result {
        self.point_of(handle)?;
        self.events.0.remove(&handle);
        Ok(())
    }

    pub(crate) fn record(&mut self, event: Handle, stream: Handle) -> Result {
        let (stream, context) = self.stream(stream)?;
        require!(
            self.events.get(event)?.context == context,
            INVALID_HANDLE,
            "the event and the stream differ in device"
        );
        let time = Arc::default();
        // Recording takes the device time too, so a caller that records before each query never sees the end.
        let own = self.streams.get(stream)?;
        if matches!(own.queue.back(), Some(Work::Record(_))) {
            own.not_ready_answers = 0;
        }
        let point = self.submit(stream, Work::Record(Arc::clone(&time)))?;
        self.events.get(event)?.record = Some((point, time));
        Ok(())
    }

    /// The stream may be another device's.
    pub(crate) fn wait_for_event(&mut self, stream: Handle, event: Handle, flags: u32) -> Result {
        require!(flags == 0, INVALID_VALUE, "the flags of a wait must be 0");
        let (stream, _) = self.stream(stream)?;
        self.point_of(event)?.map_or(Ok(()), |point| self.submit(stream, Work::Wait(point)).map(drop))
    }

    fn point_of(&mut self, event: Handle) -> Result<Option<Point>> {
        let event = self.events.get(event)?;
        let (context, point) = (event.context, event.record.as_ref().map(|record| record.0));
        self.usable(context)?;
        Ok(point)
    }
}

/// Queries or waits. An event that was never recorded is complete.
pub(crate) fn check(state: &mut Locked, event: Handle, how: fn(&mut Locked, Point) -> Result) -> Result {
    state.point_of(event)?.map_or(Ok(()), |point| how(state, point))
}

pub(crate) fn milliseconds_between(state: &mut Locked, start: Handle, end: Handle) -> Result<f32> {
    let contexts = (state.events.get(start)?.context, state.events.get(end)?.context);
    require!(contexts.0 == contexts.1, INVALID_HANDLE, "the two events differ in device");
    state.usable(contexts.0)?;
    let mut time_of = |handle| -> Result<Instant> {
        let event = state.events.get(handle)?;
        require!(event.flags & DISABLE_TIMING == 0, INVALID_HANDLE, "the event was made without timing");
        let (point, time) =
            event.record.clone().ok_or_else(|| broken!(INVALID_HANDLE, "the event was never recorded"))?;
        engine::poll(state, point);
        time.get().copied().ok_or(NOT_READY.into())
    };
    let (start, end) = (time_of(start)?, time_of(end)?);
    Ok(((end - start).as_secs_f32() - (start - end).as_secs_f32()) * 1e3)
}

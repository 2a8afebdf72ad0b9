//! Streams: the order of work. The engine decides when it runs.

use crate::objects::{Handle, Point, Stream, StreamKind, Work};
use crate::settings::SETTINGS;
use crate::state::{Locked, State};
use crate::status::{NOT_READY, Result, require};
use crate::{engine, log};
use serde_json::json;
use std::collections::VecDeque;
use std::sync::Arc;

impl Stream {
    fn close(&mut self) {
        self.is_closed = true;
        self.requests.notify_one();
    }
}

impl State {
    pub(crate) fn add_stream(&mut self, context: Handle, kind: StreamKind) -> Handle {
        let handle = self.new_handle();
        log::write(|| json!({"new_stream": handle, "kind": format!("{kind:?}")}));
        let stream = Stream {
            context,
            kind,
            is_closed: false,
            queue: VecDeque::new(),
            submitted: 0,
            wanted: 0,
            done: 0,
            deadline: None,
            not_ready_answers: 0,
            has_engine: false,
            requests: Arc::default(),
        };
        self.streams.0.insert(handle, stream);
        handle
    }

    pub(crate) fn create_stream(&mut self, flags: u32) -> Result<Handle> {
        let context = self.current()?;
        require!(flags <= 1, INVALID_VALUE, "{flags:#x} are not flags of a stream");
        Ok(self.add_stream(context, if flags == 0 { StreamKind::Blocking } else { StreamKind::NonBlocking }))
    }

    pub(crate) fn destroy_stream(&mut self, handle: Handle) -> Result {
        require!(handle > LAST_SPECIAL, INVALID_HANDLE, "the null stream cannot be destroyed");
        let end = self.end_of(handle)?;
        self.streams.get(handle)?.close();
        engine::start(self, end);
        Ok(())
    }

    pub(crate) fn close_streams(&mut self, context: Handle) {
        let own = self
            .streams
            .0
            .values_mut()
            .filter(|stream| stream.context == context && stream.kind != StreamKind::Default);
        for stream in own {
            stream.close();
        }
    }

    /// The stream that a caller's handle means, and its context.
    pub(crate) fn stream(&mut self, handle: Handle) -> Result<(Handle, Handle)> {
        if handle <= LAST_SPECIAL {
            let context = self.current()?;
            return Ok((self.usable(context)?.default_stream, context));
        }
        let Stream { context, is_closed, .. } = *self.streams.get(handle)?;
        require!(!is_closed, INVALID_HANDLE, "the stream {handle:#x} has been destroyed");
        self.usable(context)?;
        Ok((handle, context))
    }

    /// A stream that is about to get a copy. CUDA wants its context to be current.
    pub(crate) fn stream_for_work(&mut self, handle: Handle) -> Result<Handle> {
        let (stream, context) = self.stream(handle)?;
        if SETTINGS.is_cuda() {
            self.require_current(context, "stream")?;
        }
        Ok(stream)
    }

    pub(crate) fn end_of(&mut self, handle: Handle) -> Result<Point> {
        let (stream, _) = self.stream(handle)?;
        require!(!self.captures.contains_key(&stream), INVALID_VALUE, "the stream {stream:#x} is being captured");
        self.sync_with_null_stream(stream)?;
        Ok(Point { stream, count: self.streams.get(stream)?.submitted })
    }

    pub(crate) fn submit(&mut self, stream: Handle, work: Work) -> Result<Point> {
        if let Some(captured) = self.captures.get_mut(&stream) {
            captured.push(work);
            return Ok(Point { stream, count: 0 });
        }
        self.sync_with_null_stream(stream)?;
        self.wait_for_hardware_queue(stream)?;
        self.append(stream, work)
    }

    /// Streams get their queues in turn, and a queue does its work in the order of submission.
    fn wait_for_hardware_queue(&mut self, stream: Handle) -> Result {
        let Some(queues) = SETTINGS.queues else { return Ok(()) };
        let context = self.streams.get(stream)?.context;
        let all = Vec::from_iter(self.streams.0.iter().filter(|(_, other)| other.context == context));
        let queue = all.iter().position(|(handle, _)| **handle == stream).unwrap_or(0) % queues;
        let sharing = all.into_iter().skip(queue).step_by(queues.get());
        let ahead = sharing.filter(|(handle, other)| **handle != stream && other.done < other.submitted);
        let ends = Vec::from_iter(ahead.map(|(&stream, other)| Point { stream, count: other.submitted }));
        ends.into_iter().try_for_each(|end| self.append(stream, Work::Wait(end)).map(drop))
    }

    pub(crate) fn submit_host_work(&mut self, stream: Handle, work: Work) -> Result {
        let (stream, _) = self.stream(stream)?;
        let end = self.submit(stream, work)?;
        engine::start_within(self, end, engine::HOST_FUNCTION_DELAY);
        Ok(())
    }

    fn sync_with_null_stream(&mut self, stream: Handle) -> Result {
        let Stream { context, kind, .. } = *self.streams.get(stream)?;
        let other_kind = match kind {
            StreamKind::Default => StreamKind::Blocking,
            StreamKind::Blocking => StreamKind::Default,
            StreamKind::NonBlocking => return Ok(()),
        };
        let is_captured_peer = |(handle, other): (_, &Stream)| {
            other.context == context && other.kind == other_kind && self.captures.contains_key(handle)
        };
        let joins_capture = self.streams.0.iter().any(is_captured_peer);
        require!(!joins_capture, INVALID_VALUE, "the null stream is used while a blocking stream is being captured");
        let is_ahead =
            |other: &Stream| other.context == context && other.kind == other_kind && other.done < other.submitted;
        let ahead = self.streams.0.iter().filter(|(_, other)| is_ahead(other));
        let ends: Vec<_> = ahead.map(|(&stream, other)| Point { stream, count: other.submitted }).collect();
        ends.into_iter().try_for_each(|end| self.append(stream, Work::Wait(end)).map(drop))
    }

    fn append(&mut self, handle: Handle, work: Work) -> Result<Point> {
        let stream = self.streams.get(handle)?;
        stream.queue.push_back(work);
        stream.submitted += 1;
        Ok(Point { stream: handle, count: stream.submitted })
    }
}

/// Null, and the vendors' names for the legacy and the per-thread stream.
const LAST_SPECIAL: Handle = 2;

/// Waits, and then reports any fault.
pub(crate) fn synchronize(state: &mut Locked, point: Point) -> Result {
    engine::finish(state, point);
    let context = state.streams.get(point.stream)?.context;
    state.usable(context).map(drop)
}

pub(crate) fn query(state: &mut Locked, point: Point) -> Result {
    if engine::poll(state, point) { synchronize(state, point) } else { Err(NOT_READY.into()) }
}

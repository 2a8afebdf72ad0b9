//! Applies a trace's annotations to its replay.

use super::{Hidden, Issue, Observer, Range, RangeKind, Replay};
use crate::Result;
use offload_trace::{Activity, Annotated, Annotation, Geometry, Interval, MemoryChange};

impl<O: Observer> Replay<'_, O> {
    #[inline(never)]
    pub(super) fn annotate(&mut self, annotated: &Annotated) -> Result<()> {
        let Annotated { time, thread, stream, annotation } = *annotated;
        self.move_to(time, stream);
        match annotation {
            Annotation::HiddenWork { device, execution, .. } => {
                let start = if execution.start == 0 { self.resumed.unwrap_or(time) } else { execution.start };
                self.observer.other_work(device, Interval { start: start.max(self.settled), ..execution });
            }
            Annotation::PushRange { domain, name } => {
                let range = self.ranges.push(thread.id, domain, RangeKind::Range, name, time);
                self.open(range, time)?;
            }
            Annotation::PopRange { domain } => {
                let range = self.ranges.pop(thread.id, domain);
                self.close(range, time)?;
            }
            Annotation::StartRange { id, name } => {
                let range = self.ranges.start(id, name, time);
                self.open(range, time)?;
            }
            Annotation::EndRange { id } => {
                let range = self.ranges.end(id);
                self.close(range, time)?;
            }
            Annotation::Marker { name } => {
                let marker = self.ranges.push(thread.id, 0, RangeKind::Marker, name, time);
                self.ranges.pop(thread.id, 0);
                self.open(marker, time)?;
                self.close(marker, time)?;
            }
            Annotation::Pause => _ = self.paused_since.get_or_insert(time),
            Annotation::Resume => {
                self.tell_pause(time)?;
                (self.paused_since, self.resumed) = (None, Some(time));
                self.queues.resume(self.outcome.events);
            }
            Annotation::Hidden(MemoryChange { activity, device, address, bytes, .. }) => match activity {
                Activity::Allocate => self.memory.allocate((device, address), bytes, time, self.observer)?,
                Activity::Free => self.memory.free((device, address), time, self.observer)?,
                _ => {}
            },
            Annotation::Replaced { address, hash } => self.observer.replaced(thread, address, hash),
            Annotation::Geometry(geometry) => self.set_geometry(stream, geometry),
            Annotation::TaskCreated { id } => {
                self.tasks.insert(id, (Issue { thread, time }, self.ranges.scope(thread.id)));
            }
            Annotation::TaskStarted { id } => self.streams[stream].task = self.tasks.remove(&id),
            _ => {}
        }
        Ok(())
    }

    /// Tells of the pause so far, if there is one.
    pub(super) fn tell_pause(&mut self, now: u64) -> Result<()> {
        let Some(start) = self.paused_since.as_mut().map(|since| std::mem::replace(since, now)) else { return Ok(()) };
        self.observer.hidden(Hidden::Paused, Interval { start, end: now })
    }

    /// The pause comes first, so that the range's time can leave it out.
    fn open(&mut self, range: Option<Range>, begin: u64) -> Result<()> {
        self.tell_pause(begin)?;
        range.map_or(Ok(()), |range| self.observer.open_range(&range))
    }

    fn close(&mut self, range: Option<Range>, end: u64) -> Result<()> {
        self.tell_pause(end)?;
        range.map_or(Ok(()), |range| self.observer.close_range(&range, end))
    }

    fn set_geometry(&mut self, stream: usize, geometry: Geometry) {
        let kernel = self.streams[stream].stack.last_mut().filter(|call| call.event.activity == Activity::Kernel);
        let Some(kernel) = kernel else { return };
        kernel.geometry = geometry;
        if kernel.is_submission()
            && let Some(awaited) = self.queues.get(&kernel.event)
        {
            awaited.call.geometry = geometry;
        }
    }
}

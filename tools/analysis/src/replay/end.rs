//! What becomes of the calls and the work that are still open when a trace ends.

use super::queues::Reports;
use super::{Call, LastCall, Observer, Outcome, Progress, Replay};
use crate::Result;
use offload_trace::State;

impl<O: Observer> Replay<'_, O> {
    /// Ends what is still open, at the last moment at which the process is known to have lived.
    pub(super) fn finish(mut self) -> Result<Outcome> {
        let status = self.process.trace().status();
        if status.state == State::Unfinished && self.start.is_some() {
            let last_alive = self.process.last_alive().filter(|_| !status.has_gaps());
            self.outcome.span.end = self.outcome.span.end.max(last_alive.unwrap_or(0));
            self.outcome.cut = Some(self.outcome.span.end);
        }
        let end = self.outcome.span.end;
        let waited_for =
            Vec::from_iter(self.streams.iter().filter_map(|stream| Some(stream.stack.last()?.event.device)));
        for stream in 0..self.streams.len() {
            self.end_stream(stream)?;
        }
        let reports = |device| match device {
            _ if status.has_gaps() => Reports::Lost,
            _ if self.gpus.contains(&device) => Reports::AfterWaits { is_waited_for: waited_for.contains(&device) },
            _ => Reports::AtOnce,
        };
        for (call, time) in std::mem::take(&mut self.queues).finish(|call| self.last_heard(call), reports) {
            self.observer.work(&call, time)?;
        }
        for call in self.memory.finish(self.observer)? {
            let is_certain = reports(call.event.device) == Reports::AtOnce;
            let progress = if is_certain { Progress::NeverStarted } else { Progress::Unconfirmed };
            self.outcome.unreleased.push(Call { progress, ..call });
        }
        self.tell_pause(end)?;
        self.ranges.close_all(end, self.observer)?;
        // A task that runs in a pause leaves no start.
        if !status.has_gaps() && self.paused_since.is_none() && self.resumed.is_none() {
            self.outcome.unstarted_tasks = self.tasks.len() as u64;
        }
        Ok(Outcome { scopes: self.ranges.scopes, dropped_ranges: self.ranges.dropped, ..self.outcome })
    }

    /// Until when a call that has no end is known to have lasted.
    fn last_heard(&self, call: &Call) -> u64 {
        let finalized = self.finalized.get(&(call.event.language, call.event.device)).copied();
        finalized.filter(|&time| time > call.begin && self.outcome.cut.is_none()).unwrap_or(self.outcome.span.end)
    }

    fn end_stream(&mut self, index: usize) -> Result<()> {
        let end = self.streams[index].stack.last().map_or(0, |call| self.last_heard(call));
        let (stream, has_gaps) = (&mut self.streams[index], self.process.trace().status().has_gaps());
        for call in &mut stream.stack {
            let has_lost_its_end = has_gaps && call.event.activity.is_operation();
            call.progress = if has_lost_its_end { Progress::Unconfirmed } else { Progress::Unfinished };
        }
        if let Some(outermost) = stream.stack.first().copied().or(stream.last_call).filter(|_| !has_gaps) {
            self.outcome.last_calls.push(LastCall { outermost, innermost: stream.stack.last().copied() });
        }
        self.unwind(index, 0, end)
    }
}

//! What the host's side, and the order of queues, make of a kernel.

use super::state::page_of;
use super::supervisor::current_call;
use crate::block::Block;
use crate::caller::{Caller, Origin};
use crate::checker::Checker;
use crate::finding::Problem;
use crate::memory::{DeviceMemory, overlapping};
use crate::order::{Moment, ResultsWatch, is_atomic_update};
use frontend::lock;
use host_process::arch::{page_ceil, page_floor};
use liboffload::isolated::{Access, CodePlace, Effect, Verdict};
use std::sync::Arc;

/// One launch on an isolated device. Dropping it reports what was found.
pub(crate) struct Launch<'a> {
    checker: &'a Checker,
    origin: Arc<Origin>,
    now: Moment,
    watch: ResultsWatch,
    problems: Vec<Problem>,
}

impl<'a> Launch<'a> {
    pub(crate) fn new(checker: &'a Checker, caller: Caller<'_>) -> Self {
        let origin = caller.to_origin();
        let now = lock(&checker.memory).host.timeline.next(current_call().queue);
        Self { checker, origin, now, watch: ResultsWatch::default(), problems: Vec::new() }
    }

    /// Sees an access and its verdict before the kernel goes on, and may narrow that.
    pub(crate) fn review(&mut self, access: &Access, place: Option<CodePlace<'_>>, mut verdict: Verdict) -> Verdict {
        if verdict == Verdict::DEBUG {
            return verdict;
        }
        let mut memory = lock(&self.checker.memory);
        let DeviceMemory { blocks, host, .. } = &mut *memory;
        let problem = overlapping(blocks, page_of(access.fault)).next().filter(|_| place.is_some()).and_then(|block| {
            self.watch.judge(&mut host.results, block, access, (&self.now, &host.timeline.host), &mut verdict)
        });
        let written = match verdict {
            Verdict::Open { start, end } => start..end,
            // The whole page, since the instruction's width may be unknown.
            Verdict::Step if access.effect != Effect::Read => {
                page_floor(access.address)..page_ceil(access.address + access.bytes.max(1))
            }
            _ => 0..0,
        };
        // What the construct has mapped itself is gone before anything else could use it.
        let lasts = |block: &&Block| {
            (block.info.origin.construct, &block.info.origin.site) != (self.origin.construct, &self.origin.site)
        };
        for block in overlapping(blocks, written.clone()).filter(lasts) {
            let range = block.offsets(written.clone());
            host.results.before_write(block, range.clone(), &self.now, &host.timeline.host, &self.origin);
            host.before_new_data(block, range, &self.origin);
        }
        drop(memory);
        // Work on several queues may well update one sum.
        if let Some(problem) = problem.filter(|_| !place.is_some_and(is_atomic_update)) {
            let accessed_at = place.map(|place| self.checker.lines.of(place)).unwrap_or_default();
            self.problems.push(Problem { accessed_at, ..problem });
        }
        verdict
    }
}

impl Drop for Launch<'_> {
    fn drop(&mut self) {
        self.problems.drain(..).for_each(|problem| self.checker.report(&self.origin, problem));
        if std::mem::take(&mut lock(&self.checker.memory).host.results.has_forgotten) || self.watch.is_sampled {
            self.checker.note_sampled("launches whose use of other queues' results was followed only in part");
        }
    }
}

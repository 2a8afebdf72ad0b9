//! Hands findings, and the limits of the checks, to the log.

use crate::caller::Origin;
use crate::callers;
use crate::checker::Checker;
use crate::finding::{Finding, Frame, Problem};
use crate::log::Line;
use frontend::lock;

impl Checker {
    /// For a problem that this thread's current construct has. No lock may be held.
    pub(crate) fn report(&self, origin: &Origin, problem: Problem) {
        self.report_called(origin.finding(problem), callers::of_this_thread());
    }

    pub(crate) fn report_called(&self, finding: Finding, callers: Vec<Frame>) {
        if self.wants(finding.kind) {
            let line = Line::Called(finding, callers);
            lock(&self.log).count(line.clone());
            self.stop_if_chosen(&line);
        }
    }

    /// Counts one case in which a check looked at only a part. `what` must be the same for all such cases.
    pub fn note_sampled(&self, what: &str) {
        lock(&self.log).count(Line::Sampled(what.to_owned()));
    }
}

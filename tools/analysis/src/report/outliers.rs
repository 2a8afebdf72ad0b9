//! The processes of a large job that stand out.

use super::{Report, rows};
use crate::words::time;
use std::collections::BTreeSet;

/// Among more processes than this, a single one is lost from sight.
const SMALL_JOB: usize = 32;

impl Report {
    pub(super) fn is_large_job(&self) -> bool {
        self.processes.len() > SMALL_JOB
    }

    /// The first and a middling one, and those with the most and least device work, the longest, and the first to be cut.
    pub(crate) fn notable_processes(&self) -> BTreeSet<usize> {
        const AT_EACH_END: usize = 4;
        let mut by_work = Vec::from_iter(self.processes.iter().enumerate().filter(|(_, process)| process.events > 0));
        by_work.sort_by_key(|(_, process)| process.division.device_ns);
        let all = || by_work.iter();
        let ends = all().take(AT_EACH_END).chain(all().rev().take(AT_EACH_END));
        let others = [
            by_work.get(by_work.len() / 2),
            all().max_by_key(|(_, process)| process.division.total_ns()),
            all().max_by_key(|(_, process)| process.division.waiting_ns),
            all().filter(|(_, process)| process.cut_short).min_by_key(|(_, process)| process.end_ns),
        ];
        ends.chain(others.into_iter().flatten()).map(|&(index, _)| index).chain([0]).collect()
    }

    /// A comparison is of means, in which one slow rank among many does not show.
    pub(super) fn new_outlier(&self, before: &Self) -> Option<String> {
        let ((new, new_ratio), (old, old_ratio)) = (self.busiest()?, before.busiest()?);
        let (new_ns, old_ns) = (new.division.device_ns, old.division.device_ns);
        (self.is_large_job() && new_ratio > 1.5 * old_ratio && new_ns > old_ns).then(|| {
            format!(
                "the times are means, and hide that {} has {} of device work, {new_ratio:.1} times the mean; in the first \
                 run the most was {}",
                new.process,
                time(new_ns),
                time(old_ns)
            )
        })
    }

    /// With its device work as a multiple of the mean.
    fn busiest(&self) -> Option<(&rows::Process, f64)> {
        let busiest = self.active().max_by_key(|process| process.division.device_ns)?;
        Some((busiest, busiest.division.device_ns as f64 / self.division.device_ns.max(1) as f64))
    }
}

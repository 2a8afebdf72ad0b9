//! The sentences that a report starts with.

use super::amounts::GapSums;
use super::rows::Row;
use super::{Division, Report};
use crate::words::{self, counted, printable, time};

/// Any program may take this many nanoseconds to load.
pub(super) const USUAL_START_UP: u64 = 50_000_000;
const MAX_GAPS: usize = 3;
/// A smaller part of the devices' time or the run's, in percent, is not worth a sentence.
const MIN_GAP_SHARE: f64 = 2.0;

fn percent(part: u64, whole: u64) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}

impl Report {
    /// For several processes, the mean of those that have events.
    pub(crate) fn division(&self) -> Division {
        self.division
    }

    /// What matters most, in order. There is none for a run without events.
    pub(crate) fn headline(&self) -> Vec<String> {
        let sentences = [
            self.division_sentence(),
            self.start_up_sentence(),
            self.overhead_sentence(),
            self.balance_sentence(),
            self.longest_sentence(),
            self.pause_sentence(),
            self.cut_sentence(),
            self.doubt_sentence(),
        ];
        sentences.into_iter().flatten().chain(self.gap_sentences()).map(|sentence| printable(&sentence)).collect()
    }

    /// How long the command ran before any of its processes began to record; `None` for a part of the run.
    pub(super) fn start_up_ns(&self) -> Option<u64> {
        self.active().filter_map(|process| process.start_up_ns).min().filter(|_| self.selection.is_none())
    }

    fn division_sentence(&self) -> Option<String> {
        let Division { device_ns, waiting_ns, host_ns, kernel_ns, other_ns } = self.division;
        let total = Some(self.division.total_ns()).filter(|&total| total > 0)?;
        let [device, kernels, copies, other, waiting, host] =
            [device_ns, kernel_ns, self.division.copy_ns(), other_ns, waiting_ns, host_ns]
                .map(|part| format!("{:.1}%", percent(part, total)));
        let other = if other == "0.0%" { String::new() } else { format!(", {other} issued outside what is shown") };
        let whose = match self.active().count() {
            1 => "",
            _ if self.has_ranks() => " for the mean rank",
            _ => " for the mean process",
        };
        let part = self
            .selection
            .as_ref()
            .map(|selection| format!(" selected ({})", selection.in_words()))
            .unwrap_or_default();
        Some(format!(
            "Of {}{part}{whose}, {device} is device work ({kernels} kernels, {copies} copies{other}), {waiting} is waiting in the \
            runtime, and {host} is the host's own time.",
            time(total)
        ))
    }

    fn start_up_sentence(&self) -> Option<String> {
        let start_up = self.start_up_ns().filter(|&time| time > USUAL_START_UP.max(self.division.total_ns() / 20))?;
        Some(format!("Before that, the program took {} to reach its first range or start a device.", time(start_up)))
    }

    fn overhead_sentence(&self) -> Option<String> {
        if self.advice.is_given() {
            return Some("These times include the hashing for advice, most of which counts as waiting.".to_owned());
        }
        // Raising and recording an event takes some tens of nanoseconds.
        const DENSE: u64 = 300;
        let each = self.division.total_ns() / (self.events / self.active().count().max(1) as u64).max(1);
        let is_whole = self.selection.is_none() && self.events > 1000;
        (is_whole && each < DENSE).then(|| {
            format!("There is an event every {}, so recording them is itself a large part of these times.", time(each))
        })
    }

    fn balance_sentence(&self) -> Option<String> {
        let slowest = self.active().max_by_key(|process| process.division.device_ns)?;
        let (most, mean) = (slowest.division.device_ns, self.division.device_ns);
        let least = self.active().map(|process| process.division.device_ns).min()?;
        (self.active().count() > 1 && mean > 0).then(|| {
            let (name, ratio) = (&slowest.process, most as f64 / mean as f64);
            let (most, least) = (time(most), time(least));
            format!(
                "The slowest in device work is {name}, with {most}: {ratio:.2} times the mean. The least is {least}."
            )
        })
    }

    /// Ranks that wait for each other take equally long, and then there is none.
    fn longest_sentence(&self) -> Option<String> {
        let longest = self.active().max_by_key(|process| process.division.total_ns())?;
        let most = longest.division.total_ns();
        let ratio = most as f64 / self.division.total_ns().max(1) as f64;
        (ratio > 1.1).then(|| {
            format!("The slowest in all is {}, with {}: {ratio:.2} times the mean.", longest.process, time(most))
        })
    }

    fn pause_sentence(&self) -> Option<String> {
        let longest = self.processes.iter().map(|process| process.paused_ns).max().filter(|&paused| paused > 0)?;
        let up_to = if self.active().count() > 1 { "up to " } else { "" };
        Some(format!("The recording was paused for {up_to}{}, which these figures leave out.", time(longest)))
    }

    fn cut_sentence(&self) -> Option<String> {
        let cut = || self.active().filter(|process| process.cut_short);
        let first = cut().min_by_key(|process| process.end_ns)?;
        let at = time(first.end_ns);
        Some(match (self.processes.len(), cut().count()) {
            (1, _) => format!("The run was cut short at {at}."),
            (_, 1) => format!("At {at}, {} was cut short.", first.process),
            (_, count) => format!(
                "{} were cut short, the first being {} at {at}.",
                counted(count as u64, "process"),
                first.process
            ),
        })
    }

    fn doubt_sentence(&self) -> Option<String> {
        let is_unconfirmed = self.hotspots.iter().any(|row| row.sums.unconfirmed > 0);
        is_unconfirmed.then(|| {
            "Some work is not known to have run, so a device may have been busy when it seems idle.".to_owned()
        })
    }

    fn gap_sentences(&self) -> impl Iterator<Item = String> {
        let working = || self.devices.iter().filter(|device| device.has_gaps);
        let whole =
            working().fold(0u64, |sum, device| sum.saturating_add(device.busy_ns).saturating_add(device.idle_ns));
        let who = if working().count() > 1 { "Devices idle" } else { "The device idles" };
        let whose = if working().count() > 1 { "their" } else { "its" };
        let rows = self.idle_gaps.iter().map(move |row| (row, percent(row.sums.time_ns, whole)));
        let matters = |&(row, share): &(&Row<_, GapSums>, f64)| {
            share.min(percent(row.sums.time_ns, self.division.total_ns())) >= MIN_GAP_SHARE
        };
        rows.take_while(matters).take(MAX_GAPS).map(move |(Row { key, sums, .. }, share)| {
            let after = words::shortened(&key.after.shown());
            let place = match &key.before {
                None => format!("inside {after}"),
                Some(before) if *before == key.after && before.is_edge() => "throughout".to_owned(),
                Some(before) if *before == key.after => format!("between calls of {after}"),
                Some(before) => format!("between {after} and {}", words::shortened(&before.shown())),
            };
            let gaps = match sums.gaps {
                1 => format!("one gap of {}", time(sums.longest_ns)),
                gaps => format!("{} of up to {}", counted(gaps, "gap"), time(sums.longest_ns)),
            };
            format!("{who} {place}: {gaps}, or {share:.1}% of all {whose} time.")
        })
    }
}

//! How many gangs suit an OpenACC kernel that has a reduction across them.
//!
//! gcc has each gang add its part to the result in a compare-and-swap loop. Each success makes all other gangs try again,
//! so the time grows with the square of their number: 12 ms for enough of them to fill an H100 twice.

use memchr::memmem;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

/// What an H100 takes for each of many attempts on one word. The choice depends only on its cube root.
const ATTEMPT_SECONDS: f64 = 0.5e-9;
/// Old estimates fade slowly, since one kernel may serve large and small problems in turn, as in a multigrid cycle.
const KEPT_WORK: f64 = 0.9;
/// A loop that one lane runs for its warp passes the outcome on within this many bytes of PTX.
const BROADCAST_DISTANCE: usize = 400;

/// What one such kernel's launches have shown.
#[derive(Default)]
pub struct GangReduction {
    /// The seconds that a single gang would take, as the bits of an `f64`. 0 until a launch has been timed.
    work: AtomicU64,
}

impl GangReduction {
    /// The number for which the work and the reduction together take least. It is a multiple of `units`.
    pub fn gangs(&self, units: u32, resident: u32) -> u32 {
        match self.work() {
            0.0 => resident,
            work => (((work / ATTEMPT_SECONDS).cbrt() as u32 / units).max(1) * units).min(resident),
        }
    }

    /// `time` may include copies and waits. It then errs towards more gangs, whose cost stays below half of that time.
    pub fn note_launch(&self, gangs: u32, time: Duration) {
        let (gangs, time) = (f64::from(gangs), time.as_secs_f64());
        // Another GPU's attempts may be faster, so the reduction is never taken for all of the time.
        let share_of_one = (time - ATTEMPT_SECONDS * gangs * gangs / 2.0).max(time / 16.0);
        self.work.store((share_of_one * gangs).max(KEPT_WORK * self.work()).to_bits(), Ordering::Relaxed);
    }

    fn work(&self) -> f64 {
        f64::from_bits(self.work.load(Ordering::Relaxed))
    }
}

/// The names of the kernels in which one lane of a gang runs a compare-and-swap loop. A mistake changes only their speed.
pub(super) fn kernels_in<'a>(parts: &[&'a [u8]]) -> BTreeSet<&'a [u8]> {
    let mut names = BTreeSet::new();
    for text in parts {
        let starts = Vec::from_iter(memmem::find_iter(text, ".entry ").chain([text.len()]));
        for kernel in starts.windows(2).map(|ends| &text[ends[0] + ".entry ".len()..ends[1]]) {
            let body = &kernel[..memmem::find(kernel, b".func ").unwrap_or(kernel.len())];
            let is_broadcast = |at: usize| memmem::find(&body[at..body.len().min(at + BROADCAST_DISTANCE)], b"shfl.");
            if memmem::find_iter(body, ".cas.b").any(|at| is_broadcast(at).is_some()) {
                names.extend(body.split(|byte| b" (".contains(byte)).next());
            }
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Launches on a GPU whose attempts take `attempt` seconds, and gives the last time.
    fn launch(reduction: &GangReduction, works: impl IntoIterator<Item = f64>, attempt: f64) -> f64 {
        let time = |work: f64| {
            let gangs = reduction.gangs(132, 4224);
            let seconds = 10e-6 + work / f64::from(gangs) + attempt * f64::from(gangs).powi(2) / 2.0;
            reduction.note_launch(gangs, Duration::from_secs_f64(seconds));
            seconds
        };
        works.into_iter().map(time).reduce(|_, later| later).unwrap()
    }

    #[test]
    fn the_time_comes_near_the_least_for_any_work_and_gpu() {
        for work in [1e-5, 1e-2, 1.0, 1e3] {
            for attempt in [0.25e-9, 0.5e-9, 1e-9] {
                let time = |gangs: f64| 10e-6 + work / gangs + attempt * gangs * gangs / 2.0;
                let least = (1..=32).map(|count| time(f64::from(132 * count))).fold(f64::MAX, f64::min);
                let reached = launch(&GangReduction::default(), [work; 100], attempt);
                assert!(reached < 1.7 * least, "{work} {attempt}: {reached} against {least}");
            }
        }
    }

    #[test]
    fn small_problems_in_between_leave_a_large_one_its_gangs() {
        let reduction = GangReduction::default();
        launch(&reduction, [100.0].into_iter().chain([1e-4; 10]), ATTEMPT_SECONDS);
        assert!(reduction.gangs(132, 4224) > 4000);
    }
}

//! The figures of a report's rows. Their fields are the JSON's, which `docs/report-json.md` describes.

use super::tally::Counted;
use crate::replay::Progress;
use offload_trace::{Activity, Geometry};
use serde::Serialize;
use std::ops::AddAssign;

fn is_zero(number: &u64) -> bool {
    *number == 0
}

#[derive(Clone, Copy, Default, Serialize)]
pub(super) struct Amount {
    /// Those that ran, finished or not.
    pub(super) calls: u64,
    /// Of those that finished.
    pub(super) bytes: u64,
    pub(super) time_ns: u64,
    #[serde(skip_serializing_if = "is_zero")]
    pub(super) unfinished: u64,
    /// The part of the time that those took.
    #[serde(skip_serializing_if = "is_zero")]
    pub(super) unfinished_ns: u64,
    #[serde(skip_serializing_if = "is_zero")]
    pub(super) never_started: u64,
    #[serde(skip_serializing_if = "is_zero")]
    pub(super) unconfirmed: u64,
}

impl Amount {
    /// One operation.
    #[inline]
    pub(super) fn of(progress: Progress, bytes: u64, time_ns: u64) -> Self {
        let none = Self::default();
        match progress {
            Progress::Done | Progress::Submitted => Self { calls: 1, bytes, time_ns, ..none },
            Progress::Unfinished => Self { calls: 1, time_ns, unfinished: 1, unfinished_ns: time_ns, ..none },
            Progress::NeverStarted => Self { never_started: 1, ..none },
            Progress::Unconfirmed => Self { unconfirmed: 1, ..none },
        }
    }

    /// `None` if nothing was moved.
    pub(super) fn bytes_per_second(self) -> Option<f64> {
        let time_ns = self.time_ns.saturating_sub(self.unfinished_ns);
        (self.bytes > 0 && time_ns > 0).then(|| (self.bytes as f64 * 1e9 / time_ns as f64).round())
    }

    /// How many did not get to their end, by how far they got.
    pub(super) fn not_done(self) -> impl Iterator<Item = (Progress, u64)> {
        let all = [
            (Progress::Unfinished, self.unfinished),
            (Progress::NeverStarted, self.never_started),
            (Progress::Unconfirmed, self.unconfirmed),
        ];
        all.into_iter().filter(|&(_, count)| count > 0)
    }
}

impl AddAssign for Amount {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.calls += other.calls;
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.time_ns = self.time_ns.saturating_add(other.time_ns);
        self.unfinished += other.unfinished;
        self.unfinished_ns = self.unfinished_ns.saturating_add(other.unfinished_ns);
        self.never_started += other.never_started;
        self.unconfirmed += other.unconfirmed;
    }
}

/// Operations, by what they do.
#[derive(Clone, Copy, Default, Serialize)]
pub(super) struct Work {
    pub(super) kernels: Amount,
    pub(super) uploads: Amount,
    pub(super) downloads: Amount,
    /// Fills, and copies between devices.
    pub(super) other_transfers: Amount,
    pub(super) allocations: Amount,
    pub(super) frees: Amount,
    /// Of all three kinds of transfer together.
    pub(super) bytes_per_second: Option<f64>,
}

impl Work {
    pub(super) fn add(&mut self, counted: Counted, amount: Amount) {
        let Some((operation, amount)) = counted.on_device(amount) else { return };
        *match operation {
            Activity::Kernel => &mut self.kernels,
            Activity::Upload => &mut self.uploads,
            Activity::Download => &mut self.downloads,
            Activity::Allocate => &mut self.allocations,
            Activity::Free => &mut self.frees,
            _ => &mut self.other_transfers,
        } += amount;
        if operation.is_transfer() {
            self.bytes_per_second = self.transfers().bytes_per_second();
        }
    }

    pub(super) fn transfers(&self) -> Amount {
        sum([self.uploads, self.downloads, self.other_transfers])
    }

    pub(super) fn time_ns(&self) -> u64 {
        sum([self.kernels, self.transfers(), self.allocations, self.frees]).time_ns
    }
}

impl AddAssign for Work {
    fn add_assign(&mut self, other: Self) {
        self.kernels += other.kernels;
        self.uploads += other.uploads;
        self.downloads += other.downloads;
        self.other_transfers += other.other_transfers;
        self.allocations += other.allocations;
        self.frees += other.frees;
        self.bytes_per_second = self.transfers().bytes_per_second();
    }
}

impl Counted {
    /// The operation, and `amount` without time that is not the device's.
    pub(super) fn on_device(self, amount: Amount) -> Option<(Activity, Amount)> {
        match self {
            Self::Construct => None,
            Self::Operation(operation) => Some((operation, amount)),
            Self::Submission(operation) => Some((operation, Amount { time_ns: 0, ..amount })),
        }
    }
}

fn sum(amounts: impl IntoIterator<Item = Amount>) -> Amount {
    let mut total = Amount::default();
    for amount in amounts {
        total += amount;
    }
    total
}

/// The sums of a construct, or of one of the program's ranges.
#[derive(Clone, Copy, Default, Serialize)]
pub(super) struct CallSums {
    pub(super) calls: u64,
    /// What threads spent in it.
    pub(super) time_ns: u64,
    #[serde(flatten)]
    pub(super) work: Work,
}

impl AddAssign for CallSums {
    fn add_assign(&mut self, other: Self) {
        (self.calls, self.time_ns) = (self.calls + other.calls, self.time_ns.saturating_add(other.time_ns));
        self.work += other.work;
    }
}

/// The smallest and the largest of some grids or blocks.
#[derive(Clone, Copy, PartialEq, Serialize)]
pub(super) struct Extent {
    pub(super) least: [u32; 3],
    pub(super) most: [u32; 3],
}

/// How a kernel was launched, as far as that is known.
#[derive(Clone, Copy, Default, Serialize)]
pub(super) struct Launches {
    pub(super) grid: Option<Extent>,
    pub(super) block: Option<Extent>,
}

impl Launches {
    #[inline]
    pub(super) fn add(&mut self, Geometry { grid, block }: Geometry) {
        let extent = |sizes: [u32; 3]| {
            // OpenACC's workers may be known without its vector length, which stays 0.
            let all = [sizes[0], sizes[1].max(1), sizes[2].max(1)];
            (sizes != [0; 3]).then_some(Extent { least: all, most: all })
        };
        *self += Self { grid: extent(grid), block: extent(block) };
    }
}

impl AddAssign for Launches {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        let volume = |sizes: &[u32; 3]| sizes.map(u128::from).iter().product::<u128>();
        for (own, other) in [(&mut self.grid, other.grid), (&mut self.block, other.block)] {
            *own = match (*own, other) {
                (Some(own), Some(other)) if own != other => Some(Extent {
                    least: std::cmp::min_by_key(own.least, other.least, volume),
                    most: std::cmp::max_by_key(own.most, other.most, volume),
                }),
                (own, other) => own.or(other),
            };
        }
    }
}

/// How a kernel's time differs between processes. One that offloads and does not run it counts as 0.
#[derive(Clone, Default, Serialize)]
pub(super) struct Spread {
    /// How many ran it.
    pub(super) processes: u64,
    pub(super) least_ns: u64,
    pub(super) mean_ns: u64,
    pub(super) most_ns: u64,
    pub(super) slowest: String,
}

impl Spread {
    pub(super) fn add(&mut self, process: &str, time_ns: u64) {
        if self.processes == 0 || time_ns > self.most_ns {
            (self.most_ns, self.slowest) = (time_ns, process.to_owned());
        }
        self.least_ns = if self.processes == 0 { time_ns } else { self.least_ns.min(time_ns) };
        self.processes += 1;
    }
}

#[derive(Default, Serialize)]
pub(super) struct KernelSums {
    #[serde(flatten)]
    pub(super) amount: Amount,
    #[serde(flatten)]
    pub(super) launches: Launches,
    /// `None` unless several processes offload.
    pub(super) over_processes: Option<Spread>,
}

impl KernelSums {
    /// Completes its spread, now that the number of processes that offload is known.
    pub(super) fn finish(&mut self, processes: u64) {
        self.over_processes = self.over_processes.take().filter(|_| processes > 1).map(|spread| Spread {
            least_ns: if spread.processes < processes { 0 } else { spread.least_ns },
            mean_ns: self.amount.time_ns / processes,
            ..spread
        });
    }
}

#[derive(Default, Serialize)]
pub(super) struct GapSums {
    pub(super) gaps: u64,
    pub(super) time_ns: u64,
    pub(super) longest_ns: u64,
    pub(super) longest_start_ns: u64,
    pub(super) longest_process: String,
}

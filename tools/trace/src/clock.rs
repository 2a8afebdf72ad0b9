//! The clock of events. The processor's counter is read in half the time that the kernel's clock takes.

use host_process::arch;

fn read(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a valid place for the result.
    unsafe { libc::clock_gettime(clock, &raw mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// Nanoseconds of `CLOCK_MONOTONIC`, in which a trace gives all times.
pub fn monotonic() -> u64 {
    read(libc::CLOCK_MONOTONIC)
}

/// Nanoseconds since 1970.
pub(crate) fn calendar() -> u64 {
    read(libc::CLOCK_REALTIME)
}

#[derive(Clone, Copy)]
pub(crate) enum Clock {
    Counter,
    Kernel,
}

/// One moment on both clocks.
#[derive(Clone, Copy)]
pub(crate) struct Reading {
    pub(crate) ticks: u64,
    pub(crate) nanoseconds: u64,
}

impl Clock {
    /// The kernel keeps time by the counter only if that is steady, and the same on all processors.
    pub(crate) fn best() -> Self {
        let source = std::fs::read("/sys/devices/system/clocksource/clocksource0/current_clocksource");
        if source.is_ok_and(|source| source.trim_ascii_end() == arch::COUNTER_CLOCK_SOURCE.as_bytes()) {
            Self::Counter
        } else {
            Self::Kernel
        }
    }

    #[inline]
    pub(crate) fn ticks(self) -> u64 {
        match self {
            Self::Counter => arch::counter(),
            Self::Kernel => {
                std::hint::cold_path();
                monotonic()
            }
        }
    }

    /// Takes the best of a few tries, since the thread may be interrupted in one.
    pub(crate) fn reading(self) -> Reading {
        let attempt = |_| {
            let (before, nanoseconds, after) = (self.ticks(), monotonic(), self.ticks());
            let ticks = if matches!(self, Self::Kernel) { nanoseconds } else { before.midpoint(after) };
            (after.wrapping_sub(before), Reading { ticks, nanoseconds })
        };
        (0..3).map(attempt).min_by_key(|(gap, _)| *gap).expect("there were attempts").1
    }
}

impl Reading {
    /// The nanoseconds in a tick.
    pub(crate) fn tick_since(self, earlier: Self) -> f64 {
        self.nanoseconds.saturating_sub(earlier.nanoseconds).max(1) as f64
            / self.ticks.saturating_sub(earlier.ticks).max(1) as f64
    }
}

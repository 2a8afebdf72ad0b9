//! `teams` constructs in a region, and the two settings for them, of which each device has its own.

use super::place::Place;
use super::symbols::{Gomp, Provider};
use crate::device::MAX_DEVICES;
use crate::settings;
use std::ffi::{c_int, c_uint};
use std::sync::atomic::{AtomicI32, Ordering};

/// 0 leaves the choice to the runtime.
#[derive(Clone, Copy)]
pub(crate) enum TeamsSetting {
    /// `nteams-var`.
    Teams,
    /// `teams-thread-limit-var`.
    ThreadLimit,
}

impl TeamsSetting {
    const NOT_READ: c_int = -1;

    pub(crate) fn on_device(self, device: c_int) -> c_int {
        if self.cell(device).load(Ordering::Relaxed) == Self::NOT_READ {
            let initial = self.initial_value(device);
            _ = self.cell(device).compare_exchange(Self::NOT_READ, initial, Ordering::Relaxed, Ordering::Relaxed);
        }
        self.cell(device).load(Ordering::Relaxed)
    }

    pub(crate) fn set_on_device(self, device: c_int, value: c_int) {
        if value >= 0 {
            self.cell(device).store(value, Ordering::Relaxed);
        }
    }

    fn cell(self, device: c_int) -> &'static AtomicI32 {
        static VALUES: [[AtomicI32; 2]; MAX_DEVICES] =
            [const { [const { AtomicI32::new(TeamsSetting::NOT_READ) }; _] }; _];
        &VALUES[device as usize][self as usize]
    }

    /// The most specific variable counts.
    #[cold]
    fn initial_value(self, device: c_int) -> c_int {
        let name = match self {
            Self::Teams => "OMP_NUM_TEAMS",
            Self::ThreadLimit => "OMP_TEAMS_THREAD_LIMIT",
        };
        settings::of_device(name, device).or_else(|| settings::positive(name)).unwrap_or(0)
    }
}

impl Gomp {
    /// The condition of the loop in which gcc runs a region's teams in turn. A number is 0 if there is no clause for it.
    pub(crate) fn next_team(&self, least: c_uint, most: c_uint, thread_limit: c_uint, is_first: bool) -> bool {
        // libomp cannot number teams that it has not started, so there is only one.
        let Provider::Libgomp { teams: Some(teams), .. } = self.provider else { return is_first };
        let (true, Place::Device(device)) = (is_first, Place::current()) else {
            return teams(least, most, thread_limit, is_first);
        };
        let or = |clause, setting: TeamsSetting| if clause == 0 { setting.on_device(device) as c_uint } else { clause };
        let thread_limit = match thread_limit {
            // A `thread_limit` clause of the `target` construct may be lower.
            0 => or(0, TeamsSetting::ThreadLimit).min((self.get_thread_limit)() as c_uint),
            limit => limit,
        };
        teams(or(least, TeamsSetting::Teams), or(most, TeamsSetting::Teams), thread_limit, true)
    }
}

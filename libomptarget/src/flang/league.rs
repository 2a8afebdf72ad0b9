//! Chooses a kernel's teams, and runs it once for each.

use super::place::{self, Place, Role, Team};
use crate::device::Visibility;
use crate::host::libomp::{Member, Threads};
use std::sync::atomic::AtomicBool;

/// Where a kernel's parallel work is.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u32)]
pub(super) enum Work {
    /// In a loop that all threads of all teams share.
    InThreads,
    /// In a loop that the teams share.
    InTeams,
    /// Not known.
    Unknown,
}

/// A team can have this many threads on any machine. A larger number is meant for a GPU.
const SMALL_TEAM: u32 = 16;

/// What a launch asks for. A number is 0 if it is left open.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Request {
    /// 1 without a `teams` construct.
    pub(super) teams: u32,
    /// The most in a team.
    pub(super) threads: u32,
    /// Of the loop that the teams share.
    pub(super) iterations: u64,
    pub(super) work: Work,
    pub(super) visibility: Visibility,
}

#[derive(Debug, PartialEq)]
struct League {
    teams: u32,
    /// How many run at a time. The others follow on the same threads.
    at_once: u32,
}

impl Request {
    fn league(self, processors: u32) -> League {
        let threads_each = match self.work {
            Work::InTeams => 1,
            _ if self.threads > 0 => self.threads,
            Work::InThreads if self.teams == 0 => processors,
            Work::InThreads | Work::Unknown => 1,
        };
        let room = (processors / threads_each).max(1);
        let teams = match (self.teams, self.iterations) {
            // flang does not pass `dist_schedule`, which only a league of one is sure to obey.
            (0, _) if self.visibility == Visibility::Teams => 1,
            (0, 0) => room,
            (0, iterations) => iterations.min(room.into()) as u32,
            (teams, _) => teams,
        };
        League { teams, at_once: teams.min(room) }
    }

    /// Whether each thread of a plain parallel region can be a team, which starts sooner than one of libomp's.
    ///
    /// A team's threads share the kernel's scalars, and programs often use those as temporaries without making them
    /// private. Other compilers hide that race by keeping them in registers; flang's loop bodies cannot.
    fn suits_teams_of_one(self) -> bool {
        (self.teams, self.threads, self.work) == (0, 0, Work::InThreads) && self.visibility == Visibility::Nothing
    }

    /// Calls `kernel` once for each team.
    ///
    /// # Safety
    /// `kernel` must be sound to run on several threads at once.
    pub(super) unsafe fn run(mut self, kernel: &dyn Fn()) {
        let libomp = Threads::get();
        let team = |member, threads: u32, is_combining| {
            let thread_limit = (threads > 0).then_some(threads);
            Some(Team { member, thread_limit, threads_left: thread_limit, is_combining })
        };
        // The construct has already kept it apart from the host's threads.
        if self.teams == 1 {
            return Place::enter(team(Member::ONLY, self.threads, None), Role::Ordinary, kernel);
        }
        let or_setting = |clause, setting: i32| if clause > 0 { clause } else { setting.max(0) as u32 };
        self.teams = or_setting(self.teams, (libomp.get_max_teams)());
        self.threads = or_setting(self.threads, (libomp.get_teams_thread_limit)());
        let default_threads = (libomp.get_max_threads)().max(1) as u32;
        // libomp warns if a league asks for more threads than there are processors.
        let processors = default_threads.min((libomp.get_num_procs)().max(1) as u32);
        let limit = match self.threads {
            0 => default_threads.max(SMALL_TEAM),
            asked @ ..=SMALL_TEAM => asked,
            asked => asked.min(default_threads),
        };
        // A league of libomp's that is nested leaves state in its threads, which breaks their later reductions.
        let is_in_host_team = libomp.num_threads() > 1;
        let is_nested = is_in_host_team || libomp.level() > 0 || place::libomps_team().count > 1;
        let is_combining = AtomicBool::new(false);
        if !is_nested && self.suits_teams_of_one() {
            let run_team = || {
                let member = Member { number: libomp.thread_num(), count: libomp.num_threads() };
                Place::enter(team(member, 1, Some(&is_combining)), Role::Initial, kernel);
            };
            // SAFETY: the caller vouches for the kernel.
            return unsafe { libomp.default_parallel(&run_team) };
        }
        let League { teams, at_once } = self.league(if is_nested { 1 } else { processors });
        let run_teams = |runner: Member| {
            for number in (runner.number..teams).step_by(runner.count as usize) {
                let lock = (runner.count > 1).then_some(&is_combining);
                Place::enter(team(Member { number, count: teams }, limit, lock), Role::Initial, kernel);
            }
        };
        if is_in_host_team {
            libomp.alone(&mut || run_teams(Member::ONLY));
        } else if at_once == 1 {
            run_teams(Member::ONLY);
        } else {
            // SAFETY: the caller vouches for the kernel.
            unsafe { libomp.teams(at_once, processors / at_once, &|| run_teams(place::libomps_team())) }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_league_fills_the_processors_and_has_the_teams_that_are_asked_for() {
        let league = |teams, threads, iterations, work| {
            let League { teams, at_once } =
                Request { teams, threads, iterations, work, visibility: Visibility::Threads }.league(16);
            (teams, at_once)
        };
        assert_eq!(league(0, 0, 1000, Work::InThreads), (1, 1));
        assert_eq!(league(0, 4, 1000, Work::InThreads), (4, 4));
        assert_eq!(league(0, 256, 1000, Work::InThreads), (1, 1));
        assert_eq!(league(100, 0, 1000, Work::InThreads), (100, 16));
        assert_eq!(league(100, 8, 10, Work::InThreads), (100, 2));
        assert_eq!(league(0, 256, 1000, Work::InTeams), (16, 16));
        assert_eq!(league(0, 0, 3, Work::InTeams), (3, 3));
        assert_eq!(league(0, 0, 0, Work::Unknown), (16, 16));
        assert_eq!(league(0, 8, 0, Work::Unknown), (2, 2));
    }
}

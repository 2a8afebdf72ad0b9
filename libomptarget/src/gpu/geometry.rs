//! How many teams and threads a launch gets. Programs are tuned to LLVM's choices, so these are the same.

use liboffload::Geometry;

/// How a kernel uses its threads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ExecutionMode {
    /// `ompx_bare`: the program has chosen everything.
    Bare,
    /// A team's main thread has a warp to itself, and wakes the others for parallel regions.
    Generic,
    /// Written as `Generic`, so that a team takes one iteration, but optimised to need no extra warp.
    GenericSpmd,
    /// A thread takes one iteration at a time.
    Spmd,
    /// A thread takes one iteration and no more, so there must be enough of them.
    SpmdNoLoop,
}

/// What a kernel and its device allow and prefer.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    pub(super) execution: ExecutionMode,
    pub(super) warp_size: u32,
    pub(super) default_threads: u32,
    pub(super) max_threads: u32,
    pub(super) default_teams: u32,
    pub(super) max_teams: u32,
    /// In all teams together.
    pub(super) max_grid_threads: u64,
    /// A short loop is spread over more teams by shrinking them, but not below this.
    pub(super) min_threads: u32,
    /// Whether a long loop gets the default number of teams, each of which takes several chunks.
    pub(super) reuses_teams: bool,
}

impl Bounds {
    /// In `asked`, 0 leaves the choice open. `iterations` is 0 if it is not known.
    pub(super) fn choose(&self, asked: Geometry, iterations: u64) -> Geometry {
        if self.execution == ExecutionMode::Bare {
            return asked;
        }
        let ([asked_teams, ..], [asked_threads, ..]) = (asked.groups, asked.threads);
        let main_warp = if self.execution == ExecutionMode::Generic { self.warp_size } else { 0 };
        let wanted = if asked_threads == 0 { self.default_threads } else { asked_threads.saturating_add(main_warp) };
        let mut threads = u64::from(wanted.min(self.max_threads).max(1));
        let default_teams = u64::from(self.default_teams);
        let loop_teams = if self.reuses_teams { default_teams } else { u64::MAX };
        let teams = match self.execution {
            _ if asked_teams > 0 => asked_teams.into(),
            ExecutionMode::SpmdNoLoop => iterations.div_ceil(threads).max(1),
            _ if iterations == 0 => default_teams,
            ExecutionMode::Spmd => {
                if asked_threads == 0 {
                    let to_fill_teams = iterations.div_ceil(default_teams).min(threads).next_power_of_two();
                    threads = threads.min(to_fill_teams.max(self.min_threads.into()));
                }
                iterations.div_ceil(threads).min(loop_teams)
            }
            _ => iterations.min(loop_teams),
        };
        // Other kernels share their work among however many teams they get. This one would skip some, so the driver refuses it.
        let room = if self.execution == ExecutionMode::SpmdNoLoop { u64::MAX } else { self.max_grid_threads / threads };
        Geometry {
            groups: [teams.min(room).min(self.max_teams.into()) as u32, 1, 1],
            threads: [threads as u32, 1, 1],
            ..asked
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DEFAULT: Bounds = Bounds {
        execution: ExecutionMode::Spmd,
        warp_size: 32,
        default_threads: 128,
        max_threads: 512,
        default_teams: 3200,
        max_teams: 1 << 20,
        max_grid_threads: u64::MAX,
        min_threads: 32,
        reuses_teams: true,
    };

    fn choice(execution: ExecutionMode, asked: [u32; 2], iterations: u64) -> [u32; 2] {
        choice_within(Bounds { execution, ..DEFAULT }, asked, iterations)
    }

    fn choice_within(bounds: Bounds, [teams, threads]: [u32; 2], iterations: u64) -> [u32; 2] {
        let chosen =
            bounds.choose(Geometry { groups: [teams, 0, 0], threads: [threads, 0, 0], shared_bytes: 0 }, iterations);
        [chosen.groups[0], chosen.threads[0]]
    }

    #[test]
    fn a_loop_gets_what_llvm_22_gives_it() {
        let chosen = [0, 1000, 100_000, 200_000, 10_000_000].map(|trips| choice(ExecutionMode::Spmd, [0, 0], trips));
        assert_eq!(chosen, [[3200, 128], [32, 32], [3125, 32], [3125, 64], [3200, 128]]);
        assert_eq!(choice(ExecutionMode::GenericSpmd, [0, 0], 1000), [1000, 128]);
        assert_eq!(choice(ExecutionMode::SpmdNoLoop, [0, 0], 10_000_000), [78125, 128]);
    }

    #[test]
    fn settings_change_the_shape_of_short_and_long_loops() {
        assert_eq!(choice_within(Bounds { min_threads: 8, ..DEFAULT }, [0, 0], 1000), [125, 8]);
        assert_eq!(choice_within(Bounds { reuses_teams: false, ..DEFAULT }, [0, 0], 10_000_000), [78125, 128]);
    }

    #[test]
    fn clauses_are_kept_to_within_the_limits() {
        assert_eq!(choice(ExecutionMode::Spmd, [0, 100], 1000), [10, 100]);
        assert_eq!(choice(ExecutionMode::Generic, [7, 64], 1000), [7, 96]);
        assert_eq!(choice(ExecutionMode::Generic, [u32::MAX, u32::MAX], 0), [1 << 20, 512]);
    }
}

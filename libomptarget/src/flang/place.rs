//! Which team and parallel region a thread is running. libomp does not know, since several teams may share one of its own.

use crate::host::libomp::{Member, Threads};
use std::cell::Cell;
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicU32};

/// What holds for all threads of one of a flang kernel's teams.
#[derive(Clone, Copy)]
pub(super) struct Team<'a> {
    pub(super) member: Member,
    pub(super) thread_limit: Option<u32>,
    /// What the enclosing parallel regions leave of the limit for one that this thread starts.
    pub(super) threads_left: Option<u32>,
    /// The lock for the results of reductions, if other teams run at the same time.
    pub(super) is_combining: Option<&'a AtomicBool>,
}

#[derive(Clone, Copy)]
pub(super) enum Role<'a> {
    /// It is where libomp takes it to be.
    Ordinary,
    /// It is a team's initial thread, outside any parallel region. libomp may count other threads with it.
    Initial,
    /// It is in a parallel region that [`run_parallel`](super::run_parallel) started.
    InRegion {
        /// How many worksharing loops each thread has finished its share of.
        finished_loops: &'a [AtomicU32],
        is_in_loop: bool,
    },
    /// It shares a worksharing loop with the other threads of a region that code outside the image started.
    InForeignLoop,
}

#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    /// `None` in one of clang's kernels.
    pub(super) team: Option<Team<'a>>,
    role: Role<'a>,
    /// The nesting level at which the role holds.
    level: c_int,
}

thread_local! {
    static PLACE: Cell<Place<'static>> = const { Cell::new(Place { team: None, role: Role::Ordinary, level: 0 }) };
}

impl Place<'_> {
    /// Gives `look` this thread's team, and its role at the present level.
    #[inline]
    pub(super) fn with<T>(look: impl FnOnce(Option<Team<'_>>, Role<'_>) -> T) -> T {
        let Place { team, role, level } = PLACE.get();
        let holds = !matches!(role, Role::Ordinary) && level == Threads::get().level();
        look(team, if holds { role } else { Role::Ordinary })
    }

    /// Runs `work` with this team and role.
    pub(super) fn enter(team: Option<Team<'_>>, role: Role<'_>, work: impl FnOnce()) {
        let place = Place { team, role, level: Threads::get().level() };
        // SAFETY: it is stored only until this function returns, and `with` lends it only for the length of a call.
        let outer = PLACE.replace(unsafe { std::mem::transmute::<Place<'_>, Place<'static>>(place) });
        work();
        PLACE.set(outer);
    }
}

/// This thread's team in its league.
pub(super) fn team() -> Member {
    PLACE.get().team.map_or_else(libomps_team, |team| team.member)
}

pub(super) fn libomps_team() -> Member {
    let libomp = Threads::get();
    Member { number: (libomp.get_team_num)() as u32, count: (libomp.get_num_teams)() as u32 }
}

/// Whether this thread is a team's initial one, outside any parallel region.
pub(super) fn is_initial() -> bool {
    Place::with(|_, role| matches!(role, Role::Initial))
}

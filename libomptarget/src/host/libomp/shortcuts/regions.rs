//! Starts leagues and parallel regions, with as many teams and threads as libomp would give them.

use super::are_allowed;
use super::role::{Limit, Role};
use crate::host::libomp::Threads;
use crate::host::libomp::fork::{self, Fork, Forker};
use crate::host::libomp::symbols::{self, HERE, Ident, Libomp, ThreadId};
use host_process::fork::Generation;
use std::cell::Cell;
use std::marker::PhantomData;
use std::num::NonZeroU32;
use std::sync::atomic::{AtomicU32, Ordering};

/// Where an image's regions run when they can have only one thread.
pub(super) trait SerialRegions {
    const ARE_IN_PLACE: bool;
}

/// In a team that libomp makes for them.
pub(super) struct InLibomp;

/// With no team at all. The image must have the functions of [`alone`](super::alone).
pub(super) struct InPlace;

impl SerialRegions for InLibomp {
    const ARE_IN_PLACE: bool = false;
}

impl SerialRegions for InPlace {
    const ARE_IN_PLACE: bool = true;
}

/// Whether a region that starts here runs in place, since it is nested too deeply to get more threads.
#[inline]
fn is_too_deep<Serial: SerialRegions>(libomp: &Libomp) -> bool {
    Serial::ARE_IN_PLACE
        && (libomp.threads.get_active_level)() >= (libomp.threads.get_max_active_levels)()
        && are_allowed(libomp)
}

/// The clauses of a `teams` construct. A number is 0 if there is no clause for it.
#[derive(Clone, Copy, Default)]
struct Clauses {
    teams: i32,
    thread_limit: i32,
}

thread_local!(static PUSHED_CLAUSES: Cell<Clauses> = const { Cell::new(Clauses { teams: 0, thread_limit: 0 }) });

/// `__kmpc_push_num_teams`.
pub(super) extern "C" fn push_num_teams(_: *const Ident, _: ThreadId, teams: i32, thread_limit: i32) {
    PUSHED_CLAUSES.set(Clauses { teams, thread_limit });
}

/// `__kmpc_fork_teams`.
pub(super) struct Teams<Serial>(PhantomData<Serial>);

impl<Serial: SerialRegions> Forker for Teams<Serial> {
    #[inline]
    unsafe fn run(fork: &mut Fork) {
        let (libomp, clauses) = (symbols::loaded(), PUSHED_CLAUSES.take());
        let (thread, role) = (libomp.thread_id(), role_in_league::<Serial>(libomp, clauses));
        // SAFETY: the caller vouches for the call, and the image's imports answer for the role.
        role.during(|| unsafe {
            if !matches!(role, Role::Ordinary) {
                return fork.run_here(thread);
            }
            // Also without clauses, or a thread that has worked in an earlier league would still have that one's.
            (libomp.threads.push_num_teams)(&HERE, thread, clauses.teams, clauses.thread_limit);
            fork.pass_to(libomp.threads.fork_teams as usize);
        });
    }
}

/// [`Role::Ordinary`] leaves the league to libomp.
#[inline]
fn role_in_league<Serial: SerialRegions>(libomp: &Libomp, clauses: Clauses) -> Role {
    let ask = &libomp.threads;
    let has_one_team = clauses.teams == 1 || clauses.teams == 0 && (ask.get_max_teams)() <= 1;
    // In a league of the host's, the team routines would answer for that.
    if !has_one_team || clauses.thread_limit < 0 || (ask.get_num_teams)() != 1 || !are_allowed(libomp) {
        return Role::Ordinary;
    }
    if (libomp.get_level)() > 0 {
        return if is_too_deep::<Serial>(libomp) { Role::Alone } else { Role::Ordinary };
    }
    let Some(threads) = threads_of_only_team(libomp, None) else { return Role::Ordinary };
    match fork::positive(clauses.thread_limit) {
        None => Role::Initial { threads, limit: Limit::Absent },
        // Active regions inside one another would not keep to a limit that libomp has not been told of.
        Some(_) if (ask.get_max_active_levels)() > 1 => Role::Ordinary,
        // A clause lifts some of libomp's limits, which a parallel region alone would still meet.
        Some(limit) if limit > threads && threads_of_only_team(libomp, threads.checked_add(1)) != Some(threads) => {
            Role::Ordinary
        }
        Some(limit) => Role::Initial { threads: threads.min(limit), limit: Limit::Given },
    }
}

/// Several of libomp's settings bear on this, and no routine tells it. So libomp forms such a league once for each
/// thread that asks. `None` while the program's own settings would change the answer. A `limit` must always be the same.
#[inline]
fn threads_of_only_team(libomp: &Libomp, limit: Option<NonZeroU32>) -> Option<NonZeroU32> {
    type Answer = Cell<Option<(Generation, NonZeroU32)>>;
    thread_local! {
        static WITHOUT_LIMIT: Answer = const { Cell::new(None) };
        static WITH_LIMIT: Answer = const { Cell::new(None) };
    }
    #[cold]
    fn find_out(limit: Option<NonZeroU32>) -> Option<NonZeroU32> {
        let (libomp, threads) = (Threads::get(), AtomicU32::new(0));
        if (libomp.get_dynamic)() != 0 {
            return None;
        }
        let count = || threads.store(libomp.num_threads(), Ordering::Relaxed);
        // SAFETY: any number of threads can store the same number.
        unsafe { libomp.teams(1, limit.map_or(0, NonZeroU32::get), &|| libomp.default_parallel(&count)) };
        NonZeroU32::new(threads.into_inner())
    }
    let known = if limit.is_some() { &WITH_LIMIT } else { &WITHOUT_LIMIT };
    match known.get() {
        _ if (libomp.threads.get_teams_thread_limit)() > 0 => None,
        // A forked child may have fewer processors.
        Some((process, threads)) if process.is_current() => Some(threads),
        _ => find_out(limit).inspect(|&threads| known.set(Some((Generation::current(), threads)))),
    }
}

/// `__kmpc_fork_call`.
pub(super) struct Parallel<Serial>(PhantomData<Serial>);

impl<Serial: SerialRegions> Forker for Parallel<Serial> {
    #[inline]
    unsafe fn run(fork: &mut Fork) {
        let (libomp, clause) = (symbols::loaded(), fork::take_num_threads());
        let is_default = |threads: NonZeroU32| threads.get() as i32 == (libomp.threads.get_max_threads)();
        let (threads, role) = match Role::current() {
            initial @ Role::Initial { threads, limit } => match clause.map_or(threads, |clause| clause.min(threads)) {
                // A region inside this one can be active, and then the limit is its own.
                one @ NonZeroU32::MIN if limit == Limit::Given => (Some(one), initial),
                one @ NonZeroU32::MIN => (Some(one), Role::Alone),
                threads => (Some(threads).filter(|&threads| !is_default(threads)), Role::Ordinary),
            },
            _ if is_too_deep::<Serial>(libomp) => (None, Role::Alone),
            _ => (clause, Role::Ordinary),
        };
        // SAFETY: the caller vouches for the call, and the image's imports answer for the role.
        role.during(|| unsafe {
            if Serial::ARE_IN_PLACE && !matches!(role, Role::Ordinary) {
                return fork.run_here(libomp.thread_id());
            }
            if let Some(threads) = threads {
                (libomp.threads.push_num_threads)(&HERE, libomp.thread_id(), threads.get() as i32);
            }
            fork.pass_to(libomp.threads.fork_call as usize);
        });
    }
}

/// `__kmpc_serialized_parallel`, which clang calls in place of `__kmpc_fork_call` if an `if` clause is false.
pub(super) extern "C" fn begin_serial_region(location: &Ident, thread: ThreadId) {
    fork::take_num_threads();
    (symbols::loaded().serialized_parallel)(location, thread);
}

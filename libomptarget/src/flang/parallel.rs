//! Parallel regions.

use super::place::{Place, Role, Team};
use crate::host::libomp::fork::{self, Fork, Forker};
use crate::host::libomp::{Ident, Threads};
use crate::warning;
use smallvec::SmallVec;
use std::num::NonZeroU32;
use std::sync::atomic::AtomicU32;

/// Runs `function` on each thread of a new parallel region. `threads` is what its clauses ask for.
///
/// # Safety
/// `location` must be an `ident_t`, and `function` a compiler's for a parallel region that takes these `arguments`.
pub(crate) unsafe fn run_parallel(location: *const Ident, threads: Option<u32>, function: usize, arguments: &[usize]) {
    let libomp = Threads::get();
    Place::with(|team, _| {
        let wanted = threads.unwrap_or_else(|| (libomp.get_max_threads)() as u32);
        let limit = team.and_then(|team| team.threads_left).filter(|&limit| limit < wanted);
        let finished_loops: SmallVec<[_; 256]> = (0..limit.unwrap_or(wanted)).map(|_| AtomicU32::new(0)).collect();
        let on_each_thread = || {
            let count = libomp.num_threads();
            let share = |left: u32| (left / count).max(1);
            let team = team.map(|team| Team { threads_left: team.threads_left.map(share), ..team });
            let finished_loops = finished_loops.get(..count as usize);
            let role = finished_loops.map(|finished_loops| Role::InRegion { finished_loops, is_in_loop: false });
            Place::enter(team, role.unwrap_or(Role::Ordinary), || {
                // SAFETY: the caller vouches for the function.
                unsafe { libomp.call_outlined(function, arguments) };
                // Otherwise the last tasks would run in libomp's own barrier, where they could not tell their team.
                if count > 1 && team.is_some_and(|team| team.member.count > 1) {
                    libomp.wait_for_team();
                }
            });
        };
        // SAFETY: the caller vouches for the location and the function.
        unsafe { libomp.parallel(location, limit.or(threads), &on_each_thread) }
    });
}

/// `__kmpc_cancel`. A thread that left its region would keep the others waiting at the end of their next loop, which is
/// no cancellation point in flang's code.
pub(super) unsafe extern "C" fn cancel(location: *const Ident, thread: i32, construct: i32) -> i32 {
    const PARALLEL: i32 = 1;
    let libomp = Threads::get();
    if construct != PARALLEL {
        // SAFETY: device code passes what libomp expects.
        return unsafe { (libomp.cancel)(location, thread, construct) };
    }
    if (libomp.get_cancellation)() != 0 {
        warning::once_for(location.addr(), "`cancel parallel` is not supported in flang's device code, and is ignored");
    }
    0
}

/// `__kmpc_serialized_parallel`, which clang calls in place of `__kmpc_fork_call` if an `if` clause is false.
pub(super) extern "C" fn begin_serial_region(_: *const Ident, _: i32) {
    fork::take_num_threads();
    Threads::get().begin_serial_region();
}

/// `__kmpc_fork_call`, for the functions that clang has compiled into the same image: their threads are in the team too.
pub(super) struct ClangsRegion;

impl Forker for ClangsRegion {
    unsafe fn run(fork: &mut Fork) {
        let threads = fork::take_num_threads().map(NonZeroU32::get);
        // SAFETY: the caller vouches for the call.
        unsafe { run_parallel(fork.location(), threads, fork.function(), fork.arguments()) }
    }
}

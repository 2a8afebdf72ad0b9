//! Worksharing and `distribute` loops. flang passes no schedule, so each team and thread gets one block.

use super::place::{self, Place, Role};
use crate::host::libomp::{Ident, Member, Threads};
use host_process::thread::poll_for;
use std::sync::atomic::Ordering;
use std::time::Duration;

/// Who shares a loop's iterations.
#[derive(Clone, Copy)]
pub(crate) enum Sharers {
    /// `do`.
    Threads,
    /// `distribute`.
    Teams,
    /// `distribute parallel do`.
    ThreadsOfAllTeams,
}

/// Calls `body` for each of this thread's iterations, of those from 0 to `count`.
#[inline]
pub(crate) fn run_loop(sharers: Sharers, count: u64, body: impl Fn(u64)) {
    match sharers {
        Sharers::Teams => place::team().share(0..count).for_each(body),
        // It ends its parallel region, whose barrier will do.
        Sharers::ThreadsOfAllTeams => thread().share(place::team().share(0..count)).for_each(body),
        Sharers::Threads => share_among_threads(&|thread| thread.share(0..count).for_each(&body)),
    }
}

fn thread() -> Member {
    let libomp = Threads::get();
    if place::is_initial() { Member::ONLY } else { Member { number: libomp.thread_num(), count: libomp.num_threads() } }
}

fn share_among_threads(run_share: &dyn Fn(Member)) {
    let thread = thread();
    Place::with(|team, role| match role {
        Role::InRegion { finished_loops, .. } => {
            Place::enter(team, Role::InRegion { finished_loops, is_in_loop: true }, || run_share(thread));
            finished_loops[thread.number as usize].fetch_add(1, Ordering::Release);
        }
        _ if thread.count > 1 => Place::enter(team, Role::InForeignLoop, || run_share(thread)),
        _ => run_share(thread),
    });
    // flang neither emits the loop's barrier nor tells of `nowait`. The barrier also completes the loop's tasks.
    if !place::is_initial() {
        Threads::get().wait_for_team();
    }
}

/// `__kmpc_ordered`. libomp has not scheduled the loop, so it would let the threads in by turns.
pub(super) unsafe extern "C" fn begin_ordered(location: *const Ident, thread: i32) {
    const PATIENCE: Duration = Duration::from_micros(200);
    Place::with(|_, role| match role {
        Role::InRegion { finished_loops, is_in_loop: true } => {
            let (earlier, rest) = finished_loops.split_at(Threads::get().thread_num() as usize);
            let own = rest[0].load(Ordering::Relaxed);
            // Each loop ends in a barrier, so another thread's count is the same or one more.
            while !poll_for(PATIENCE, || earlier.iter().all(|finished| finished.load(Ordering::Acquire) != own)) {
                std::thread::sleep(PATIENCE);
            }
        }
        Role::Initial => {}
        Role::InForeignLoop => frontend::stop::stop(
            "an ordered loop in flang's device code is in a parallel region that a host library started, where its \
             order cannot be kept; start the region in device code",
            || (),
        ),
        // SAFETY: device code passes what libomp expects.
        _ => unsafe { (Threads::get().ordered)(location, thread) },
    });
}

/// `__kmpc_end_ordered`.
pub(super) unsafe extern "C" fn end_ordered(location: *const Ident, thread: i32) {
    if !Place::with(|_, role| matches!(role, Role::InRegion { is_in_loop: true, .. } | Role::Initial)) {
        // SAFETY: device code passes what libomp expects.
        unsafe { (Threads::get().end_ordered)(location, thread) }
    }
}

//! Takes over what libomp does slowly for clang's CPU kernels, by binding an image's imports.
//!
//! For `teams distribute parallel for`, libomp forms a league of one team, then that team, and then a parallel region. The
//! last is all that is needed. And where a region would get only one thread, as a deferred kernel's does, none of them is.

mod alone;
mod loops;
mod reductions;
mod regions;
mod role;
mod survey;

use super::fork::{self, Fork};
use super::symbols::Libomp;
use liboffload::Import;
use regions::{Parallel, Teams};
use std::sync::atomic::{AtomicBool, Ordering};
use survey::Reach;

static TOOL_LISTENS: AtomicBool = AtomicBool::new(false);

/// From now on libomp forms every league and team and shares out every loop, so that a tool gets its events.
pub(crate) fn give_up_for_tool() {
    TOOL_LISTENS.store(true, Ordering::Relaxed);
}

#[inline]
fn are_allowed(libomp: &Libomp) -> bool {
    !TOOL_LISTENS.load(Ordering::Relaxed) && !libomp.threads.has_unusual_settings
}

/// For any image, in this process or in an isolated device's helper.
pub(crate) fn loop_imports() -> impl Iterator<Item = Import<'static>> {
    loops::functions().into_iter().map(import)
}

/// For an image whose kernels run on the calling thread.
pub(super) fn imports(libomp: &Libomp, image: &[u8]) -> Vec<Import<'static>> {
    // With nothing in between, a tool's events also have the program's return addresses.
    if !are_allowed(libomp) {
        return Vec::new();
    }
    let mut functions = Vec::from(reductions::functions());
    let thread_clause = ("__kmpc_push_num_threads", fork::push_num_threads as *const ());
    let team_clauses = ("__kmpc_push_num_teams", regions::push_num_teams as *const ());
    let regions_in_libomp = [
        thread_clause,
        ("__kmpc_fork_call", Fork::entry::<Parallel<regions::InLibomp>>()),
        ("__kmpc_serialized_parallel", regions::begin_serial_region as _),
    ];
    match survey::reach(image) {
        Reach::Loops => {}
        Reach::Regions => functions.extend(regions_in_libomp),
        Reach::Leagues => functions.extend(
            regions_in_libomp
                .into_iter()
                .chain([team_clauses, ("__kmpc_fork_teams", Fork::entry::<Teams<regions::InLibomp>>())]),
        ),
        Reach::TeamsOfOne => functions.extend(alone::functions(libomp).into_iter().chain([
            thread_clause,
            team_clauses,
            ("__kmpc_fork_teams", Fork::entry::<Teams<regions::InPlace>>()),
            ("__kmpc_fork_call", Fork::entry::<Parallel<regions::InPlace>>()),
        ])),
    }
    functions.into_iter().map(import).collect()
}

fn import((name, function): (&'static str, *const ())) -> Import<'static> {
    Import { name, function: function as usize }
}

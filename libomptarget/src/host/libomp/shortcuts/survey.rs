//! Finds from an image's imports how much can be taken over without its code being able to tell.

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object};

/// Each includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    /// Static schedules, which suit any code.
    Loops,
    /// Parallel regions, which libomp still forms. Another image's league may be what calls them.
    Regions,
    /// Leagues of one team that an initial thread starts.
    Leagues,
    /// Leagues and parallel regions that would get one thread, wherever they are.
    TeamsOfOne,
}

/// These are bound to functions that know of a team of one, or do not depend on the team. A `*` matches any text.
const FOR_TEAMS_OF_ONE: &[&str] = &[
    // The C compiler's start-up files have these, with no version.
    "_ITM_*",
    "__gmon_start__",
    "__kmpc_aligned_alloc",
    "__kmpc_alloc",
    "__kmpc_barrier",
    "__kmpc_critical*",
    "__kmpc_end_critical",
    "__kmpc_end_reduce*",
    "__kmpc_end_serialized_parallel",
    "__kmpc_flush",
    "__kmpc_for_static_fini",
    "__kmpc_for_static_init_*",
    "__kmpc_fork_call",
    "__kmpc_fork_teams",
    "__kmpc_free",
    "__kmpc_global_thread_num",
    "__kmpc_push_num_teams",
    "__kmpc_push_num_threads",
    "__kmpc_reduce*",
    "__kmpc_serialized_parallel",
    "omp_*alloc",
    "omp_*_lock",
    "omp_free",
    "omp_get_device_num",
    "omp_get_dyn_gprivate_*",
    "omp_get_initial_device",
    "omp_get_max_threads",
    "omp_get_num_devices",
    "omp_get_num_procs",
    "omp_get_num_teams",
    "omp_get_num_threads",
    "omp_get_team_num",
    "omp_get_thread_num",
    "omp_get_wti*",
    "omp_is_initial_device",
];

/// These need libomp's parallel region, but not its league. Tasks, settings and the thread limit do need that.
const FOR_LEAGUES: &[&str] = &[
    "__kmpc_cancel*",
    "__kmpc_copyprivate",
    "__kmpc_dispatch_*",
    "__kmpc_doacross_*",
    "__kmpc_*masked",
    "__kmpc_*master",
    "__kmpc_*ordered",
    "__kmpc_push_proc_bind",
    "__kmpc_*single",
    "omp_get_*active_level",
    "omp_get_ancestor_thread_num",
    "omp_get_level",
    "omp_get_team_size",
    "omp_in_parallel",
];

/// Any other library's code might have constructs of its own, whose calls go straight to libomp.
const WITHOUT_OPENMP: &[&str] =
    &["libc.so*", "libm.so*", "libmvec.so*", "libstdc++.so*", "libgcc_s.so*", "libatomic.so*", "ld-*"];

pub(super) fn reach(image: &[u8]) -> Reach {
    let Ok(file) = ElfFile64::<LittleEndian>::parse(image) else { return Reach::Loops };
    let Ok(imports) = file.imports() else { return Reach::Loops };
    imports.iter().map(|import| reach_with(import.name(), import.library())).min().unwrap_or(Reach::TeamsOfOne)
}

/// `library` is known if the symbol has a version.
fn reach_with(name: &[u8], library: &[u8]) -> Reach {
    match () {
        () if matches(library, WITHOUT_OPENMP) || matches(name, FOR_TEAMS_OF_ONE) => Reach::TeamsOfOne,
        () if matches(name, FOR_LEAGUES) => Reach::Leagues,
        // It starts regions too, and would not get their `num_threads` clauses.
        () if name == b"__kmpc_fork_call_if" => Reach::Loops,
        () => Reach::Regions,
    }
}

fn matches(text: &[u8], patterns: &[&str]) -> bool {
    patterns.iter().any(|pattern| match pattern.split_once('*') {
        Some((start, end)) => text.strip_prefix(start.as_bytes()).is_some_and(|rest| rest.ends_with(end.as_bytes())),
        None => text == pattern.as_bytes(),
    })
}

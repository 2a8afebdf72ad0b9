//! Entry points for `target`, `target data`, `target enter data`, `target exit data` and `target update`.
//!
//! The `nowait` forms are called from inside a task of libomp that has waited for the dependences already. They
//! ignore their last four arguments, which repeat those.

use super::clauses::{Arrays, Clause, Clauses, KernelArguments, Launch, MapType, Mapper};
use super::{Sited, entry_points};
use crate::construct::{self, Expansion, Outcome};
use crate::invocation::{Construct, Mode};
use crate::source::Location;
use std::cell::Cell;
use std::ffi::c_int;
use std::ptr::null;

type Bases = *const Cell<usize>;
type Words = *const usize;
type Sizes = *const i64;
type Kinds = *const MapType;
type Mappers = *const Option<Mapper>;

/// Anything but 0 makes the program run the region on the host.
fn status(outcome: Outcome) -> c_int {
    match outcome {
        Outcome::Offloaded => 0,
        Outcome::LeftToHost => -1,
    }
}

macro_rules! data_entry_points {
    ($($kind:ident, $mode:ident: $old:ident, $new:ident;)*) => {$(entry_points! {
        fn $old[caller](device: i64, count: i32, bases: Bases, begins: Words, sizes: Sizes, kinds: Kinds) {
            let arrays = Arrays { bases, begins, sizes, kinds, names: null(), mappers: null() };
            // SAFETY: the ABI.
            let clauses = unsafe { Clauses::new(count, &arrays) };
            construct::data(Construct::$kind, Mode::$mode, caller.routine(), device, clauses);
        }

        fn $new[caller](
            location: Location, device: i64, count: i32,
            bases: Bases, begins: Words, sizes: Sizes, kinds: Kinds, names: Words, mappers: Mappers,
        ) {
            let arrays = Arrays { bases, begins, sizes, kinds, names, mappers };
            // SAFETY: the ABI.
            let clauses = unsafe { Clauses::new(count, &arrays) };
            construct::data(Construct::$kind, Mode::$mode, caller.site(location), device, clauses);
        }
    })*};
}

data_entry_points! {
    EnterData, Blocking: __tgt_target_data_begin, __tgt_target_data_begin_mapper;
    EnterData, Deferred: __tgt_target_data_begin_nowait, __tgt_target_data_begin_nowait_mapper;
    ExitData, Blocking: __tgt_target_data_end, __tgt_target_data_end_mapper;
    ExitData, Deferred: __tgt_target_data_end_nowait, __tgt_target_data_end_nowait_mapper;
    Update, Blocking: __tgt_target_data_update, __tgt_target_data_update_mapper;
    Update, Deferred: __tgt_target_data_update_nowait, __tgt_target_data_update_nowait_mapper;
}

/// The forms from before `__tgt_target_kernel`. Those for teams take two more arguments, named in brackets.
macro_rules! old_launch_entry_points {
    ($($mode:ident, [$($extra:ident),*], $teams:expr, $threads:expr => $old:ident, $new:ident;)*) => {$(entry_points! {
        fn $old[caller](
            device: i64, region: usize, count: i32,
            bases: Bases, begins: Words, sizes: Sizes, kinds: Kinds, $($extra: i32),*
        ) -> c_int {
            let arrays = Arrays { bases, begins, sizes, kinds, names: null(), mappers: null() };
            // SAFETY: the ABI.
            let clauses = unsafe { Clauses::new(count, &arrays) };
            let launch = clauses.map(|clauses| Launch::plain(clauses, $teams, $threads, Mode::$mode));
            status(construct::target(caller.routine(), device, region, launch))
        }

        fn $new[caller](
            location: Location, device: i64, region: usize, count: i32,
            bases: Bases, begins: Words, sizes: Sizes, kinds: Kinds, names: Words, mappers: Mappers, $($extra: i32),*
        ) -> c_int {
            let arrays = Arrays { bases, begins, sizes, kinds, names, mappers };
            // SAFETY: the ABI.
            let clauses = unsafe { Clauses::new(count, &arrays) };
            let launch = clauses.map(|clauses| Launch::plain(clauses, $teams, $threads, Mode::$mode));
            status(construct::target(caller.site(location), device, region, launch))
        }
    })*};
}

old_launch_entry_points! {
    Blocking, [], -1, 0 => __tgt_target, __tgt_target_mapper;
    Deferred, [], -1, 0 => __tgt_target_nowait, __tgt_target_nowait_mapper;
    Blocking, [teams, threads], teams, threads => __tgt_target_teams, __tgt_target_teams_mapper;
    Deferred, [teams, threads], teams, threads => __tgt_target_teams_nowait, __tgt_target_teams_nowait_mapper;
}

entry_points! {
    fn __tgt_target_kernel[caller](
        location: Location, device: i64, teams: i32, threads: i32, region: usize, arguments: *const KernelArguments,
    ) -> c_int {
        // SAFETY: the ABI.
        let launch = unsafe { Launch::decode(arguments, teams, threads, Mode::Blocking) };
        status(construct::target(caller.site(location), device, region, launch))
    }

    fn __tgt_target_kernel_nowait[caller](
        location: Location, device: i64, teams: i32, threads: i32, region: usize, arguments: *const KernelArguments,
    ) -> c_int {
        // SAFETY: the ABI.
        let launch = unsafe { Launch::decode(arguments, teams, threads, Mode::Deferred) };
        status(construct::target(caller.site(location), device, region, launch))
    }

    fn __tgt_push_mapper_component(
        handle: &mut Expansion<'_, '_>, base: usize, begin: usize, size: i64, kind: MapType, name: usize,
    ) {
        handle.push(Clause { base, begin, size, kind, name, mapper: None });
    }

    fn __tgt_mapper_num_components(handle: &Expansion<'_, '_>) -> i64 {
        handle.len() as i64
    }

    // Only compilers whose GPU images are too old to load pass a trip count this way.
    fn __kmpc_push_target_tripcount() {}
    fn __kmpc_push_target_tripcount_mapper() {}

    // libomp calls these two for a task that left work unfinished, which no call here does.
    fn __tgt_target_nowait_query() {}
    fn __tgt_target_sync() {}
}

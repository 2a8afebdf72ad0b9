//! Entry points for `target`, `target data`, `target enter data`, `target exit data` and `target update`.
//!
//! The `nowait` forms are called from inside a task of libomp that has waited for the dependences already. They
//! ignore their last four arguments, which repeat those.

use super::clauses::{Arrays, Clauses};
use super::device_clause;
use super::error::AbiError;
use super::kernel_arguments::KernelArguments;
use super::map_bits::{Bases, MapBits};
use super::mapper::Mapper;
use super::region::{Header, Region};
use super::source::{Location, site};
use crate::abi::export::entry_points;
use crate::construct::{self, Outcome};
use crate::host::libomp::unfinished_tasks;
use crate::invocation::{Construct, Mode};
use crate::site::Site;
use std::cell::Cell;
use std::ffi::{c_char, c_int};
use std::ptr::null;

type BaseArray = *const Cell<usize>;
type BeginArray = *const usize;
type SizeArray = *const i64;
type BitsArray = *const MapBits;
type NameArray = *const *const c_char;
type MapperArray = *const Option<Mapper>;

/// # Safety
/// The arrays must be as clang makes them, with `count` items.
#[inline(always)]
unsafe fn data(site: Site, construct: Construct, mode: Mode, device: i64, count: i32, arrays: &Arrays) {
    let bases = if construct == Construct::ExitData { Bases::MaybeReplaced } else { Bases::Original };
    // SAFETY: the caller vouches for the arrays.
    match unsafe { Clauses::new(count, arrays, bases) } {
        Ok(clauses) => construct::data(site, construct, mode, device_clause::decode(device), &clauses),
        Err(error) => construct::reject(site, construct, device_clause::decode(device), &error.into()),
    }
}

/// Any result but 0 makes the program run the region on the host.
#[inline(always)]
fn target(site: Site, device: i64, region: Result<Region<'_>, AbiError>) -> c_int {
    const LEFT_TO_HOST: c_int = -1;
    let device = device_clause::decode(device);
    match &region {
        Ok(region) => match construct::target(site, device, region) {
            Outcome::Offloaded => 0,
            Outcome::LeftToHost => LEFT_TO_HOST,
        },
        &Err(error) => {
            construct::reject(site, Construct::Target, device, &error.into());
            LEFT_TO_HOST
        }
    }
}

/// Each line has the form without a location, names and mappers, and then the one with them.
macro_rules! data_entry_points {
    ($($construct:ident, $mode:ident: $old:ident, $new:ident;)*) => {$(entry_points! {
        fn $old[caller](device: i64, count: i32, bases: BaseArray, begins: BeginArray, sizes: SizeArray, bits: BitsArray) {
            let arrays = Arrays { bases, begins, sizes, bits, names: null(), mappers: null() };
            // SAFETY: the ABI.
            unsafe { data(site(caller, None), Construct::$construct, Mode::$mode, device, count, &arrays) };
        }

        fn $new[caller](
            location: Location, device: i64, count: i32, bases: BaseArray, begins: BeginArray, sizes: SizeArray,
            bits: BitsArray, names: NameArray, mappers: MapperArray,
        ) {
            let arrays = Arrays { bases, begins, sizes, bits, names, mappers };
            // SAFETY: the ABI.
            unsafe { data(site(caller, location), Construct::$construct, Mode::$mode, device, count, &arrays) };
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
            device: i64, id: usize, count: i32, bases: BaseArray, begins: BeginArray, sizes: SizeArray, bits: BitsArray,
            $($extra: i32),*
        ) -> c_int {
            let header = Header { id, teams: $teams, threads: $threads, mode: Mode::$mode };
            let arrays = Arrays { bases, begins, sizes, bits, names: null(), mappers: null() };
            // SAFETY: the ABI.
            target(site(caller, None), device, unsafe { Region::from_arrays(header, count, &arrays) })
        }

        fn $new[caller](
            location: Location, device: i64, id: usize, count: i32, bases: BaseArray, begins: BeginArray,
            sizes: SizeArray, bits: BitsArray, names: NameArray, mappers: MapperArray, $($extra: i32),*
        ) -> c_int {
            let header = Header { id, teams: $teams, threads: $threads, mode: Mode::$mode };
            let arrays = Arrays { bases, begins, sizes, bits, names, mappers };
            // SAFETY: the ABI.
            target(site(caller, location), device, unsafe { Region::from_arrays(header, count, &arrays) })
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
        location: Location, device: i64, teams: i32, threads: i32, id: usize, arguments: *const KernelArguments,
    ) -> c_int {
        let header = Header { id, teams, threads, mode: Mode::Blocking };
        // SAFETY: the ABI.
        target(site(caller, location), device, unsafe { Region::decode(header, arguments) })
    }

    fn __tgt_target_kernel_nowait[caller](
        location: Location, device: i64, teams: i32, threads: i32, id: usize, arguments: *const KernelArguments,
    ) -> c_int {
        let header = Header { id, teams, threads, mode: Mode::Deferred };
        // SAFETY: the ABI.
        target(site(caller, location), device, unsafe { Region::decode(header, arguments) })
    }

    // Only compilers whose GPU images are too old to load pass a trip count this way.
    fn __kmpc_push_target_tripcount() {}
    fn __kmpc_push_target_tripcount_mapper() {}

    fn __tgt_target_nowait_query(handle: unfinished_tasks::Handle) {
        // SAFETY: libomp passes the handle of the task that it is resuming.
        unsafe { unfinished_tasks::resume(handle) };
    }

    // libomp calls it at a task's wait, for interop objects. Constructs on those have waited already.
    fn __tgt_target_sync() {}
}

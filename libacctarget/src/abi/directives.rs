//! Entry points for directives.

use super::clauses::{Clauses, decode};
use super::entry::run_or_stop;
use super::options::{Flags, LaunchOptions, WaitList};
use crate::async_value::{Async, Waits};
use crate::call::CallRequest;
use crate::clause::{Clause, ClauseList, Kind};
use crate::compute;
use crate::data::{local_declares, regions, standalone};
use crate::device::Devices;
use crate::diagnostics::Result;
use crate::plan::Phase;
use crate::prof::Construct;
use crate::routines::memory::{ENTER, EXIT};
use frontend::abi::Caller;
use frontend::entry_points;
use gcc_abi::frame::HostFunction;
use gcc_abi::map::MapArrays;
use gcc_abi::names::{Operands, Sort};
use gcc_abi::source::Site;
use std::ffi::c_int;

#[inline]
fn request(site: Site, flags: Flags, construct: Construct, queue: Async) -> Result<CallRequest> {
    let device = if flags.is_for_host()? { Devices::get()?.host() } else { Devices::current()? };
    Ok(CallRequest::new(site, device, construct, queue))
}

/// For the directives without a block, whose `wait` clauses follow on the stack. With no `phase`, the clauses decide
/// it.
///
/// # Safety
/// The arguments must be those of such a directive's entry point.
unsafe fn standalone(
    caller: Caller,
    what: &str,
    flags: Flags,
    arrays: MapArrays<'_>,
    queue: Async,
    phase: Option<Phase>,
) {
    run_or_stop(caller, what, |site| {
        if flags.is_for_host()? {
            return Ok(());
        }
        let (mut clauses, mut waits) = (Clauses::new(), WaitList::default());
        // SAFETY: the caller vouches for the arguments.
        let (clauses, mut rest) = unsafe { (decode(arrays, &mut clauses)?, caller.stack_integers()) };
        waits.read(rest.next().unwrap_or(0), &mut rest);
        let phase = phase.unwrap_or_else(|| if clauses.iter().any(Clause::is_for_exit) { EXIT } else { ENTER });
        let construct = match phase {
            Phase::Update => Construct::Update,
            Phase::Exit(_) => Construct::ExitData,
            _ => Construct::EnterData,
        };
        let sort = if phase == Phase::Update { Sort::Update } else { Sort::EnterOrExit };
        let list = ClauseList { clauses, operands: &Operands::Data(arrays, sort) };
        standalone::apply(request(site, flags, construct, queue)?, phase, list, waits.waits()).map(drop)
    });
}

macro_rules! standalone_entry_points {
    ($($version:literal $name:ident $what:literal $phase:expr;)*) => {$(entry_points! {
        version $version;
        fn $name[caller](flags: Flags, count: usize, addresses: *mut usize, sizes: *const usize, kinds: *const u16, queue: Async) {
            // SAFETY: the ABI.
            unsafe { standalone(caller, $what, flags, MapArrays::new(count, addresses, sizes, kinds), queue, $phase) };
        }
    })*};
}

standalone_entry_points! {
    "GOACC_2.0.2" GOACC_enter_data "acc enter data" Some(ENTER);
    "GOACC_2.0.2" GOACC_exit_data "acc exit data" Some(EXIT);
    "GOACC_2.0" GOACC_update "acc update" Some(Phase::Update);
    // Up to gcc 11.
    "GOACC_2.0" GOACC_enter_exit_data "acc enter or exit data" None;
}

entry_points! {
    version "GOACC_2.0.1";

    fn GOACC_parallel_keyed[caller](flags: Flags, function: HostFunction, count: usize, addresses: *mut usize, sizes: *const usize, kinds: *const u16) {
        run_or_stop(caller, "acc compute construct", |site| {
            let mut clauses = Clauses::new();
            // SAFETY: the ABI.
            unsafe {
                let arrays = MapArrays::new(count, addresses, sizes, kinds);
                let list = ClauseList { clauses: decode(arrays, &mut clauses)?, operands: &Operands::Compute(arrays, function as usize) };
                let mut options = LaunchOptions::new();
                options.read(caller.stack_integers())?;
                let mut waits = options.waits.waits();
                if !matches!(waits, Waits::These([])) && flags.is_for_host()? {
                    // The queues are those of the current device, though the kernel runs on the host.
                    crate::routines::waits::wait(site, waits, Async::SYNC, None)?;
                    waits = Waits::NONE;
                }
                compute::run(request(site, flags, Construct::Parallel, options.queue)?, function, options.geometry, list, waits)
            }
        });
    }

    fn GOACC_declare[caller](flags: Flags, count: usize, addresses: *mut usize, sizes: *const usize, kinds: *const u16) {
        run_or_stop(caller, "acc declare", |site| {
            let mut clauses = Clauses::new();
            // SAFETY: the ABI.
            let arrays = unsafe { MapArrays::new(count, addresses, sizes, kinds) };
            // SAFETY: the ABI.
            let clauses = unsafe { decode(arrays, &mut clauses) }?;
            let list = ClauseList { clauses, operands: &Operands::Data(arrays, Sort::Declare) };
            local_declares::declare(request(site, flags, Construct::Declare, Async::SYNC)?, list)
        });
    }
}

entry_points! {
    version "GOACC_2.0";

    fn GOACC_data_start[caller](flags: Flags, count: usize, addresses: *mut usize, sizes: *const usize, kinds: *const u16) {
        run_or_stop(caller, "acc data", |site| {
            let mut clauses = Clauses::new();
            // SAFETY: the ABI.
            let arrays = unsafe { MapArrays::new(count, addresses, sizes, kinds) };
            // SAFETY: the ABI.
            let clauses = unsafe { decode(arrays, &mut clauses) }?;
            let is_host_data = clauses.iter().any(|clause| matches!(clause.kind(), Kind::UseDevice(_)));
            let request = request(site, flags, if is_host_data { Construct::HostData } else { Construct::Data }, Async::SYNC)?;
            let list = ClauseList { clauses, operands: &Operands::Data(arrays, Sort::Region) };
            regions::begin(request, list, |index, address| arrays.set_address(index, address))
        });
    }

    fn GOACC_data_end[caller]() {
        run_or_stop(caller, "the end of acc data", regions::end);
    }

    // The first four queues come in registers, whether or not there are that many.
    fn GOACC_wait[caller](queue: Async, count: c_int, first: c_int, second: c_int, third: c_int, fourth: c_int) {
        run_or_stop(caller, "acc wait", |site| {
            let mut list = WaitList::default();
            // SAFETY: the ABI; only `count` are taken.
            list.read(count, &mut [first, second, third, fourth].into_iter().chain(unsafe { caller.stack_integers() }));
            let request = CallRequest::new(site, Devices::current()?, Construct::Wait, queue);
            request.run(|call| call.wait(if count == 0 { Waits::All } else { list.waits() }))
        });
    }
}

//! Entry points for directives.

use super::gcc::{self, Addresses, Clauses, Flags, LaunchOptions, WaitList};
use super::serve;
use crate::call::Request;
use crate::clause::{Clause, Kind};
use crate::compute::{self, Kernel};
use crate::error::Result;
use crate::plan::Phase;
use crate::prof::Construct;
use crate::queues::{Async, Waits};
use crate::routines::memory::{ENTER, EXIT};
use crate::runtime::Runtime;
use crate::source::Site;
use crate::{data, local_declares, regions};
use frontend::abi::Caller;
use frontend::entry_points;
use std::ffi::c_int;

#[inline]
fn request(site: Site, flags: Flags, construct: Construct, queue: Async) -> Result<Request> {
    let device = if flags.is_for_host() { Runtime::get()?.host() } else { Runtime::current()? };
    Ok(Request::new(site, device, construct, queue))
}

/// The arrays of a directive's clauses.
#[derive(Clone, Copy)]
struct Maps(usize, Addresses, *const usize, *const u16);

impl Maps {
    #[inline]
    unsafe fn decode(self, clauses: &mut Clauses) -> Result<&[Clause]> {
        // SAFETY: the caller vouches for the arrays.
        unsafe { gcc::decode(clauses, self.0, self.1, self.2, self.3) }.map(|()| &clauses[..])
    }
}

/// For the directives without a block, whose `wait` clauses follow on the stack. `None` leaves it to the clauses.
unsafe fn standalone(caller: Caller, what: &str, flags: Flags, maps: Maps, queue: Async, phase: Option<Phase>) {
    if flags.is_for_host() {
        return;
    }
    serve(caller, what, |site| {
        let (mut clauses, mut waits) = (Clauses::new(), WaitList::default());
        // SAFETY: the caller vouches for the arguments.
        let (clauses, mut rest) = unsafe { (maps.decode(&mut clauses)?, caller.stack_integers()) };
        waits.read(rest.next().unwrap_or(0), &mut rest);
        let phase = phase.unwrap_or_else(|| if clauses.iter().any(Clause::is_for_exit) { EXIT } else { ENTER });
        let construct = match phase {
            Phase::Update => Construct::Update,
            Phase::Exit(_) => Construct::ExitData,
            _ => Construct::EnterData,
        };
        data::apply(request(site, flags, construct, queue)?, phase, clauses, waits.waits()).map(drop)
    });
}

macro_rules! standalone_entry_points {
    ($($version:literal $name:ident $what:literal $phase:expr;)*) => {$(entry_points! {
        version $version;
        fn $name[caller](flags: Flags, count: usize, addresses: Addresses, sizes: *const usize, kinds: *const u16, queue: Async) {
            // SAFETY: the ABI.
            unsafe { standalone(caller, $what, flags, Maps(count, addresses, sizes, kinds), queue, $phase) };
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

    fn GOACC_parallel_keyed[caller](flags: Flags, kernel: Kernel, count: usize, addresses: Addresses, sizes: *const usize, kinds: *const u16) {
        serve(caller, "acc compute construct", |site| {
            let mut clauses = Clauses::new();
            // SAFETY: the ABI.
            unsafe {
                let clauses = Maps(count, addresses, sizes, kinds).decode(&mut clauses)?;
                let mut options = LaunchOptions::new();
                options.read(caller.stack_integers())?;
                let mut waits = options.waits.waits();
                if flags.is_for_host() && !matches!(waits, Waits::These([])) {
                    crate::routines::waits::wait(site, std::mem::replace(&mut waits, Waits::NONE), Async::SYNC, None)?;
                }
                compute::run(request(site, flags, Construct::Parallel, options.queue)?, kernel, options.geometry, clauses, waits)
            }
        });
    }

    fn GOACC_declare[caller](flags: Flags, count: usize, addresses: Addresses, sizes: *const usize, kinds: *const u16) {
        serve(caller, "acc declare", |site| {
            let mut clauses = Clauses::new();
            // SAFETY: the ABI.
            let clauses = unsafe { Maps(count, addresses, sizes, kinds).decode(&mut clauses) }?;
            local_declares::declare(request(site, flags, Construct::Declare, Async::SYNC)?, clauses)
        });
    }
}

entry_points! {
    version "GOACC_2.0";

    fn GOACC_data_start[caller](flags: Flags, count: usize, addresses: Addresses, sizes: *const usize, kinds: *const u16) {
        serve(caller, "acc data", |site| {
            let mut clauses = Clauses::new();
            // SAFETY: the ABI.
            let (clauses, results) = unsafe { (Maps(count, addresses, sizes, kinds).decode(&mut clauses)?, frontend::abi::slice(addresses, count)) };
            let is_host_data = clauses.iter().any(|clause| matches!(clause.kind, Kind::UseDevice(_)));
            let request = request(site, flags, if is_host_data { Construct::HostData } else { Construct::Data }, Async::SYNC)?;
            regions::begin(request, clauses, |index, address| results[index].set(address))
        });
    }

    fn GOACC_data_end[caller]() {
        serve(caller, "the end of acc data", regions::end);
    }

    // The first four queues come in registers, whether or not there are that many.
    fn GOACC_wait[caller](queue: Async, count: c_int, first: c_int, second: c_int, third: c_int, fourth: c_int) {
        serve(caller, "acc wait", |site| {
            let mut list = WaitList::default();
            // SAFETY: the ABI; only `count` are taken.
            list.read(count, &mut [first, second, third, fourth].into_iter().chain(unsafe { caller.stack_integers() }));
            let request = Request::new(site, Runtime::current()?, Construct::Wait, queue);
            request.run(|call| call.wait(if count == 0 { Waits::All } else { list.waits() }))
        });
    }
}

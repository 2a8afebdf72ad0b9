//! Entry points for `target`, `target data`, `target enter data`, `target exit data`, `target update` and `teams`.

use super::arguments::{DeviceArgument, Flags, Limits};
use super::data_regions::{self, OpenRegion};
use super::directive::Directive;
use super::error::AbiError;
use super::region::{Header, Region};
use super::{decoder, frame, objects};
use crate::abi::export::libgomp_entry_points;
use crate::construct::{self, DeviceClause, Outcome};
use crate::host::libgomp::{self, Dependences, Place};
use crate::invocation::{Construct, Mode};
use crate::site::Site;
use crate::stop;
use gcc_abi::frame::HostFunction;
use gcc_abi::map::MapArrays;
use std::ffi::c_uint;

/// A construct that has been met, and owns what it needs to run later.
struct Met {
    site: Site,
    device: DeviceClause,
    directive: Box<Directive>,
}

impl Met {
    /// # Safety
    /// The arrays must be as gcc makes them for such a construct.
    #[inline]
    unsafe fn new(site: Site, construct: Construct, device: DeviceArgument, arrays: MapArrays<'_>) -> Self {
        let whereabouts = libgomp::get().whereabouts();
        let mut directive = Directive::take();
        // SAFETY: the caller vouches for the arrays, and the program keeps its data until the construct has ended.
        let decoded = unsafe { decoder::decode(&mut directive, construct, arrays) };
        if let Some(error) = decoded.err().or((whereabouts.place != Place::Host).then_some(AbiError::Nested)) {
            stop::with_error(site, construct.name(), error);
        }
        Self { site, device: device.decode(whereabouts.default_device), directive }
    }

    /// # Safety
    /// The header must have come with the construct's arrays.
    #[inline]
    unsafe fn run_region(self, header: Header) {
        // SAFETY: the caller's promise is the one needed.
        let region = unsafe { Region::new(header, &self.directive) };
        if let Outcome::LeftToHost = construct::target(self.site, self.device, &region) {
            region.run_unmapped(Place::Host);
        }
        self.directive.recycle();
    }

    #[inline]
    fn run_data(&self, construct: Construct, mode: Mode) {
        construct::data(self.site, construct, mode, self.device, &*self.directive);
    }
}

/// # Safety
/// The arguments must be gcc's, for one construct.
#[inline]
unsafe fn target(mut met: Met, header: Header, dependences: Dependences) {
    let host = libgomp::get();
    // SAFETY: the caller vouches for the arguments. The captured copies last until the region has run.
    unsafe {
        if header.mode == Mode::Deferred && host.can_defer() {
            let captured = frame::capture(&mut met.directive.slots);
            let run = move || {
                met.run_region(header);
                drop(captured);
            };
            host.defer(dependences, Box::new(run));
        } else {
            host.wait_for(dependences);
            met.run_region(header);
        }
    }
}

/// # Safety
/// The arguments must be gcc's, for one construct.
#[inline]
unsafe fn standalone(met: Met, construct: Construct, flags: Flags, dependences: Dependences) {
    let host = libgomp::get();
    let run = move || {
        met.run_data(construct, flags.mode());
        met.directive.recycle();
    };
    // SAFETY: the caller vouches for the dependences.
    unsafe {
        if flags.mode() == Mode::Deferred && host.can_defer() {
            host.defer(dependences, Box::new(run));
        } else {
            host.wait_for(dependences);
            run();
        }
    }
}

libgomp_entry_points! {
    version "GOMP_4.5";

    fn GOMP_target_ext[caller](
        device: DeviceArgument, function: HostFunction, count: usize, addresses: *mut usize, sizes: *const usize,
        kinds: *const u16, flags: Flags, dependences: Dependences, limits: *const isize,
    ) {
        let sharing = objects::meet(function as usize).sharing;
        // SAFETY: the ABI.
        unsafe {
            let header = Header { function, limits: Limits::decode(limits), mode: flags.mode(), sharing };
            let arrays = MapArrays::new(count, addresses, sizes, kinds);
            target(Met::new(Site::of_call(caller), Construct::Target, device, arrays), header, dependences);
        }
    }

    fn GOMP_target_data_ext[caller](
        device: DeviceArgument, count: usize, addresses: *mut usize, sizes: *const usize, kinds: *const u16,
    ) {
        objects::meet(caller.return_address());
        // SAFETY: the ABI.
        let arrays = unsafe { MapArrays::new(count, addresses, sizes, kinds) };
        // SAFETY: the ABI.
        let met = unsafe { Met::new(Site::of_call(caller), Construct::EnterData, device, arrays) };
        met.run_data(Construct::EnterData, Mode::Blocking);
        met.directive.answer(arrays);
        data_regions::push(OpenRegion { site: met.site, device: met.device, directive: met.directive });
    }

    fn GOMP_target_enter_exit_data[caller](
        device: DeviceArgument, count: usize, addresses: *mut usize, sizes: *const usize, kinds: *const u16,
        flags: Flags, dependences: Dependences,
    ) {
        objects::meet(caller.return_address());
        let construct = if flags.is_exit() { Construct::ExitData } else { Construct::EnterData };
        // SAFETY: the ABI.
        unsafe {
            let met = Met::new(Site::of_call(caller), construct, device, MapArrays::new(count, addresses, sizes, kinds));
            standalone(met, construct, flags, dependences);
        }
    }

    fn GOMP_target_update_ext[caller](
        device: DeviceArgument, count: usize, addresses: *mut usize, sizes: *const usize, kinds: *const u16,
        flags: Flags, dependences: Dependences,
    ) {
        objects::meet(caller.return_address());
        // SAFETY: the ABI.
        unsafe {
            let arrays = MapArrays::new(count, addresses, sizes, kinds);
            let met = Met::new(Site::of_call(caller), Construct::Update, device, arrays);
            standalone(met, Construct::Update, flags, dependences);
        }
    }
}

libgomp_entry_points! {
    version "GOMP_4.0";

    // It is reported at the directive's line. Its own return address is another function's after a tail call.
    fn GOMP_target_end_data() {
        if let Some(OpenRegion { site, device, mut directive }) = data_regions::pop() {
            directive.reverse();
            construct::data(site, Construct::ExitData, Mode::Blocking, device, &*directive);
            directive.recycle();
        }
    }
}

libgomp_entry_points! {
    version "GOMP_5.1";

    fn GOMP_teams4(least: c_uint, most: c_uint, thread_limit: c_uint, is_first: bool) -> bool {
        libgomp::get().next_team(least, most, thread_limit, is_first)
    }
}

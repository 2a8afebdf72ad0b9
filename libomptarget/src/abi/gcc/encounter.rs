//! One execution of a construct: when it runs, and on which side.

use super::arguments::{DeviceArgument, Flags};
use super::directive::Directive;
use super::error::AbiError;
use super::region::{Header, Region};
use super::reverse::HostData;
use super::{decoder, fortran_arrays, frame};
use crate::construct::{self, DeviceClause, Outcome};
use crate::host::libgomp::{self, Dependences, Place};
use crate::invocation::{Construct, Mode};
use crate::runtime::Runtime;
use crate::site::Site;
use crate::{stop, warning};
use gcc_abi::map::MapArrays;
use std::ffi::c_int;

/// A construct that has been met, and owns what it needs to run later.
pub(super) struct Encounter {
    site: Site,
    /// Where the task that met it runs.
    place: Place,
    device: DeviceClause,
    pub(super) directive: Box<Directive>,
}

impl Encounter {
    /// # Safety
    /// The arrays must be as gcc makes them for such a construct.
    #[inline]
    pub(super) unsafe fn new(site: Site, construct: Construct, device: DeviceArgument, arrays: MapArrays<'_>) -> Self {
        let whereabouts = libgomp::get().whereabouts();
        let mut directive = Directive::take();
        // SAFETY: the caller vouches for the arrays, and the program keeps its data until the construct has ended.
        let decoded = unsafe { decoder::decode(&mut directive, construct, arrays) };
        decoded.unwrap_or_else(|error| stop::with_error(site, construct.name(), error));
        let device = device.decode(whereabouts.default_device);
        if let Some(size) = fortran_arrays::empty_negative_sizes(&mut directive.clauses) {
            warning::once(site, construct.name(), AbiError::NegativeSize(size));
        }
        Self { site, place: whereabouts.place, device, directive }
    }

    /// A region inside another one. With `device(ancestor: 1)` it runs on the host. OpenMP leaves any other case open, and
    /// it stays where it is.
    ///
    /// # Safety
    /// As for [`Self::run_region`].
    #[cold]
    unsafe fn run_nested_region(mut self, header: Header, outer: c_int, device: DeviceArgument) {
        let outer = &Runtime::get().devices()[outer as usize];
        if !device.is_host() {
            // SAFETY: the caller's promise is the one needed.
            return unsafe { Region::new(header, &self.directive) }.run_unmapped(self.place);
        }
        let data = HostData::find(&mut self.directive, outer);
        let data = data.unwrap_or_else(|error| stop::with_error(self.site, Construct::Target.name(), error));
        // SAFETY: as above, and the parameters are the host's addresses for the directive's items.
        data.around(self.site, outer, || unsafe {
            Region::new(header, &self.directive).run_reversed(&data.parameters)
        });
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

    /// Inside a region, where all data is the device's already, it does nothing.
    #[inline]
    pub(super) fn run_data(&self, construct: Construct, mode: Mode) {
        if self.place == Place::Host {
            construct::data(self.site, construct, mode, self.device, &*self.directive);
        }
    }

    /// # Safety
    /// The arguments must be gcc's, for one construct.
    #[inline]
    pub(super) unsafe fn target(mut self, header: Header, device: DeviceArgument, dependences: Dependences) {
        let host = libgomp::get();
        // SAFETY: the caller vouches for the arguments. The captured copies last until the region has run.
        unsafe {
            if let Place::Device(outer) = self.place {
                host.wait_for(dependences);
                self.run_nested_region(header, outer, device);
            } else if header.mode == Mode::Deferred && host.can_defer() {
                let captured = frame::capture(&mut self.directive.slots);
                let run = move || {
                    self.run_region(header);
                    drop(captured);
                };
                host.defer(dependences, Box::new(run));
            } else {
                host.wait_for(dependences);
                self.run_region(header);
            }
        }
    }

    /// # Safety
    /// The arguments must be gcc's, for one construct.
    #[inline]
    pub(super) unsafe fn standalone(self, construct: Construct, flags: Flags, dependences: Dependences) {
        let host = libgomp::get();
        let run = move || {
            self.run_data(construct, flags.mode());
            self.directive.recycle();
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
}

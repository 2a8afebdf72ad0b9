//! One execution of a construct: when it runs, and on which side.

use super::arguments::{DeviceArgument, Flags};
use super::directive::Directive;
use super::error::AbiError;
use super::region::{Header, Region};
use super::reverse::HostData;
use super::{components, decoder, fortran_arrays, frame, names, temporaries};
use crate::clause::{Clause, MapType};
use crate::construct::{self, DeviceClause, Outcome};
use crate::device::Device;
use crate::host::libgomp::{self, Dependences, Place};
use crate::invocation::{Construct, Mode};
use crate::runtime::Runtime;
use crate::site::Site;
use crate::{ompt, stop, warning};
use gcc_abi::map::MapArrays;
use gcc_abi::names::Operands;
use std::ffi::c_int;

/// A construct that has been met, and owns what it needs to run later.
pub(super) struct Encounter {
    site: Site,
    /// Where the task that met it runs.
    place: Place,
    device: DeviceClause,
    pub(super) directive: Box<Directive>,
}

/// `None` for the host, and inside a region, where all data is the device's already.
#[inline]
fn data_device(place: Place, device: DeviceClause) -> Option<&'static Device> {
    let (Place::Host, DeviceClause::Number(number)) = (place, device) else { return None };
    Runtime::get().devices().get(usize::try_from(number).ok()?)
}

impl Encounter {
    /// # Safety
    /// The arrays must be as gcc makes them for such a construct, and be those of `operands`. It must not outlast them
    /// unless it is [detached](Self::detach).
    #[inline]
    pub(super) unsafe fn new(
        site: Site,
        construct: Construct,
        device: DeviceArgument,
        arrays: MapArrays<'_>,
        operands: Operands<'static>,
    ) -> Self {
        let whereabouts = libgomp::get().whereabouts();
        let (place, device) = (whereabouts.place, device.decode(whereabouts.default_device));
        let heard_on = if names::are_unwanted() { None } else { data_device(place, device) };
        let labels = heard_on.map(|device| names::labels(site, device, operands));
        let mut directive = Directive::take();
        directive.running_call = Some(names::RunningCall(operands));
        // SAFETY: the caller vouches for the arrays, and the program keeps its data until the construct has ended.
        let decoded =
            unsafe { decoder::decode(&mut directive, construct, arrays, labels.as_deref().unwrap_or_default()) };
        decoded.unwrap_or_else(|error| stop::with_error(site, construct.name(), error));
        if let Some(size) = fortran_arrays::empty_negative_sizes(&mut directive.clauses) {
            warning::once(site, construct.name(), AbiError::NegativeSize(size));
        }
        Self { site, place, device, directive }
    }

    /// Lets it outlast its entry point's call.
    #[inline]
    pub(super) fn detach(&mut self) {
        self.directive.running_call = None;
    }

    /// Lets it outlast the procedure that met it too.
    fn detach_for_task(&mut self) {
        self.detach();
        let device = self.data_device();
        temporaries::leave_behind(&mut self.directive, device);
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

    #[inline]
    fn data_device(&self) -> Option<&'static Device> {
        data_device(self.place, self.device)
    }

    /// Inside a region, it does nothing.
    #[inline]
    pub(super) fn run_data(&self, construct: Construct, mode: Mode) {
        let run = || construct::data(self.site, construct, mode, self.device, &*self.directive);
        match (construct, self.data_device()) {
            (Construct::EnterData, Some(device)) => {
                run();
                components::note(&self.directive, device);
            }
            (Construct::ExitData, Some(device)) if components::is_in_use() => {
                components::forget_after(&self.directive, device, run);
            }
            _ if self.place == Place::Host => run(),
            _ => {}
        }
    }

    /// Ends the data region that this has begun.
    #[inline]
    pub(super) fn end_data_region(mut self) {
        if self.directive.clauses.iter().any(|clause| self.may_lose_its_copy(clause)) {
            warning::once(self.site, Construct::ExitData.name(), AbiError::UnknownDirection);
        }
        self.directive.reverse();
        self.run_data(Construct::ExitData, Mode::Blocking);
        self.directive.recycle();
    }

    /// gcc passes `present` without the map type, which matters once the region has the last reference.
    #[inline]
    fn may_lose_its_copy(&self, clause: &Clause) -> bool {
        let mapping = || {
            let device = self.data_device().filter(|device| !device.shares_memory())?;
            device.lease()?.data().find(clause.checked_range()?)
        };
        clause.map_type == MapType::PRESENT
            && mapping()
                .is_some_and(|found| found.dynamic_count == 1 && found.lender.is_none() && !found.is_held_by_others)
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
                if self.directive.has_bounds {
                    // One of them may be a variable under `defaultmap(to)` instead, which an earlier task sets.
                    host.wait_for(dependences);
                }
                self.detach_for_task();
                let captured = frame::capture(&mut self.directive.slots);
                let run = move || {
                    self.run_region(header);
                    drop(captured);
                };
                host.defer(dependences, ompt::task_for_libgomp(run));
            } else {
                host.wait_for(dependences);
                self.run_region(header);
            }
        }
    }

    /// # Safety
    /// The arguments must be gcc's, for one construct.
    #[inline]
    pub(super) unsafe fn standalone(mut self, construct: Construct, flags: Flags, dependences: Dependences) {
        let host = libgomp::get();
        let is_deferred = flags.mode() == Mode::Deferred && host.can_defer();
        if is_deferred {
            self.detach_for_task();
        }
        let run = move || {
            let is_incomplete = construct != Construct::EnterData && components::is_in_use();
            if let Some(device) = self.data_device().filter(|_| is_incomplete) {
                // SAFETY: it is one of those two constructs.
                unsafe { components::complete(&mut self.directive, device) };
            }
            self.run_data(construct, flags.mode());
            self.directive.recycle();
        };
        // SAFETY: the caller vouches for the dependences.
        unsafe {
            if is_deferred {
                host.defer(dependences, ompt::task_for_libgomp(run));
            } else {
                host.wait_for(dependences);
                run();
            }
        }
    }
}

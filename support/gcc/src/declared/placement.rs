//! Where one device has the declared variables and the kernels, at one moment.

use super::binaries::Binaries;
use super::binary::Binary;
use super::helper_kernels::HelperState;
use super::isolation::Copies;
use super::mirror::Mirror;
use super::obstacles::{Obstacle, refuse};
use super::reach::{Follow, Reach};
use super::second_load::SecondLoads;
use super::setting::Wish;
use super::survey::{InPlace, Process, Survey};
use super::watched::{Departure, Watched};
use crate::frame::HostFunction;
use frontend::snapshot::{Map, Ranges};
use frontend::{loader, plugin};
use liboffload::mapping::Lender;
use liboffload::{DeviceKind, DevicePtr, HostRange, Label, Lease, Listener};
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// Where a CPU or isolated device has the declared variables and the kernels. No question to it allocates or makes a system call.
#[derive(Clone, Default)]
pub struct Placement {
    pub(super) objects: Watched,
    pub(super) loads: SecondLoads,
    /// All declared variables.
    variables: Ranges,
    /// Those whose device copy is the host's own.
    shared: Ranges,
    /// Those whose device copy is in a second load.
    separate: Ranges,
    in_place: Ranges<InPlace>,
    /// All of them again, numbered in the order in which they were found.
    numbered: Map<u64, HostRange>,
    next_number: u64,
    lacks_tables: bool,
    /// The objects whose kernels have not been followed.
    postponed: Ranges,
    /// Where an earlier kernel calls through a pointer, which may lead into any library that is opened later.
    indirect_call: Option<String>,
    pub(super) helper: HelperState,
}

impl Placement {
    /// Whether it is up to date for a call from the code at `caller`.
    #[inline]
    pub fn knows(&self, caller: usize) -> bool {
        self.objects.knows(caller)
    }

    /// Whether no object has come or gone since it was made. This takes the dynamic loader's lock for its list.
    pub fn is_latest(&self) -> bool {
        self.objects.is_latest()
    }

    /// Whether there may be declared variables that have not been found.
    #[inline]
    pub fn lacks_tables(&self) -> bool {
        self.lacks_tables
    }

    /// The function that the device runs for this one of the host.
    #[inline]
    pub fn kernel(&self, function: HostFunction) -> HostFunction {
        if self.loads.0.is_empty() {
            return function;
        }
        // SAFETY: it is the same function, in one load or the other.
        unsafe { loader::function_at(self.loads.translate(function as usize)) }.unwrap_or(function)
    }

    /// Whether kernels use none of the host's memory but what they are passed.
    #[inline]
    pub fn shares_nothing(&self) -> bool {
        self.shared.is_empty() && self.in_place.is_empty()
    }

    /// Whether `address` is in a declared variable, or what may be one, whose device copy is the host's own.
    pub fn is_shared(&self, address: usize) -> bool {
        self.shared.at(address).is_some() || self.in_place(address) == Some(InPlace::MayBeDeclared)
    }

    /// Whether `address` is in a declared variable of which the device has its own copy.
    #[inline]
    pub fn is_separate(&self, address: usize) -> bool {
        !self.separate.is_empty() && self.separate.at(address).is_some()
    }

    /// Whether kernels may use the host's bytes at `address`, though those are not present from the start.
    pub fn in_place(&self, address: usize) -> Option<InPlace> {
        self.in_place.at(address).map(|&(_, reason)| reason)
    }

    /// Whether a shared variable is a pointer or an array descriptor with this value.
    pub fn points_at(&self, address: usize) -> bool {
        let first_word = |variable: HostRange| match self.objects.is_in_program(variable.start()) {
            // SAFETY: the variable has that many bytes, and the program is never unloaded.
            true => Some(unsafe { frontend::abi::read_pointer(variable.start()) }),
            false => loader::read_word(variable.start()),
        };
        self.shared.iter().any(|variable| variable.len() >= size_of::<usize>() && first_word(variable) == Some(address))
    }

    /// Takes in the objects that have been loaded, and forgets those that are gone. Returns a warning, if one is due.
    pub(super) fn update(&mut self, caller: usize, wish: Wish, lease: &Lease) -> Option<String> {
        let (arrivals, departures) = self.objects.update(caller);
        departures.into_iter().for_each(|departure| self.forget(&departure, lease));
        if lease.device().kind() == DeviceKind::Isolated {
            self.add_to_helper(&Survey::of(arrivals, &self.variables, Process::Helper), wish, lease);
            return None;
        }
        let survey = Survey::of(arrivals, &self.variables, Process::Program);
        let earlier_separate = survey.earlier.iter().find(|variable| self.is_separate(variable.start()));
        let wants_loads = wish != Wish::Shared && (!survey.declared.is_empty() || earlier_separate.is_some());
        let outcome = wants_loads.then(|| self.load_again(&survey, wish, lease));
        let is_separate = matches!(outcome, Some(Ok(())));
        for variable in survey.declared.iter() {
            self.add(variable, if is_separate { |this| &mut this.separate } else { |this| &mut this.shared });
        }
        for &(range, reason) in survey.in_place.entries() {
            self.objects.watch(range.start());
            self.in_place.insert(range, reason);
        }
        for extent in survey.subjects.iter().map(|subject| subject.binary.object.extent()) {
            self.objects.watch(extent.start());
            if survey.is_postponed {
                self.postponed.insert(extent, ());
            }
        }
        self.lacks_tables |= survey.lacks_tables;
        let indirect_call = survey.reach.indirect_call.map(|address| survey.binaries.describe(address));
        self.indirect_call = self.indirect_call.take().or(indirect_call.clone());
        let advice = "Set OFFLOAD_GCC_DECLARED=shared to have only one copy";
        match (outcome.and_then(Result::err), earlier_separate, indirect_call) {
            (Some(obstacle), Some(variable), _) => Some(format!(
                "the kernels of a library that was opened later use the host's copy of the declared {}, and not the \
                 device's, since {obstacle}. {advice}",
                survey.binaries.describe(variable.start())
            )),
            (_, _, Some(place)) if !self.separate.is_empty() => Some(format!(
                "a library that was opened later calls through a pointer in {place}. A function that a kernel calls \
                 so uses the host's copy of a declared variable, and not the device's. {advice}"
            )),
            (Some(obstacle), ..) if wish == Wish::Separate => {
                Some(format!("declared variables share the host's storage, since {obstacle}"))
            }
            _ => None,
        }
    }

    /// If the objects cannot be loaded there, a launch of one of their kernels says why.
    fn add_to_helper(&mut self, survey: &Survey, wish: Wish, lease: &Lease) {
        let objects = survey.objects_to_load();
        let subjects = survey.subjects.iter().map(|subject| &subject.binary);
        subjects.chain(&objects).for_each(|binary| self.objects.watch(binary.object.extent().start()));
        self.lacks_tables |= survey.lacks_tables;
        let load = |copies| Ok((copies, self.loads.with_in_helper(&objects, &survey.binaries, lease)?));
        match survey.check_isolation(wish).and_then(load) {
            Ok((copies, loads)) => {
                self.loads = loads;
                survey.declared.iter().for_each(|variable| self.add(variable, |this| &mut this.separate));
                for variable in survey.changeable_variables().filter(|_| matches!(copies, Copies::Mirrored(_))) {
                    let mirror = Mirror::new(DevicePtr(self.loads.translate(variable.start())));
                    self.helper.mirrors.insert(variable, Arc::new(mirror));
                }
                self.helper.accept(survey);
            }
            Err(obstacle) => self.helper.refuse(survey, &obstacle),
        }
    }

    fn check_earlier_kernels(&mut self, binaries: &Binaries) -> Result<(), Obstacle> {
        let objects = std::mem::take(&mut self.postponed);
        let kernels = objects.iter().filter_map(|extent| binaries.at(extent.start())).flat_map(|at| at.kernel_table());
        let found = Reach::of(kernels, Follow::CallsAndPointers, binaries).indirect_call;
        self.indirect_call = self.indirect_call.take().or(found.map(|address| binaries.describe(address)));
        self.indirect_call.clone().map(Obstacle::IndirectCall).map_or(Ok(()), Err)
    }

    fn load_again(&mut self, survey: &Survey, wish: Wish, lease: &Lease) -> Result<(), Obstacle> {
        let name = |address| survey.binaries.describe(address);
        survey.check_soundness()?;
        if !survey.declared.is_empty() {
            self.check_earlier_kernels(&survey.binaries)?;
        }
        if wish == Wish::Auto {
            survey.check_doubts()?;
        }
        let mut objects = survey.objects_to_load();
        objects.retain(|binary| self.loads.0.at(binary.object.extent().start()).is_none());
        let starts = objects.iter().map(|binary| binary.object.extent().start());
        let in_use = starts.chain(survey.declared.iter().map(HostRange::start)).find(|&at| self.objects.is_watched(at));
        let shared = survey.earlier.iter().map(HostRange::start).find(|&address| self.is_shared(address));
        refuse(shared.or(in_use), |address| Obstacle::SharedAlready(name(address)))?;
        let unreadable = survey.declared.iter().map(HostRange::start).find(|&at| survey.binaries.at(at).is_none());
        refuse(unreadable, |address| Obstacle::UnknownCode(name(address)))?;
        let mapped = survey.declared.iter().find(|&variable| lease.data().overlaps(variable));
        refuse(mapped.map(HostRange::start), |address| Obstacle::Mapped(name(address)))?;
        self.loads = self.loads.with(&objects)?;
        objects.iter().for_each(|binary| self.objects.watch(binary.object.extent().start()));
        Ok(())
    }

    /// If `range` may be in a declared variable that has not been found, shares that one from now on.
    pub(super) fn assume_declared(&mut self, range: HostRange) -> bool {
        let Some(object) = loader::object_at(range.start()).filter(|_| self.lacks_tables) else { return false };
        let Some(binary) = Binary::open(object).filter(|binary| !binary.has_tables()) else {
            return false;
        };
        let variable = binary.symbol_at(range.start()).map_or(range, |symbol| symbol.range);
        let is_new = variable.contains(range) && self.variables.at(variable.start()).is_none();
        if is_new {
            self.add(variable, |this| &mut this.shared);
        }
        is_new
    }

    /// The variables that `known` lacks.
    pub(super) fn variables_after(&self, known: &Self) -> impl Iterator<Item = HostRange> {
        self.numbered.range(known.next_number..).map(|(_, &variable)| variable)
    }

    /// Enters in the table of mapped ranges the variables that `known` lacks.
    pub(super) fn associate_after(&self, known: &Self, lease: &Lease) {
        for variable in self.variables_after(known) {
            let start = variable.start();
            let address = DevicePtr(if self.is_separate(start) { self.loads.translate(start) } else { start });
            // SAFETY: the memory is the variable itself, in one load or the other, and is disassociated before that goes.
            // If the variable is mapped already, it stays as it is.
            _ = unsafe { lease.data().associate(variable, address, Lender::Image, Label::NONE, Listener::NONE) };
        }
    }

    fn add(&mut self, variable: HostRange, list: fn(&mut Self) -> &mut Ranges) {
        self.objects.watch(variable.start());
        self.variables.insert(variable, ());
        list(self).insert(variable, ());
        self.numbered.insert_cow(self.next_number, variable);
        self.next_number += 1;
    }

    fn forget(&mut self, &Departure { extent, ref is_handled }: &Departure, lease: &Lease) {
        // A thread that does it later could remove the variables of the next library in that place.
        let is_first = !is_handled.swap(true, Ordering::AcqRel);
        for (number, &variable) in self.numbered.clone().into_iter().filter(|&(_, &variable)| extent.contains(variable))
        {
            if is_first {
                _ = lease.data().disassociate(variable.start(), Lender::Image, Listener::NONE);
                plugin::forget_variable(lease.device(), DevicePtr(self.loads.translate(variable.start())));
            }
            self.numbered.remove_cow(number);
        }
        self.variables.remove_within(extent);
        self.shared.remove_within(extent);
        self.separate.remove_within(extent);
        self.in_place.remove_within(extent);
        self.postponed.remove_within(extent);
        self.loads.0.remove_within(extent);
        self.helper.forget(extent);
    }
}

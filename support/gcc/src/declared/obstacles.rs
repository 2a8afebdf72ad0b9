//! Decides whether kernels can run in a second load of their objects.
//!
//! Sharing the host's variables is right for any portable program. A second load also has its own copy of everything
//! else in the object, so it is used only where kernels are known to get to nothing else.

use super::binary::Role;
use super::calls::Entry;
use super::reach::{Follow, Reach, Use};
use super::survey::{Evidence, Subject, Survey};
use crate::fortran::{self, Descriptor};
use liboffload::HostRange;
use std::collections::BTreeSet;

/// The size of `long double complex`.
const LARGEST_SCALAR: usize = 32;

/// Why declared variables share the host's storage, or kernels cannot leave the process. Each has the name of what it is about.
#[derive(Debug, thiserror::Error)]
pub(super) enum Obstacle {
    #[error("a kernel uses {0}, which is not known to be a declared variable")]
    Undeclared(String),

    #[error("a kernel calls through a pointer in {0}, which may lead to the host's code")]
    IndirectCall(String),

    #[error("it cannot be told which variables the code at {0} uses")]
    UnknownCode(String),

    #[error("a constructor uses {0}, and must not run twice")]
    Constructed(String),

    #[error("the program is built with a sanitizer, which would not know the copies")]
    Sanitizer,

    #[error("a region has another inside it, which must use the host's variables")]
    NestedRegion,

    #[error("{0} has been mapped already")]
    Mapped(String),

    #[error("a kernel uses {0}, whose object the device shares with the host already")]
    SharedAlready(String),

    #[error("{0} cannot be loaded a second time: {1}")]
    Load(String, String),

    #[error("{0} uses a thread-local variable")]
    ThreadLocal(String),

    #[error("a kernel calls {0}, which needs the program's process")]
    HostRoutine(String),

    #[error("{0} is not position-independent; link it with -pie, from code that is compiled with -fPIE")]
    FixedAddress(String),

    #[error("the program records graphs")]
    Graphs,

    #[error("the program calls fork, and a child cannot use its parent's isolated devices")]
    Forks,

    #[error("OFFLOAD_GCC_DECLARED is shared")]
    Unwanted,

    #[error("{0}; OFFLOAD_GCC_DECLARED=separate overrules that doubt")]
    Doubt(Box<Self>),

    #[error("this gcc lists no declared variables, and {0} may be an ordinary one")]
    MayBeOrdinary(String),

    #[error("a kernel may get to {0} from an address outside it")]
    MayBeReached(String),

    #[error("{0} is a function's static variable, which the host may set")]
    FunctionStatic(String),

    #[error("an OpenACC update may name all of {0}, which gcc does not pass on")]
    DroppedUpdate(String),

    #[error("{0} may be a pointer, an allocatable or firstprivate, which gcc's OpenACC gives a device no copy for")]
    NeedsHostValue(String),
}

impl Survey {
    /// What could make a second load wrong even for a program that is right on a GPU.
    pub(super) fn check_soundness(&self) -> Result<(), Obstacle> {
        let name = |address| self.binaries.describe(address);
        if ["__asan_", "__hwasan_", "__tsan_"].iter().any(|prefix| self.imports(prefix)) {
            return Err(Obstacle::Sanitizer);
        }
        if self.reach.has_nested_region {
            return Err(Obstacle::NestedRegion);
        }
        refuse(self.reach.unknown_code.first().copied(), |address| Obstacle::UnknownCode(name(address)))?;
        refuse(self.undeclared, |address| Obstacle::Undeclared(name(address)))?;
        refuse(self.reach.indirect_call, |address| Obstacle::IndirectCall(name(address)))?;
        let is_library_variable = |&(range, evidence): &(HostRange, Evidence)| {
            let name = self.binaries.at(range.start()).and_then(|at| Some(at.name_at(range.start())?.to_owned()));
            // The linker adds the version to the name of one such as `stdout`, which it has moved to the executable.
            (evidence == Evidence::Used && name.is_some_and(|name| name.contains('@'))).then_some(range.start())
        };
        refuse(self.declared.entries().find_map(is_library_variable), |address| Obstacle::Undeclared(name(address)))?;
        refuse(self.constructed_variable(), |address| Obstacle::Constructed(name(address)))
    }

    /// What gcc leaves open, or gets wrong on a GPU too. The user may overrule these.
    pub(super) fn check_doubts(&self) -> Result<(), Obstacle> {
        self.check_doubts_about_values().and_then(|()| self.check_all_are_found())
    }

    /// Whether a declared variable may need the host's value without an update that arrives here.
    pub(super) fn check_doubts_about_values(&self) -> Result<(), Obstacle> {
        let (updated, mapped) = (self.passed_to(Entry::updates), self.passed_to(|entry| !entry.updates()));
        let copied_in = self.passed_to(|entry| entry == Entry::OpenAccKernel);
        let (is_openacc, is_fortran) = (self.imports("GOACC_"), fortran::is_loaded());
        let may_drop_update_of = self.dropped_updates();
        let earlier = self.earlier.iter().map(|range| (range, None));
        for (range, evidence) in self.declared.entries().map(|&(range, known)| (range, Some(known))).chain(earlier) {
            let Some(binary) = self.binaries.at(range.start()) else { continue };
            let is_in = |addresses: &BTreeSet<usize>| addresses.range(range.start()..range.end()).next().is_some();
            let obstacle = match (evidence, range.len()) {
                _ if binary.role(range.start()) != Some(Role::Variables) => continue,
                _ if may_drop_update_of(range) => Obstacle::DroppedUpdate,
                (None, _) => continue,
                // A program has no reason to update a variable that it never maps, unless that is declared.
                (Some(Evidence::Used), _) if !is_in(&updated) || is_in(&mapped) => Obstacle::MayBeOrdinary,
                // gcc declares these by itself, in any function that a kernel calls.
                _ if !is_in(&updated) && binary.name_at(range.start()).is_some_and(is_function_static) => {
                    Obstacle::FunctionStatic
                }
                (_, bytes) if is_openacc && bytes == size_of::<usize>() => Obstacle::NeedsHostValue,
                (_, bytes) if is_openacc && is_fortran && may_be_descriptor(bytes) => Obstacle::NeedsHostValue,
                (_, ..=LARGEST_SCALAR) if is_in(&copied_in) => Obstacle::NeedsHostValue,
                _ => continue,
            };
            return Err(obstacle(self.binaries.describe(range.start())));
        }
        Ok(())
    }

    fn passed_to(&self, is_wanted: fn(Entry) -> bool) -> BTreeSet<usize> {
        BTreeSet::from_iter(self.calls().filter(|call| is_wanted(call.entry)).flat_map(|call| call.addresses.clone()))
    }

    /// Whether kernels may use a variable that has not been found.
    pub(super) fn check_all_are_found(&self) -> Result<(), Obstacle> {
        let (updated, mapped) = (self.passed_to(Entry::updates), self.passed_to(|entry| !entry.updates()));
        let hidden = self.unfound_variable(&updated, &mapped).or_else(|| self.variable_after_a_base());
        refuse(hidden, |address| Obstacle::MayBeReached(self.binaries.describe(address)))
    }

    /// Tells whether an `update` directive may have lost a variable. A directive names a variable at most once, so one
    /// that passes a part of it has not dropped it.
    fn dropped_updates(&self) -> impl Fn(HostRange) -> bool {
        let is_unread = |subject: &Subject| subject.calls().is_incomplete && subject.binary.imports("GOACC_update");
        let any_is_unread = self.subjects.iter().any(is_unread);
        let updates = Vec::from_iter(self.calls().filter(|call| call.entry == Entry::OpenAccUpdate));
        move |variable| {
            let is_inside = |address: &usize| (variable.start()..variable.end()).contains(address);
            any_is_unread || updates.iter().any(|call| !call.addresses.iter().any(is_inside))
        }
    }

    /// A global that is updated and never mapped, and so is declared, though no kernel has been seen to name it.
    fn unfound_variable(&self, updated: &BTreeSet<usize>, mapped: &BTreeSet<usize>) -> Option<usize> {
        updated.iter().copied().find(|&address| {
            let binary = self.binaries.at(address).filter(|binary| !binary.has_tables());
            let variable = binary.and_then(|binary| binary.variable_at(address));
            variable.is_some_and(|range| {
                !self.is_declared(address) && mapped.range(range.start()..range.end()).next().is_none()
            })
        })
    }

    /// gcc folds an array's lower bounds into its address, which may then lie in the middle of another variable. This
    /// finds an undeclared array that starts within its own length of such an address.
    fn variable_after_a_base(&self) -> Option<usize> {
        let is_base = |address| {
            let around = self.binaries.at(address).and_then(|binary| binary.symbol_at(address));
            around.is_none_or(|symbol| symbol.range.start() != address)
        };
        let pointers = self.reach.variables.iter().filter(|&&(_, how)| how == Use::Pointer);
        let bases = BTreeSet::from_iter(pointers.map(|&(address, _)| address).filter(|&address| is_base(address)));
        let follows_a_base = |variable: &HostRange| {
            bases.range(variable.start().saturating_sub(variable.len())..variable.start()).next().is_some()
        };
        self.reach.objects.values().find_map(|binary| {
            let starts = binary.symbol_ranges().filter(follows_a_base).map(HostRange::start);
            starts.filter(|&start| !self.is_declared(start)).find(|&start| binary.variable_at(start).is_some())
        })
    }

    fn is_declared(&self, address: usize) -> bool {
        self.declared.at(address).is_some() || self.earlier.at(address).is_some()
    }

    /// One of the declared variables that a constructor uses, as when C++ initialises it at run time.
    fn constructed_variable(&self) -> Option<usize> {
        let constructors = self.objects_to_load().into_iter().flat_map(|binary| {
            [".preinit_array", ".init_array"].into_iter().flat_map(move |section| binary.words_of(section))
        });
        let reach = Reach::of(constructors, Follow::Calls, &self.binaries);
        reach.variables.iter().map(|&(address, _)| address).find(|&address| self.declared.at(address).is_some())
    }
}

pub(super) fn refuse(found: Option<usize>, obstacle: impl FnOnce(usize) -> Obstacle) -> Result<(), Obstacle> {
    found.map(obstacle).map_or(Ok(()), Err)
}

/// By its symbol, which is `name.1` in C and Fortran. gcc's own tables for a directive do not count.
fn is_function_static(symbol: &str) -> bool {
    let is_numbered = symbol.rsplit_once('.').is_some_and(|(_, number)| number.parse::<u32>().is_ok());
    (symbol.starts_with("_ZZ") || is_numbered) && !symbol.contains(".omp_data_")
}

/// A `class` variable adds a word or two to its pointer or descriptor.
fn may_be_descriptor(bytes: usize) -> bool {
    const WORD: usize = size_of::<usize>();
    (0..=2).filter_map(|added| bytes.checked_sub(added * WORD)).any(|rest| rest == WORD || Descriptor::is_size(rest))
}

//! Finds the kernels and the declared variables of objects that have just been loaded.

use super::binaries::{Binaries, Owner};
use super::binary::{Binary, Role};
use super::calls::{Call, Calls};
use super::reach::{Follow, Reach, Use};
use crate::variables::HostVariable;
use frontend::loader::{self, Object, patch};
use frontend::snapshot::Ranges;
use liboffload::HostRange;
use std::cell::OnceCell;
use std::rc::Rc;

/// The starts of the names of the entry points for directives.
const DIRECTIVES: [&str; 2] = ["GOMP_target_", "GOACC_"];

/// How a variable is known to be declared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Evidence {
    /// gcc's table lists it.
    Listed,
    /// There is no table, and kernels use it directly, which they may do only with a declared one.
    Used,
}

/// Why kernels may use the host's copy of data that is not known to be declared, whatever they are passed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InPlace {
    /// It is an ordinary or a `link` variable, and a function that they call names it.
    Named,
    /// Nothing tells its object's declared variables from the others.
    MayBeDeclared,
}

/// Where kernels are to run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Process {
    Program,
    /// That of an isolated device.
    Helper,
}

/// An object that gcc has compiled offloading for.
pub(super) struct Subject {
    pub(super) binary: Rc<Binary>,
    calls: OnceCell<Calls>,
}

impl Subject {
    pub(super) fn calls(&self) -> &Calls {
        self.calls.get_or_init(|| Calls::of(&self.binary))
    }
}

#[derive(Default)]
pub(super) struct Survey {
    pub(super) binaries: Binaries,
    pub(super) subjects: Vec<Subject>,
    pub(super) kernels: Vec<usize>,
    /// What those can get to.
    pub(super) reach: Reach,
    /// Whether that has been left empty, since nothing depends on it yet.
    pub(super) is_postponed: bool,
    /// Without the `link` ones, which are mapped like any other data, and without those that were known before.
    pub(super) declared: Ranges<Evidence>,
    /// The variables from earlier surveys that these objects use.
    pub(super) earlier: Ranges,
    pub(super) in_place: Ranges<InPlace>,
    /// An address that kernels use, and that is in no declared variable.
    pub(super) undeclared: Option<usize>,
    /// Whether there may be declared variables that have not been found.
    pub(super) lacks_tables: bool,
}

impl Survey {
    /// `known` has the variables from earlier surveys.
    pub(super) fn of(objects: Vec<Object>, known: &Ranges, process: Process) -> Self {
        let earlier = |address| known.at(address).map(|&(range, ())| range);
        let mut survey = Self::default();
        for object in objects {
            let start = object.extent().start();
            match survey.binaries.open(object) {
                Owner::Program(binary) if is_subject(&binary) => {
                    survey.subjects.push(Subject { binary, calls: OnceCell::new() });
                }
                Owner::Unreadable if DIRECTIVES.iter().any(|name| patch::imports(start, name.as_bytes())) => {
                    survey.take_all_as_declared(start)
                }
                _ => {}
            }
        }
        let links = survey.read_tables(earlier);
        survey.kernels = survey.find_kernels();
        // Only OpenMP asks which other variables its kernels name.
        if process == Process::Program
            && known.is_empty()
            && survey.declared.is_empty()
            && !survey.lacks_tables
            && !survey.imports("GOMP_target_ext")
        {
            return Self { is_postponed: true, ..survey };
        }
        survey.reach = Reach::of(survey.kernels.iter().copied(), Follow::CallsAndPointers, &survey.binaries);
        let known = |address| earlier(address).or_else(|| links.at(address).map(|&(range, ())| range));
        let uses = survey.reach.variables.clone().into_iter();
        let mut uses = Vec::from_iter(uses.map(|(address, how)| survey.variables_at(address, how, known)));
        // What is certain comes first.
        uses.sort_by_key(Vec::len);
        for candidates in uses {
            for &range in &candidates {
                match earlier(range.start()) {
                    Some(_) => survey.earlier.insert(range, ()),
                    None if links.at(range.start()).is_some() => survey.use_in_place(range, InPlace::Named),
                    None => survey.add_used(range, candidates.len()),
                }
            }
        }
        for address in survey.reach.unknown_code.clone() {
            if survey.lacks_table(address) {
                survey.take_all_as_declared(address);
            }
        }
        survey
    }

    pub(super) fn calls(&self) -> impl Iterator<Item = &Call> {
        self.subjects.iter().flat_map(|subject| &subject.calls().calls)
    }

    /// Whether any of the objects uses a symbol whose name starts so.
    pub(super) fn imports(&self, prefix: &str) -> bool {
        self.subjects.iter().any(|subject| subject.binary.imports(prefix))
    }

    /// Those that have any of the declared variables, or of the kernels' code.
    pub(super) fn objects_to_load(&self) -> Vec<Rc<Binary>> {
        let mut objects = self.reach.objects.clone();
        let owners = self.declared.iter().filter_map(|variable| self.binaries.at(variable.start()));
        objects.extend(owners.map(|binary| (binary.object.extent().start(), binary)));
        objects.into_values().collect()
    }

    /// Returns the `link` variables.
    fn read_tables(&mut self, earlier: impl Fn(usize) -> Option<HostRange>) -> Ranges {
        let mut links = Ranges::default();
        let words = Vec::from_iter(self.subjects.iter().flat_map(|subject| subject.binary.variable_table()));
        for HostVariable { range, is_link } in words.as_chunks().0.iter().copied().filter_map(HostVariable::decode) {
            match earlier(range.start()) {
                _ if range.start() == 0 || range.is_empty() => {}
                // The dynamic loader gives libraries that define the same symbol one variable.
                Some(known) => self.earlier.insert(known, ()),
                None if is_link => links.insert(range, ()),
                None => self.declared.insert(range, Evidence::Listed),
            }
        }
        links
    }

    fn find_kernels(&mut self) -> Vec<usize> {
        let (mut kernels, mut incomplete) = (Vec::new(), Vec::new());
        for subject in &self.subjects {
            if subject.binary.has_tables() {
                kernels.extend(subject.binary.kernel_table());
            } else {
                self.lacks_tables = true;
                kernels.extend(&subject.calls().kernels);
                incomplete.extend(subject.calls().is_incomplete.then(|| subject.binary.object.extent().start()));
            }
        }
        incomplete.into_iter().for_each(|address| self.take_all_as_declared(address));
        kernels
    }

    /// The variables that an address in a kernel may stand for.
    fn variables_at(&mut self, address: usize, how: Use, known: impl Fn(usize) -> Option<HostRange>) -> Vec<HostRange> {
        /// An array that is counted from 1 is addressed from one element before its start.
        const LARGEST_ELEMENT: usize = 16;
        let Some(binary) = self.binaries.at(address) else { return Vec::new() };
        let variable_at = |address| {
            let listed = known(address).or_else(|| self.declared.at(address).map(|&(range, _)| range));
            listed.or_else(|| Some(binary.symbol_at(address)?.range))
        };
        let around = variable_at(address);
        let mut found = Vec::from_iter(around);
        if how == Use::Pointer && binary.has_all_symbols() && around.is_none_or(|around| around.start() != address) {
            let next = binary.symbol_after(address).map(|next| next.range);
            let is_programs = |next: &HostRange| binary.variable_at(next.start()).is_some();
            found.extend(next.filter(|next| next.start() - address <= LARGEST_ELEMENT).filter(is_programs));
            found.extend(variable_at(address - 1).filter(|_| around.is_none()));
        }
        if found.is_empty() {
            self.undeclared = Some(address);
            if self.lacks_table(address) {
                self.take_all_as_declared(address);
            }
        }
        found.retain(|range| binary.role(range.start()) == Some(Role::Variables));
        found
    }

    /// The variable is one of some `candidates` for what a kernel uses.
    fn add_used(&mut self, variable: HostRange, candidates: usize) {
        match (self.lacks_table(variable.start()), candidates) {
            _ if self.declared.at(variable.start()).is_some() => {}
            (true, 1) => self.declared.insert(variable, Evidence::Used),
            (true, _) => self.use_in_place(variable, InPlace::MayBeDeclared),
            (false, _) => self.use_in_place(variable, InPlace::Named),
        }
    }

    fn use_in_place(&mut self, range: HostRange, reason: InPlace) {
        self.undeclared = Some(range.start());
        if !self.in_place.at(range.start()).is_some_and(|(known, _)| known.contains(range)) {
            self.in_place.remove_within(range);
            self.in_place.insert(range, reason);
        }
    }

    /// Whether the object at `address` may have declared variables that no table lists.
    fn lacks_table(&self, address: usize) -> bool {
        self.lacks_tables && !self.binaries.at(address).is_some_and(|binary| binary.has_tables())
    }

    /// For the object at `address`.
    fn take_all_as_declared(&mut self, address: usize) {
        for segment in loader::object_at(address).iter().flat_map(Object::writable_segments) {
            self.use_in_place(segment, InPlace::MayBeDeclared);
        }
        self.undeclared = Some(address);
    }
}

fn is_subject(binary: &Binary) -> bool {
    binary.has_tables() || DIRECTIVES.iter().any(|name| binary.imports(name))
}

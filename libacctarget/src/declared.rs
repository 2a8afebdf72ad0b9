//! Global variables in `declare` directives, on a CPU device.
//!
//! Kernels built for the host use them directly, so their device copy is the host's own storage. gcc lists them in
//! a section that nothing registers unless there is a GPU image too, so it is read from each object's file.

use crate::device::Session;
use crate::error::Result;
use crate::source::Site;
use arc_swap::Guard;
use frontend::loader::{self, Bookmark, Listing, Object, unloads};
use frontend::snapshot::Ranges;
use liboffload::mapping::Lender;
use liboffload::{DevicePtr, HostRange, Label, Lease, Listener};
use std::ffi::CStr;
use std::sync::Arc;

#[derive(Clone, Default)]
pub(crate) struct Declared {
    /// The program's own code, once that has made a call.
    program: Option<HostRange>,
    /// The other code that has made one, since `unloads` libraries had gone.
    callers: Ranges,
    unloads: u64,
    /// The objects that have been read, with their names.
    objects: Ranges<Arc<CStr>>,
    bookmark: Bookmark,
    variables: Ranges,
}

impl Declared {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.variables.is_empty()
    }

    pub(crate) fn contains(&self, address: usize) -> bool {
        self.variables.at(address).is_some()
    }

    /// Whether one of them is a pointer or an array descriptor with this value.
    pub(crate) fn points_at(&self, address: usize) -> bool {
        // SAFETY: the variable is in a loaded object, and has that many bytes.
        let first_word = |variable: HostRange| unsafe { frontend::abi::read_pointer(variable.start()) };
        self.variables
            .iter()
            .filter(|variable| variable.len() >= size_of::<usize>())
            .any(|variable| first_word(variable) == address)
    }

    #[inline(always)]
    fn knows(&self, caller: usize) -> bool {
        self.program.is_some_and(|program| (program.start()..program.end()).contains(&caller))
            || self.unloads == unloads::count() && self.callers.at(caller).is_some()
    }

    /// A copy that knows `caller`, and the objects that have been loaded since this one was made.
    fn extended(&self, caller: usize, lease: &Lease) -> Self {
        let mut next = Self { unloads: unloads::count(), ..self.clone() };
        if next.unloads != self.unloads {
            next.callers = Ranges::default();
        }
        let objects = match next.bookmark.advance() {
            Listing::Added(objects) => objects,
            Listing::All(mut objects) => {
                objects.retain(|object| object.holds(caller) || !self.has_read(object));
                objects
            }
        };
        for object in objects {
            next.objects.insert(object.extent(), object.name().into());
            for variable in variables(&object).into_iter().flatten() {
                // SAFETY: the memory is the variable itself. If it is mapped already, it stays as it is.
                _ = unsafe {
                    lease.data().associate(
                        variable,
                        DevicePtr(variable.start()),
                        Lender::Image,
                        Label::NONE,
                        Listener::NONE,
                    )
                };
                next.variables.insert(variable, ());
            }
        }
        match loader::object_at(caller) {
            Some(program) if program.is_executable() => next.program = Some(program.extent()),
            Some(library) => {
                // SAFETY: its code is running.
                unsafe { unloads::watch(&library) };
                next.callers.insert(library.extent(), ());
            }
            // Generated code is in no object.
            None => HostRange::new(caller, 1).into_iter().for_each(|code| next.callers.insert(code, ())),
        }
        next
    }

    fn has_read(&self, object: &Object) -> bool {
        let extent = object.extent();
        self.objects.at(extent.start()).is_some_and(|(known, name)| (*known, &**name) == (extent, object.name()))
    }
}

impl Session {
    /// Takes in the code and variables of objects that have been loaded since the last call.
    #[inline(always)]
    pub(crate) fn notice(&self, site: Site) -> Result<Guard<Arc<Declared>>> {
        let declared = self.declared.load();
        match (&self.lease, &self.code) {
            (Some(lease), Some(code)) => code.catch_up(lease)?,
            (Some(lease), None) if !declared.knows(site.return_address) => {
                return Ok(self.read_objects(site.return_address, lease));
            }
            _ => {}
        }
        Ok(declared)
    }

    /// Threads race to do it, since one that waited could be holding the loader's lock.
    #[cold]
    fn read_objects(&self, caller: usize, lease: &Lease) -> Guard<Arc<Declared>> {
        self.declared.rcu(|known| known.extended(caller, lease));
        self.declared.load()
    }
}

/// Leaves out `link` variables, which are mapped like any other data.
fn variables(object: &Object) -> Option<Vec<HostRange>> {
    let table = object.loaded_section(".gnu.offload_vars")?;
    let (words, _) = table.as_chunks();
    let (pairs, _) = words.as_chunks::<2>();
    if !pairs.is_empty() {
        // The variables are read from now on, so the object must stay.
        loader::Scope::loaded(object.name())?;
    }
    // The top bit of a size marks `link`, and makes it no valid length.
    Some(
        pairs
            .iter()
            .filter_map(|&[address, size]| HostRange::new(usize::from_ne_bytes(address), usize::from_ne_bytes(size)))
            .filter(|range| range.start() != 0 && !range.is_empty())
            .collect(),
    )
}

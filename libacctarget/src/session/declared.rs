//! Global variables in `declare` directives, on a CPU device.
//!
//! Kernels built for the host use them directly, so their device copy is the host's own storage.

use frontend::loader::{self, Listing, Object, ObjectCursor, unloads};
use frontend::snapshot::Ranges;
use liboffload::mapping::Lender;
use liboffload::{DevicePtr, HostRange, Label, Lease, Listener};
use std::ffi::CStr;
use std::sync::Arc;

#[derive(Clone, Default)]
pub(crate) struct Declared {
    /// The program's own code, once that has made a call.
    program: Option<HostRange>,
    /// The other code that has made one. It is forgotten when any library is unloaded.
    callers: Ranges,
    /// How many libraries had been unloaded when `callers` was last emptied.
    unloads: u64,
    /// The objects that have been read, with their names.
    objects: Ranges<Arc<CStr>>,
    cursor: ObjectCursor,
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
        // SAFETY: `variables` keeps the variable's object loaded, and it has that many bytes.
        let first_word = |variable: HostRange| unsafe { frontend::abi::read_pointer(variable.start()) };
        self.variables
            .iter()
            .filter(|variable| variable.len() >= size_of::<usize>())
            .any(|variable| first_word(variable) == address)
    }

    /// Whether the code at `caller` has made a call before, so that its object's variables have been read.
    #[inline]
    pub(super) fn knows(&self, caller: usize) -> bool {
        self.program.is_some_and(|program| (program.start()..program.end()).contains(&caller))
            || self.unloads == unloads::count() && self.callers.at(caller).is_some()
    }

    /// A copy that knows `caller`, and the objects that have been loaded since this one was made.
    pub(super) fn extended(&self, caller: usize, lease: &Lease) -> Self {
        let mut next = Self { unloads: unloads::count(), ..self.clone() };
        if next.unloads != self.unloads {
            next.callers = Ranges::default();
        }
        let objects = match next.cursor.advance() {
            Listing::Added(objects) => objects,
            Listing::All(mut objects) => {
                objects.retain(|object| object.holds(caller) || !self.has_read(object));
                objects
            }
        };
        for object in objects {
            next.objects.insert(object.extent(), object.name().into());
            for variable in variables(&object) {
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
            None => {
                if let Some(code) = HostRange::new(caller, 1) {
                    next.callers.insert(code, ());
                }
            }
        }
        next
    }

    fn has_read(&self, object: &Object) -> bool {
        let extent = object.extent();
        self.objects.at(extent.start()).is_some_and(|(known, name)| (*known, &**name) == (extent, object.name()))
    }
}

/// Leaves out `link` variables, which are mapped like any other data.
fn variables(object: &Object) -> Vec<HostRange> {
    let listed = gcc_abi::variables::listed_in(object);
    // The variables are read from now on, so the object must stay loaded.
    if !listed.is_empty() && loader::Scope::loaded(object.name()).is_none() {
        return Vec::new();
    }
    let shared = listed.into_iter().filter(|variable| !variable.is_link).map(|variable| variable.range);
    shared.filter(|range| range.start() != 0 && !range.is_empty()).collect()
}

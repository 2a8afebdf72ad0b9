//! Global variables in `declare` directives, on a CPU device.
//!
//! Kernels built for the host use them directly, so their device copy is the host's own storage. gcc lists them in
//! a section that nothing registers unless there is a GPU image too, so it is read from each object's file.

use crate::device::Session;
use crate::error::Result;
use crate::source::Site;
use arc_swap::Guard;
use frontend::loader::{self, Object};
use liboffload::mapping::Lender;
use liboffload::{DevicePtr, HostRange, Label, Listener};
use std::sync::Arc;

#[derive(Default)]
pub(crate) struct Declared {
    /// The objects that have been read.
    objects: Vec<HostRange>,
    variables: Vec<HostRange>,
}

impl Declared {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.variables.is_empty()
    }

    pub(crate) fn contains(&self, address: usize) -> bool {
        self.variables.iter().any(|variable| (variable.start()..variable.end()).contains(&address))
    }

    /// Whether one of them is a pointer or an array descriptor with this value.
    pub(crate) fn points_at(&self, address: usize) -> bool {
        // SAFETY: the variable is in a loaded object, and has that many bytes.
        let first_word = |variable: &HostRange| unsafe { frontend::abi::read_pointer(variable.start()) };
        self.variables
            .iter()
            .filter(|variable| variable.len() >= size_of::<usize>())
            .any(|variable| first_word(variable) == address)
    }
}

impl Session {
    /// Takes in the code and variables of objects that have been loaded since the last call.
    #[inline(always)]
    pub(crate) fn notice(&self, site: Site) -> Result<Guard<Arc<Declared>>> {
        let (caller, declared) = (HostRange::at(site.return_address), self.declared.load());
        match (&self.lease, &self.code) {
            (Some(lease), Some(code)) => code.catch_up(lease)?,
            (Some(_), None) if !declared.objects.iter().any(|object| object.contains(caller)) => {
                self.read_objects(caller);
                return Ok(self.declared.load());
            }
            _ => {}
        }
        Ok(declared)
    }

    #[cold]
    fn read_objects(&self, caller: HostRange) {
        let Some(data) = self.lease.as_ref().map(liboffload::Lease::data) else { return };
        let objects = loader::objects();
        let variables: Vec<HostRange> = objects.iter().filter_map(variables).flatten().collect();
        for &variable in &variables {
            // SAFETY: the memory is the variable itself. If it is mapped already, it stays as it is.
            _ = unsafe {
                data.associate(variable, DevicePtr(variable.start()), Lender::Image, Label::NONE, Listener::NONE)
            };
        }
        // The caller may be in no object at all, as generated code is.
        let objects = objects.iter().map(Object::extent).chain([caller]).collect();
        self.declared.store(Arc::new(Declared { objects, variables }));
    }
}

/// Leaves out `link` variables, which are mapped like any other data.
fn variables(object: &Object) -> Option<Vec<HostRange>> {
    let (table, _hold) = object.section(".gnu.offload_vars")?;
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
            .filter(|range| range.start() != 0)
            .collect(),
    )
}

//! Global variables in `declare` directives.
//!
//! Kernels built for the host use them directly, so their device copy is the host's own storage. gcc lists them in
//! a section that nothing registers unless there is a GPU image too, so it is read from each object's file.

use crate::device::Session;
use crate::source::Site;
use frontend::loader::{self, Object};
use liboffload::mapping::Lender;
use liboffload::{DevicePtr, HostRange, Label, Listener};
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object as _, ObjectSection, ReadCache};
use std::fs::File;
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
    /// Reads the loaded objects anew if `site` is in one that came later.
    #[inline]
    pub(crate) fn notice(&self, site: Site) {
        let caller = HostRange::at(site.return_address);
        if self.lease.is_some() && !self.declared.load().objects.iter().any(|object| object.contains(caller)) {
            self.read_objects(caller);
        }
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
    let file = ReadCache::new(File::open(object.path()).ok()?);
    let elf = ElfFile64::<LittleEndian, _>::parse(&file).ok()?;
    let section = elf.section_by_name(".gnu.offload_vars")?;
    let table = HostRange::new(object.bias().wrapping_add(section.address() as usize), section.size() as usize)?;
    // The file may have been replaced since it was loaded.
    let is_loaded =
        |range: &HostRange| object.offset_in_file(range.start()).is_some() && object.extent().contains(*range);
    let table = Some(table).filter(|table| is_loaded(table) && table.start().is_multiple_of(size_of::<usize>()))?;
    // SAFETY: the table lies in the loaded object, which has relocated the addresses in it.
    let pairs: &[[usize; 2]] =
        unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(table.start()), table.len() / 16) };
    if !pairs.is_empty() {
        // The variables are read from now on, so the object must stay.
        loader::Scope::loaded(object.name())?;
    }
    // The top bit of a size marks `link`, and makes it no valid length.
    Some(
        pairs
            .iter()
            .filter_map(|&[address, size]| HostRange::new(address, size))
            .filter(|range| range.start() != 0)
            .collect(),
    )
}

//! Loads the registered PTX on a GPU, and pairs its kernels and variables with the host's.

use super::registry::{self, Library};
use crate::error::{Error, Result};
use arc_swap::ArcSwap;
use frontend::sync::Mutex;
use frontend::{loader, lock};
use liboffload::mapping::Lender;
use liboffload::{DevicePtr, HostRange, Image, Kernel, Label, Lease, Listener};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// What is loaded on one GPU.
#[derive(Default)]
pub(crate) struct Code {
    pub(super) catalogue: ArcSwap<Catalogue>,
    /// Locked while more are loaded.
    images: Mutex<Vec<Image>>,
}

#[derive(Clone, Default)]
pub(super) struct Catalogue {
    generation: u64,
    /// By host function, each with the dimensions that it was compiled for.
    pub(super) kernels: FxHashMap<usize, (Kernel, [u16; 3])>,
    variables: Vec<HostRange>,
    /// Each `link` variable, and the device's pointer to it.
    pub(super) links: Vec<(HostRange, DevicePtr)>,
}

impl Code {
    #[inline]
    pub(crate) fn catch_up(&self, lease: &Lease) -> Result<()> {
        if self.catalogue.load().generation == registry::generation() { Ok(()) } else { self.load_new(lease) }
    }

    #[cold]
    fn load_new(&self, lease: &Lease) -> Result<()> {
        let current = registry::generation();
        let libraries = registry::after(self.catalogue.load().generation);
        // Their variables are in the table from now on, so they must stay. The loader may run code that offloads, and so
        // is called with no lock held.
        for object in libraries.iter().filter_map(|(_, library)| loader::object_at(library.address)) {
            loader::Scope::loaded(object.name());
        }
        let mut images = lock(&self.images);
        let mut catalogue = Catalogue::clone(&self.catalogue.load());
        for (generation, library) in libraries {
            if generation > catalogue.generation {
                images.push(catalogue.add(lease, &library)?);
                catalogue.generation = generation;
            }
        }
        catalogue.generation = catalogue.generation.max(current);
        self.catalogue.store(Arc::new(catalogue));
        Ok(())
    }

    /// Whether `address` lies in a declared variable, which has a copy of its own in an image.
    pub(crate) fn declares(&self, address: usize) -> bool {
        self.catalogue.load().variables.iter().any(|variable| (variable.start()..variable.end()).contains(&address))
    }

    /// Takes the variables out of the table. They came without an event, so they go without one.
    pub(crate) fn withdraw(&self, lease: &Lease) {
        for variable in &self.catalogue.load().variables {
            _ = lease.data().disassociate(variable.start(), Lender::Image, Listener::NONE);
        }
    }
}

impl Catalogue {
    fn add(&mut self, lease: &Lease, library: &Library) -> Result<Image> {
        if !library.is_consistent {
            return Err(Error::MismatchedTables);
        }
        // SAFETY: it is the program's own code.
        let image = unsafe { lease.link_image(&library.parts, Listener::NONE) }?;
        for entry in &library.kernels {
            self.kernels.insert(entry.host, (image.kernel(&entry.name)?, entry.dimensions));
        }
        for entry in &library.variables {
            let global = image.global(&entry.name)?;
            if entry.is_link {
                self.links.push((entry.range, global.address));
                continue;
            }
            if global.bytes < entry.range.len() {
                return Err(Error::VariableSize {
                    name: entry.name.to_string(),
                    host: entry.range.len(),
                    device: global.bytes,
                });
            }
            // SAFETY: the device's variable is that large, and is withdrawn before its image is unloaded.
            match unsafe {
                lease.data().associate(entry.range, global.address, Lender::Image, Label::NONE, Listener::NONE)
            } {
                Ok(()) => self.variables.push(entry.range),
                // An earlier library has the same variable.
                Err(liboffload::Error::AlreadyMapped { .. }) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(image)
    }
}

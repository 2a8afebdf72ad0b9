//! Loads the registered PTX on a GPU, and pairs its kernels and variables with the host's.

use super::registry::{LIBRARIES, Library};
use crate::error::{Error, Result};
use arc_swap::ArcSwap;
use frontend::gate::{Gate, IfStuck};
use frontend::lock;
use frontend::snapshot::{Map, Ranges};
use frontend::sync::Mutex;
use liboffload::mapping::Lender;
use liboffload::{DevicePtr, Image, Kernel, Label, Lease, Listener};
use std::sync::Arc;

/// What is loaded on one GPU.
#[derive(Default)]
pub(crate) struct Code {
    pub(super) catalogue: ArcSwap<Catalogue>,
    /// Passed to load more.
    gate: Gate,
    images: Mutex<Vec<Image>>,
}

#[derive(Clone, Default)]
pub(super) struct Catalogue {
    generation: u64,
    /// By host function, each with the dimensions that it was compiled for.
    pub(super) kernels: Map<usize, (Kernel, [u16; 3])>,
    variables: Ranges,
    /// Each `link` variable, and the device's pointer to it.
    pub(super) links: Ranges<DevicePtr>,
}

impl Code {
    #[inline]
    pub(crate) fn catch_up(&self, lease: &Lease) -> Result<()> {
        if self.catalogue.load().generation == LIBRARIES.generation() {
            return Ok(());
        }
        self.gate.pass(IfStuck::Overtake, || self.load_new(lease)).unwrap_or(Ok(()))
    }

    #[cold]
    fn load_new(&self, lease: &Lease) -> Result<()> {
        let current = LIBRARIES.generation();
        for (library, hold) in LIBRARIES.after(self.catalogue.load().generation) {
            // Its variables are in the table from now on, so it must stay.
            hold.leak();
            if self.catalogue.load().generation < library.generation {
                self.load(lease, library.generation, &library.contents)?;
            }
        }
        self.catalogue.rcu(|known| Catalogue { generation: known.generation.max(current), ..Catalogue::clone(known) });
        Ok(())
    }

    fn load(&self, lease: &Lease, generation: u64, library: &Library) -> Result<()> {
        if !library.is_consistent {
            return Err(Error::MismatchedTables);
        }
        // SAFETY: it is the program's own code.
        let image = unsafe { lease.link_image(&library.parts, Listener::NONE) }?;
        let mut catalogue = Catalogue::clone(&self.catalogue.load());
        // The driver calls the loader, so a constructor may have overtaken this thread.
        if catalogue.generation < generation {
            catalogue.add(lease, library, &image)?;
            lock(&self.images).push(image);
            self.catalogue.store(Arc::new(Catalogue { generation, ..catalogue }));
        }
        Ok(())
    }

    /// Whether `address` lies in a declared variable, which has a copy of its own in an image.
    pub(crate) fn declares(&self, address: usize) -> bool {
        self.catalogue.load().variables.at(address).is_some()
    }

    /// Takes the variables out of the table. They came without an event, so they go without one.
    pub(crate) fn withdraw(&self, lease: &Lease) {
        for variable in self.catalogue.load().variables.iter() {
            _ = lease.data().disassociate(variable.start(), Lender::Image, Listener::NONE);
        }
    }
}

impl Catalogue {
    fn add(&mut self, lease: &Lease, library: &Library, image: &Image) -> Result<()> {
        for entry in &library.kernels {
            self.kernels.insert_cow(entry.host, (image.kernel(&entry.name)?, entry.dimensions));
        }
        for entry in &library.variables {
            let global = image.global(&entry.name)?;
            if entry.is_link {
                self.links.insert(entry.range, global.address);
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
                Ok(()) => self.variables.insert(entry.range, ()),
                // An earlier library has the same variable.
                Err(liboffload::Error::AlreadyMapped { .. }) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }
}

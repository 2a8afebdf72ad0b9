//! One load of the registered PTX on a GPU.

use super::error::LoadError;
use super::openmp::OpenMpDevice;
use super::registry::{LIBRARIES, PtxLibrary};
use super::set_up::Prepared;
use super::symbols::Symbols;
use arc_swap::ArcSwap;
use frontend::lock;
use frontend::sync::Mutex;
use liboffload::mapping::Lender;
use liboffload::{Device, Error, Image, Lease, Listener, ListenerRef};
use std::sync::{Arc, OnceLock};

/// Its methods that change it are called inside the device's gate.
pub(super) struct Images {
    device: &'static Device,
    /// Its own, since an association ends with the lease that made it, and any user may be the first to go.
    lease: Lease,
    pub(super) symbols: ArcSwap<Symbols>,
    loaded: Mutex<Vec<(Image, Prepared)>>,
    pub(super) openmp: OnceLock<OpenMpDevice>,
}

impl Images {
    pub(super) fn new(device: &'static Device) -> Result<Self, Error> {
        let lease = device.lease()?;
        Ok(Self { device, lease, symbols: ArcSwap::default(), loaded: Mutex::default(), openmp: OnceLock::new() })
    }

    #[inline]
    pub(super) fn is_up_to_date(&self) -> bool {
        self.symbols.load().generation == LIBRARIES.generation()
    }

    pub(super) fn load_new(&self, listener: ListenerRef<'_>) -> Result<(), LoadError> {
        let latest = LIBRARIES.generation();
        for (library, hold) in LIBRARIES.after(self.symbols.load().generation) {
            // Its variables are in the table from now on, so it must stay loaded.
            hold.leak();
            if self.symbols.load().generation < library.generation {
                self.load(library.generation, library.contents.as_ref().map_err(LoadError::clone)?, listener)?;
            }
        }
        self.symbols.rcu(|known| {
            let mut symbols = Symbols::clone(known);
            symbols.generation = symbols.generation.max(latest);
            symbols
        });
        Ok(())
    }

    fn load(&self, generation: u64, library: &PtxLibrary, listener: ListenerRef<'_>) -> Result<(), LoadError> {
        // SAFETY: it is the program's own code.
        let image = unsafe { self.lease.link_image(&library.parts, listener) }?;
        let mut symbols = Symbols::clone(&self.symbols.load());
        // The driver calls the dynamic loader, so a library's constructor may have overtaken this thread in the gate.
        if symbols.generation >= generation {
            image.unload(listener);
            return Ok(());
        }
        let mut prepared = Prepared::default();
        let outcome = self.prepare(&mut prepared, library, &image).and_then(|()| {
            // SAFETY: the image is kept below whatever happens, and `unload` disassociates the variables first.
            unsafe { symbols.add(&self.lease, library, &image, prepared.openmp.settings) }
        });
        lock(&self.loaded).push((image, prepared));
        if outcome.is_ok() {
            symbols.generation = generation;
        }
        self.symbols.store(Arc::new(symbols));
        outcome
    }

    fn prepare(&self, prepared: &mut Prepared, library: &PtxLibrary, image: &Image) -> Result<(), LoadError> {
        let queue = self.lease.borrow_queue()?;
        prepared.fill_variables(&queue, self.device.info(), library, image)?;
        if let Some(device) = self.openmp.get() {
            prepared.openmp.write(&queue, device)?;
        }
        Ok(prepared.construct(&queue, image)?)
    }

    /// Only the first call has an effect, since kernels may have changed the settings by the next.
    pub(super) fn use_for_openmp(&self, device: OpenMpDevice) -> Result<(), Error> {
        if self.openmp.set(device).is_err() {
            return Ok(());
        }
        let earlier = Vec::from_iter(lock(&self.loaded).iter().map(|(_, prepared)| prepared.openmp.clone()));
        let queue = self.lease.borrow_queue()?;
        earlier.iter().try_for_each(|variables| variables.write(&queue, &device))?;
        queue.synchronize(Listener::NONE)
    }

    /// Whether any lease has mapped one of the variables, and so relies on its address.
    pub(super) fn has_mapped_variable(&self) -> bool {
        let is_mapped = |range| self.lease.data().find(range).is_some_and(|mapping| mapping.is_held_by_others);
        self.symbols.load().variables.iter().any(is_mapped)
    }

    /// Runs those that have not run, last image first. The images stay loaded.
    pub(super) fn run_destructors(&self) {
        let pending =
            Vec::from_iter(lock(&self.loaded).iter_mut().rev().filter_map(|(_, prepared)| prepared.destructors.take()));
        for destructors in pending {
            let run = || {
                let queue = self.lease.borrow_queue()?;
                destructors.launch(&queue).and(queue.synchronize(Listener::NONE))
            };
            match run() {
                // A forked child's are the parent's to run, and a destroyed context took its objects with it.
                Ok(()) | Err(Error::Forked { .. } | Error::ContextDestroyed { .. }) => {}
                Err(error) => {
                    frontend::line(format_args!("warning: the destructors of the program's PTX failed: {error}"))
                }
            }
        }
    }

    pub(super) fn unload(&self, listener: ListenerRef<'_>) {
        self.run_destructors();
        for variable in self.symbols.swap(Arc::default()).variables.iter() {
            _ = self.lease.data().disassociate(variable.start(), Lender::Image, Listener::NONE);
        }
        let images = std::mem::take(&mut *lock(&self.loaded));
        for (image, prepared) in images {
            image.unload(listener);
            if let Some(table) = prepared.table
                && let Ok(queue) = self.lease.borrow_queue()
            {
                // SAFETY: only the image's kernels used it, and all their users have gone.
                _ = unsafe { queue.release(table, Listener::NONE) };
            }
        }
    }
}

//! One load of the registered PTX on a GPU.

use super::registry::{LIBRARIES, PtxLibrary};
use super::symbols::{LoadError, Symbols};
use arc_swap::ArcSwap;
use frontend::lock;
use frontend::sync::Mutex;
use liboffload::mapping::Lender;
use liboffload::{Image, Lease, Listener, ListenerRef};
use std::sync::Arc;

/// Its methods that change it are called inside the device's gate.
pub(super) struct Images {
    /// Its own, since an association ends with the lease that made it, and any user may be the first to go.
    lease: Lease,
    pub(super) symbols: ArcSwap<Symbols>,
    loaded: Mutex<Vec<Image>>,
}

impl Images {
    pub(super) fn new(lease: Lease) -> Self {
        Self { lease, symbols: ArcSwap::default(), loaded: Mutex::default() }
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
                self.load(library.generation, &library.contents, listener)?;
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
        if !library.has_matching_tables {
            return Err(LoadError::MismatchedTables);
        }
        // SAFETY: it is the program's own code.
        let image = unsafe { self.lease.link_image(&library.parts, listener) }?;
        let mut symbols = Symbols::clone(&self.symbols.load());
        // The driver calls the dynamic loader, so a library's constructor may have overtaken this thread in the gate.
        if symbols.generation >= generation {
            image.unload(listener);
            return Ok(());
        }
        // SAFETY: the image is kept below whatever happens, and `unload` disassociates the variables first.
        let outcome = unsafe { symbols.add(&self.lease, library, &image) };
        lock(&self.loaded).push(image);
        if outcome.is_ok() {
            symbols.generation = generation;
        }
        self.symbols.store(Arc::new(symbols));
        outcome
    }

    /// Whether any lease has mapped one of the variables, and so relies on its address.
    pub(super) fn has_mapped_variable(&self) -> bool {
        let is_mapped = |range| self.lease.data().find(range).is_some_and(|mapping| mapping.is_held_by_others);
        self.symbols.load().variables.iter().any(is_mapped)
    }

    pub(super) fn unload(&self, listener: ListenerRef<'_>) {
        for variable in self.symbols.swap(Arc::default()).variables.iter() {
            _ = self.lease.data().disassociate(variable.start(), Lender::Image, Listener::NONE);
        }
        let images = std::mem::take(&mut *lock(&self.loaded));
        for image in images {
            image.unload(listener);
        }
    }
}

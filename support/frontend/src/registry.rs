//! The executables and shared libraries that have registered device code with a front end.

use crate::sync::{Mutex, lock};
use std::collections::btree_map::{BTreeMap, Entry};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// Libraries in order of registration. Each registration begins a generation, so a device needs to remember only up to
/// which one it has loaded.
pub struct Registry<T> {
    generation: AtomicU64,
    libraries: Mutex<Libraries<T>>,
}

struct Libraries<T> {
    by_generation: BTreeMap<u64, Arc<T>>,
    /// By the address that each was registered under.
    generations: BTreeMap<usize, u64>,
}

impl<T> Registry<T> {
    /// An empty one, at that generation.
    pub const fn new(generation: u64) -> Self {
        let libraries = Libraries { by_generation: BTreeMap::new(), generations: BTreeMap::new() };
        Self { generation: AtomicU64::new(generation), libraries: Mutex::new(libraries) }
    }

    /// Adds what `make` gives for the next generation, unless `address` is registered already.
    pub fn register(&self, address: usize, make: impl FnOnce(u64) -> T) {
        let mut libraries = lock(&self.libraries);
        if let Entry::Vacant(place) = libraries.generations.entry(address) {
            let generation = self.generation.fetch_add(1, Ordering::AcqRel) + 1;
            place.insert(generation);
            libraries.by_generation.insert(generation, Arc::new(make(generation)));
        }
    }

    /// Takes out the library that was registered under `address`.
    pub fn unregister(&self, address: usize) -> Option<Arc<T>> {
        let mut libraries = lock(&self.libraries);
        let generation = libraries.generations.remove(&address)?;
        libraries.by_generation.remove(&generation)
    }

    /// Grows with each registration.
    #[inline]
    pub fn generation(&self) -> u64 {
        self.generation.load(Ordering::Acquire)
    }

    /// The earliest library that was registered after `generation`.
    pub fn first_after(&self, generation: u64) -> Option<Arc<T>> {
        lock(&self.libraries).by_generation.range(generation + 1..).next().map(|(_, library)| Arc::clone(library))
    }

    /// Whether the library that began `generation` is still registered.
    pub fn has(&self, generation: u64) -> bool {
        lock(&self.libraries).by_generation.contains_key(&generation)
    }

    /// The libraries, earliest first.
    pub fn all(&self) -> Vec<Arc<T>> {
        lock(&self.libraries).by_generation.values().cloned().collect()
    }

    /// What they were registered under, in order of address.
    pub fn addresses(&self) -> Vec<usize> {
        lock(&self.libraries).generations.keys().copied().collect()
    }
}

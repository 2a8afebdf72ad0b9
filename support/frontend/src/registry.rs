//! The executables and shared libraries that have registered device code with a front end.

use crate::loader::Hold;
use crate::sync::{Mutex, lock};
use liboffload::HostRange;
use std::collections::btree_map::{BTreeMap, Entry};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// A registry's generation before any library has registered. It is above 0, which is left for "nothing done yet".
const FIRST_GENERATION: u64 = 1;

/// One registration.
pub struct Library<T> {
    /// The address of the compiler's table, which lies in the library.
    pub address: usize,
    /// The generation that this registration began. Unlike the address, it is never reused.
    pub generation: u64,
    /// What the front end read from the table.
    pub contents: T,
}

/// Libraries in order of registration. Each registration begins a generation, so a device has to remember only up to
/// which one it has loaded.
pub struct Registry<T> {
    generation: AtomicU64,
    libraries: Mutex<Libraries<T>>,
}

struct Libraries<T> {
    by_generation: BTreeMap<u64, Arc<Library<T>>>,
    generation_by_address: BTreeMap<usize, u64>,
}

impl<T> Default for Registry<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Registry<T> {
    /// An empty one.
    pub const fn new() -> Self {
        let libraries = Libraries { by_generation: BTreeMap::new(), generation_by_address: BTreeMap::new() };
        Self { generation: AtomicU64::new(FIRST_GENERATION), libraries: Mutex::new(libraries) }
    }

    /// Does nothing if `address` is registered already.
    pub fn register(&self, address: usize, contents: T) {
        let mut libraries = lock(&self.libraries);
        if let Entry::Vacant(entry) = libraries.generation_by_address.entry(address) {
            let generation = self.generation.fetch_add(1, Ordering::AcqRel) + 1;
            entry.insert(generation);
            libraries.by_generation.insert(generation, Arc::new(Library { address, generation, contents }));
        }
    }

    /// Begins a generation without a library, so that each device looks for new code again.
    pub fn advance(&self) {
        let _libraries = lock(&self.libraries);
        self.generation.fetch_add(1, Ordering::AcqRel);
    }

    /// Whether any library is registered now.
    pub fn has_any(&self) -> bool {
        !lock(&self.libraries).by_generation.is_empty()
    }

    /// Removes the library that was registered at `address`.
    pub fn unregister(&self, address: usize) -> Option<Arc<Library<T>>> {
        let mut libraries = lock(&self.libraries);
        let generation = libraries.generation_by_address.remove(&address)?;
        libraries.by_generation.remove(&generation)
    }

    /// Grows with each registration, and is never 0.
    #[inline]
    pub fn generation(&self) -> u64 {
        self.generation.load(Ordering::Acquire)
    }

    /// Whether any library has registered, even one that has gone since.
    pub fn was_ever_used(&self) -> bool {
        self.generation() > FIRST_GENERATION
    }

    /// Whether `library` is still registered.
    pub fn contains(&self, library: &Library<T>) -> bool {
        lock(&self.libraries).by_generation.contains_key(&library.generation)
    }

    /// The registered addresses, in ascending order.
    pub fn addresses(&self) -> Vec<usize> {
        lock(&self.libraries).generation_by_address.keys().copied().collect()
    }

    /// Those whose tables lie in `range`. The caller must keep them loaded.
    pub fn within(&self, range: HostRange) -> Vec<Arc<Library<T>>> {
        let libraries = lock(&self.libraries);
        let generations = libraries.generation_by_address.range(range.start()..range.end());
        generations.map(|(_, generation)| Arc::clone(&libraries.by_generation[generation])).collect()
    }

    /// The libraries that registered after `generation`, earliest first, including any that register meanwhile.
    ///
    /// Each comes with a hold that keeps it loaded. One that another thread closes first is skipped.
    pub fn after(&self, mut generation: u64) -> impl Iterator<Item = (Arc<Library<T>>, Hold)> {
        std::iter::from_fn(move || {
            loop {
                let library = Arc::clone(lock(&self.libraries).by_generation.range(generation + 1..).next()?.1);
                generation = library.generation;
                // Taking the hold waits for a `dlclose` in progress, which unregisters the library.
                if let Some(hold) = Hold::on(library.address)
                    && self.contains(&library)
                {
                    return Some((library, hold));
                }
            }
        })
    }

    /// Every library, as [`after`](Self::after) gives them.
    pub fn all(&self) -> impl Iterator<Item = (Arc<Library<T>>, Hold)> {
        self.after(0)
    }
}

#[cfg(all(test, not(shuttle)))]
mod tests {
    use super::*;

    #[test]
    fn a_walk_skips_libraries_that_go_and_meets_those_that_come() {
        static TABLES: [u8; 4] = [0; 4];
        let [first, second, third, fourth] = TABLES.each_ref().map(|table| std::ptr::from_ref(table).addr());
        let registry = Registry::new();
        registry.register(first, 'a');
        let loaded_up_to = registry.generation();
        for (address, contents) in [(second, 'b'), (second, 'x'), (third, 'c')] {
            registry.register(address, contents);
        }

        let mut walk = registry.after(loaded_up_to).map(|(library, _hold)| library.contents);
        assert_eq!(walk.next(), Some('b'));
        registry.unregister(third);
        registry.register(fourth, 'd');
        assert_eq!(String::from_iter(walk), "d");
        assert_eq!(registry.addresses(), [first, second, fourth]);
    }
}

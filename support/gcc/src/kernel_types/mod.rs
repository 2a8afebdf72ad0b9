//! What debug information says of a kernel's arguments and variables.

mod dwarf;
mod types;

pub use types::{KernelTypes, SlotType};

use frontend::sync::Mutex;
use frontend::{debug_info, loader, lock};
use host_process::cache::{CacheKey, DirectMapped};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;
use types::{Kernels, UNKNOWN};

#[derive(Clone, Copy, PartialEq, Eq)]
struct KernelKey {
    address: usize,
    /// The loader's, since another library may be loaded at the same address.
    generation: u64,
}

impl CacheKey for KernelKey {
    #[inline]
    fn slot(self) -> usize {
        self.address ^ self.address >> 6
    }
}

impl KernelTypes {
    /// Those of the host function at this address. Without a function or debug information, every type is unknown.
    #[inline]
    pub fn of(function: Option<usize>) -> &'static Self {
        thread_local! {
            static RECENT: DirectMapped<KernelKey, &'static KernelTypes, 64> =
                const { DirectMapped::filled_with(KernelKey { address: 0, generation: 0 }, &UNKNOWN) };
        }
        let Some(kernel) = function else { return &UNKNOWN };
        let key = KernelKey { address: kernel, generation: loader::generation(kernel) };
        RECENT.with(|recent| recent.get_or_insert_with(key, || look_up(kernel).unwrap_or(&UNKNOWN)))
    }
}

#[cold]
fn look_up(kernel: usize) -> Option<&'static KernelTypes> {
    /// A library may be built again between two loads.
    type Identity = (PathBuf, Option<SystemTime>);
    static FILES: Mutex<BTreeMap<Identity, &'static Kernels>> = Mutex::new(BTreeMap::new());
    let object = loader::object_at(kernel)?;
    let path = object.path();
    let identity = (path.clone(), path.metadata().and_then(|file| file.modified()).ok());
    let known = lock(&FILES).get(&identity).copied();
    let kernels = known.unwrap_or_else(|| {
        let kernels = debug_info::read_dwarf(&path, dwarf::read).unwrap_or_default();
        lock(&FILES).entry(identity).or_insert_with(|| Box::leak(Box::new(kernels)))
    });
    kernels.get(&((kernel - object.bias()) as u64))
}

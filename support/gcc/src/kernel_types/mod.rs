//! What debug information says of a kernel's arguments and variables.

mod dwarf;
mod types;

pub(crate) use dwarf::type_of;
pub use types::{KernelTypes, SlotType};

use frontend::debug_info::{self, UnitId};
use frontend::sync::Mutex;
use frontend::{loader, lock};
use host_process::cache::{CacheKey, DirectMapped};
use std::collections::BTreeMap;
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
    static UNITS: Mutex<BTreeMap<UnitId, &'static Kernels>> = Mutex::new(BTreeMap::new());
    debug_info::with_unit_at(kernel, |unit, address, _| {
        let known = lock(&UNITS).get(&unit.id()).copied();
        let kernels = known.unwrap_or_else(|| {
            let kernels = dwarf::read(unit);
            lock(&UNITS).entry(unit.id()).or_insert_with(|| Box::leak(Box::new(kernels)))
        });
        kernels.get(&address)
    })?
}

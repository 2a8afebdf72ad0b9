//! The device memory that the program manages itself, through `acc_malloc` and `acc_map_data`.

use crate::diagnostics::{Error, Result};
use frontend::lock;
use frontend::sync::Mutex;
use liboffload::DevicePtr;
use rustc_hash::FxHashMap;

#[derive(Default)]
pub(crate) struct Allocations {
    /// The size of each block from `acc_malloc`.
    sizes: Mutex<FxHashMap<DevicePtr, usize>>,
    /// The device address that `acc_map_data` has given each host address.
    associations: Mutex<FxHashMap<usize, DevicePtr>>,
}

impl Allocations {
    pub(crate) fn add(&self, address: DevicePtr, bytes: usize) {
        lock(&self.sizes).insert(address, bytes);
    }

    /// Fails if some of the block is still the device copy of host memory.
    pub(crate) fn remove(&self, address: DevicePtr) -> Result<()> {
        let block = address.0..address.0 + lock(&self.sizes).remove(&address).unwrap_or(0);
        match lock(&self.associations).iter().find(|(_, copy)| block.contains(&copy.0)) {
            Some((&host, _)) => Err(Error::StillMapped { address: address.0, host }),
            None => Ok(()),
        }
    }

    pub(super) fn take_all(&self) -> impl Iterator<Item = DevicePtr> {
        std::mem::take(&mut *lock(&self.sizes)).into_keys()
    }

    pub(crate) fn has_block_at(&self, address: DevicePtr) -> bool {
        lock(&self.sizes).contains_key(&address)
    }

    pub(crate) fn total_bytes(&self) -> usize {
        lock(&self.sizes).values().sum()
    }

    pub(crate) fn associate(&self, host: usize, copy: DevicePtr) {
        lock(&self.associations).insert(host, copy);
    }

    pub(crate) fn disassociate(&self, host: usize) {
        lock(&self.associations).remove(&host);
    }
}

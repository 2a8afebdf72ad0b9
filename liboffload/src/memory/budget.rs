//! A limit on a CPU device's memory, with which users can test running out of it.

use crate::{DevicePtr, Result};
use rustc_hash::FxHashMap;

pub(crate) struct Budget {
    left: usize,
    blocks: FxHashMap<DevicePtr, usize>,
}

impl Budget {
    pub(super) fn new(bytes: u64) -> Self {
        Self { left: bytes as usize, blocks: FxHashMap::default() }
    }

    pub(super) fn spend(
        &mut self,
        bytes: usize,
        allocate: impl FnOnce() -> Result<Option<DevicePtr>>,
    ) -> Result<Option<DevicePtr>> {
        let block = if bytes <= self.left { allocate()? } else { None };
        if let Some(block) = block {
            self.left -= bytes;
            self.blocks.insert(block, bytes);
        }
        Ok(block)
    }

    pub(super) fn refund(&mut self, block: DevicePtr) {
        self.left += self.blocks.remove(&block).unwrap_or(0);
    }
}

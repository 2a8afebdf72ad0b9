//! The device memory that kernels ask the host for.
//!
//! A driver's `free` waits for running kernels, and those wait for the server. So the server never frees: it keeps a block
//! for the next request, and a thread whose kernel has finished gives it back to the device.

use frontend::sync::{Mutex, lock};
use liboffload::{DevicePtr, Lease, Listener, Queue, Result};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::sync::{Arc, Weak};

/// LLVM's `malloc` asks for multiples of this, and finds the slab of an object by rounding its address down to one.
const SLAB_BYTES: usize = 2 << 20;

/// A device has one, since an image may free what another has allocated.
pub(crate) struct Heap {
    /// It never has work.
    queue: Queue,
    blocks: Mutex<Blocks>,
}

#[derive(Default)]
struct Blocks {
    /// By the address that the kernel got.
    used: FxHashMap<usize, Block>,
    free: BTreeSet<Block>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Block {
    bytes: usize,
    start: usize,
}

impl Block {
    /// Where an object would be in it, if that fits.
    fn place(self, bytes: usize, alignment: usize) -> Option<usize> {
        Some(self.start.next_multiple_of(alignment)).filter(|address| address + bytes <= self.start + self.bytes)
    }
}

impl Heap {
    pub(crate) fn of(lease: &Lease) -> Result<Arc<Self>> {
        static HEAPS: Mutex<Vec<(liboffload::DeviceId, Weak<Heap>)>> = Mutex::new(Vec::new());
        let fresh = Arc::new(Self { queue: lease.create_queue()?, blocks: Mutex::default() });
        let mut heaps = lock(&HEAPS);
        heaps.retain(|(_, heap)| heap.strong_count() > 0);
        let known = heaps.iter().filter(|(device, _)| *device == lease.device()).find_map(|(_, heap)| heap.upgrade());
        Ok(known.unwrap_or_else(|| {
            heaps.push((lease.device(), Arc::downgrade(&fresh)));
            Arc::clone(&fresh)
        }))
    }

    pub(crate) fn queue(&self) -> &Queue {
        &self.queue
    }

    /// `None` if the device has no room, or has failed, which its kernel's launcher then learns.
    pub(crate) fn allocate(&self, bytes: usize) -> Option<usize> {
        let bytes = bytes.max(1);
        let alignment = if bytes.is_multiple_of(SLAB_BYTES) { SLAB_BYTES } else { 1 };
        let padded = bytes.checked_add(alignment)?;
        // Drivers tend to align a large block to a slab, but none promises that.
        for request in [bytes, padded] {
            if let Some(address) = self.reuse(bytes, alignment) {
                return Some(address);
            }
            let start = self.queue.allocate_without_waiting(request).ok()?.0;
            lock(&self.blocks).free.insert(Block { bytes: request, start });
        }
        self.reuse(bytes, alignment)
    }

    /// Takes the smallest free block that fits, unless most of it would be wasted.
    fn reuse(&self, bytes: usize, alignment: usize) -> Option<usize> {
        let mut blocks = lock(&self.blocks);
        let sizes = Block { bytes, start: 0 }..=Block { bytes: bytes.saturating_mul(2), start: usize::MAX };
        let (block, address) =
            blocks.free.range(sizes).find_map(|&block| Some((block, block.place(bytes, alignment)?)))?;
        blocks.free.remove(&block);
        blocks.used.insert(address, block);
        Some(address)
    }

    /// Gives false if `address` is not in use.
    pub(crate) fn free(&self, address: usize) -> bool {
        let mut blocks = lock(&self.blocks);
        blocks.used.remove(&address).is_some_and(|block| blocks.free.insert(block))
    }

    /// It may wait for every kernel on the device, so the server must not call it.
    pub(crate) fn release_free_blocks(&self) {
        let free = std::mem::take(&mut lock(&self.blocks).free);
        for block in free {
            // SAFETY: the block is this heap's, and no kernel has it.
            _ = unsafe { self.queue.release(DevicePtr(block.start), Listener::NONE) };
        }
    }
}

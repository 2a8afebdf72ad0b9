//! The memory that the driver knows: who owns each range, and for how long.

use crate::objects::{Block, Handle, MemoryKind, Work};
use crate::settings::{Frees, SETTINGS};
use crate::state::{Locked, State};
use crate::status::{NOT_REGISTERED, OUT_OF_MEMORY, REGISTERED, Result, broken, require};
use crate::{arena, device, engine};
use libc::{MAP_ANONYMOUS, MAP_FIXED, MAP_NORESERVE, MAP_PRIVATE, PROT_NONE, PROT_READ, PROT_WRITE};
use std::ops::Range;

impl Block {
    pub(crate) fn is_on_device(&self) -> bool {
        matches!(self.kind, MemoryKind::Device | MemoryKind::Global)
    }

    fn device_bytes(&self) -> usize {
        if self.is_on_device() { self.range.len() } else { 0 }
    }
}

impl State {
    pub(crate) fn allocate(&mut self, kind: MemoryKind, size: usize) -> Result<usize> {
        let context = self.current()?;
        self.allocate_in(context, kind, size)
    }

    pub(crate) fn allocate_in(&mut self, context: Handle, kind: MemoryKind, size: usize) -> Result<usize> {
        if size == 0 {
            let is_allowed = kind == MemoryKind::Pinned || (kind == MemoryKind::Device && !SETTINGS.is_cuda());
            require!(is_allowed, INVALID_VALUE, "the size of an allocation is 0");
            return Ok(0);
        }
        let device = self.device_of(context)?;
        let address = match kind {
            MemoryKind::Device | MemoryKind::Global if size > self.free_memory(device) => {
                return Err(OUT_OF_MEMORY.into());
            }
            MemoryKind::Device | MemoryKind::Global => arena::reserve(size),
            _ => map_host(size)?,
        };
        self.add_block(context, kind, address..address + size)?;
        Ok(address)
    }

    pub(crate) fn add_block(&mut self, context: Handle, kind: MemoryKind, range: Range<usize>) -> Result {
        let (identity, device) = (self.new_handle(), self.device_of(context)?);
        let block = Block { identity, range, kind, context, device };
        *self.used_memory.entry(device).or_default() += block.device_bytes();
        self.blocks.insert(block.range.start, block);
        Ok(())
    }

    pub(crate) fn free_memory(&self, device: usize) -> usize {
        SETTINGS.memory.saturating_sub(self.used_memory.get(&device).copied().unwrap_or(0))
    }

    pub(crate) fn register(&mut self, address: usize, size: usize) -> Result {
        let context = self.current()?;
        require!(address != 0 && size != 0, INVALID_VALUE, "the range to register is empty");
        match self.blocks.range(..address + size).next_back().filter(|(_, block)| block.range.end > address) {
            Some((_, block)) if block.kind == MemoryKind::Registered => Err(REGISTERED.into()),
            Some(_) => Err(crate::status::INVALID_VALUE.into()),
            None => self.add_block(context, MemoryKind::Registered, address..address + size),
        }
    }

    pub(crate) fn block_at(&self, address: usize) -> Option<&Block> {
        self.blocks.range(..=address).next_back().map(|(_, block)| block).filter(|block| address < block.range.end)
    }

    /// The block that holds all of a range, or `None` if the range is pageable host memory.
    pub(crate) fn block_for(&self, address: usize, size: usize) -> Result<Option<&Block>> {
        let Some(block) = self.block_at(address) else {
            require!(!arena::contains(address), INVALID_VALUE, "{address:#x} is not in live device memory");
            require!(address != 0, INVALID_VALUE, "an address is null");
            return Ok(None);
        };
        let (room, kind) = (block.range.end - address, block.kind);
        require!(
            size <= room,
            INVALID_VALUE,
            "{size} bytes at {address:#x} overrun a {kind:?} block by {}",
            size - room
        );
        Ok(Some(block))
    }

    /// As `block_for`, for a range that a device must be able to reach.
    pub(crate) fn device_block_for(&self, address: usize, size: usize) -> Result<Option<&Block>> {
        let block = self.block_for(address, size)?;
        let is_reachable = block.is_some() || device::reaches_pageable_memory();
        require!(is_reachable, INVALID_VALUE, "{address:#x} is pageable host memory, not a device address");
        Ok(block)
    }

    fn require_start(&self, address: usize, kinds: &[MemoryKind]) -> Result {
        let block = self.blocks.get(&address).filter(|block| kinds.contains(&block.kind));
        block.map(drop).ok_or_else(|| broken!(INVALID_VALUE, "{address:#x} does not start a live block of {kinds:?}"))
    }

    pub(crate) fn release_block(&mut self, address: usize) {
        let Some(block) = self.blocks.remove(&address) else { return };
        *self.used_memory.entry(block.device).or_default() -= block.device_bytes();
        let Block { range, kind, .. } = block;
        if arena::contains(address) {
            arena::release(range);
        } else if matches!(kind, MemoryKind::Managed | MemoryKind::Pinned) {
            let flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED;
            // SAFETY: the pages are those of `map_host`. They stay reserved, so that a later use faults.
            unsafe { libc::mmap(address as *mut _, range.len(), PROT_NONE, flags, -1, 0) };
        }
    }

    pub(crate) fn release_blocks(&mut self, is_doomed: impl Fn(&Block) -> bool) {
        let addresses: Vec<_> =
            self.blocks.values().filter(|block| is_doomed(block)).map(|block| block.range.start).collect();
        for address in addresses {
            self.release_block(address);
        }
    }

    pub(crate) fn free_in_order(&mut self, address: usize, stream: Handle) -> Result {
        let stream = self.stream_for_work(stream)?;
        self.require_start(address, &[MemoryKind::Device])?;
        self.submit(stream, Work::Free(address)).map(drop)
    }
}

/// HIP documents that freeing waits for the device. CUDA says only that it may, so there it does not unless asked.
pub(crate) fn free(state: &mut Locked, address: usize, kinds: &[MemoryKind]) -> Result {
    let current = state.current()?;
    if address == 0 {
        return Ok(());
    }
    state.require_start(address, kinds)?;
    if !SETTINGS.is_cuda() || SETTINGS.frees == Frees::Waiting {
        let owner = state.blocks[&address].context;
        engine::finish_context(state, owner);
        engine::finish_context(state, current);
    }
    state.release_block(address);
    Ok(())
}

pub(crate) fn unregister(state: &mut Locked, address: usize) -> Result {
    state.current()?;
    state.require_start(address, &[MemoryKind::Registered]).map_err(|_| NOT_REGISTERED)?;
    free(state, address, &[MemoryKind::Registered])
}

fn map_host(size: usize) -> Result<usize> {
    let flags = MAP_PRIVATE | MAP_ANONYMOUS;
    // SAFETY: a new anonymous mapping replaces nothing.
    let address = unsafe { libc::mmap(std::ptr::null_mut(), size, PROT_READ | PROT_WRITE, flags, -1, 0) };
    if address == libc::MAP_FAILED {
        return Err(OUT_OF_MEMORY.into());
    }
    // SAFETY: the bytes are in the new mapping.
    unsafe { address.cast::<u8>().write_bytes(0xa5, size.min(64 << 10)) };
    Ok(address as usize)
}

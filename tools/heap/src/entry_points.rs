//! The C library's allocation functions, which `new` and Fortran's `allocate` call too, and the checker's question.
//!
//! A block is recorded after it is allocated, and forgotten before it is freed. So two owners' records never race.

use crate::blocks::Blocks;
use crate::next::{Allocator, Block};
use std::ffi::c_int;
use std::ptr::null_mut;

static BLOCKS: Blocks = Blocks::new();

/// Another allocator is reached by a tail call, so that a sanitizer sees the real caller.
#[inline]
fn allocate(bytes: usize, call: impl FnOnce(&Allocator) -> Block) -> Block {
    let Some(next) = Allocator::get() else { return null_mut() };
    if next.is_glibc { allocate_and_record(next, bytes, call) } else { call(next) }
}

/// Inlined, its call would be merged with the tail call.
#[inline(never)]
fn allocate_and_record(next: &Allocator, bytes: usize, call: impl FnOnce(&Allocator) -> Block) -> Block {
    let block = call(next);
    BLOCKS.insert(block.addr(), bytes);
    block
}

#[unsafe(no_mangle)]
unsafe extern "C" fn malloc(bytes: usize) -> Block {
    // SAFETY: the caller keeps the original's rules, here and in all that follow.
    allocate(bytes, |next| unsafe { (next.malloc)(bytes) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn calloc(count: usize, bytes: usize) -> Block {
    // SAFETY: as in `malloc`.
    allocate(count.saturating_mul(bytes), |next| unsafe { (next.calloc)(count, bytes) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn memalign(alignment: usize, bytes: usize) -> Block {
    // SAFETY: as in `malloc`.
    allocate(bytes, |next| unsafe { (next.memalign)(alignment, bytes) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn aligned_alloc(alignment: usize, bytes: usize) -> Block {
    // SAFETY: as in `malloc`.
    allocate(bytes, |next| unsafe { (next.aligned_alloc)(alignment, bytes) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn posix_memalign(place: *mut Block, alignment: usize, bytes: usize) -> c_int {
    let Some(next) = Allocator::get() else { return libc::ENOMEM };
    // SAFETY: as in `malloc`.
    let error = unsafe { (next.posix_memalign)(place, alignment, bytes) };
    if next.is_glibc && error == 0 {
        // SAFETY: the call has stored the block there.
        BLOCKS.insert(unsafe { *place }.addr(), bytes);
    }
    error
}

/// A block that cannot be resized stays, but is no longer known.
#[unsafe(no_mangle)]
unsafe extern "C" fn realloc(block: Block, bytes: usize) -> Block {
    BLOCKS.remove(block.addr());
    // SAFETY: as in `malloc`.
    allocate(bytes, |next| unsafe { (next.realloc)(block, bytes) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn free(block: Block) {
    BLOCKS.remove(block.addr());
    if let Some(next) = Allocator::get() {
        // SAFETY: as in `malloc`.
        unsafe { (next.free)(block) }
    }
}

/// A program that asks may use all of it.
#[unsafe(no_mangle)]
unsafe extern "C" fn malloc_usable_size(block: Block) -> usize {
    // SAFETY: as in `malloc`.
    let bytes = Allocator::get().map_or(0, |next| unsafe { (next.malloc_usable_size)(block) });
    if BLOCKS.remove(block.addr()) {
        BLOCKS.insert(block.addr(), bytes);
    }
    bytes
}

/// Stores the start and end of the block that has `address`, and gives whether there is one.
#[unsafe(no_mangle)]
extern "C" fn offload_heap_block_at(address: usize, bounds: &mut [usize; 2]) -> bool {
    BLOCKS.containing(address).map(|block| *bounds = [block.start, block.end]).is_some()
}

//! The live blocks, in a sparse array that is indexed by address.
//!
//! Each class of sizes divides the address space into cells that are no larger than its blocks. So no two of its blocks
//! start in one cell, and the block that has an address starts a few cells before it.

use std::ops::Range;
use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize, Ordering};

/// The size of each class's cells, as a power of two. glibc's blocks start at least 32 bytes apart.
const CELL_BITS: [u32; 4] = [5, 12, 19, 26];
const ALIGNMENT: usize = 16;
/// A cell holds its block's size, and below that where in the cell it starts, in units of the alignment.
const OFFSET_BITS: u32 = 22;
const MOST_BYTES: usize = 1 << (u64::BITS - OFFSET_BITS);

/// Enough for the 48-bit addresses of aarch64.
const ROOTS: usize = 1 << 13;
const BRANCHES: usize = 1 << 14;
const CELLS: usize = 1 << 16;

type Branch = [AtomicPtr<Leaf>; BRANCHES];
type Leaf = [AtomicU64; CELLS];

pub(crate) struct Blocks([Class; CELL_BITS.len()]);

struct Class {
    roots: [AtomicPtr<Branch>; ROOTS],
    /// The size of the largest block that it has ever had.
    largest: AtomicUsize,
}

impl Blocks {
    pub(crate) const fn new() -> Self {
        Self(
            [const { Class { roots: [const { AtomicPtr::new(std::ptr::null_mut()) }; _], largest: AtomicUsize::new(0) } };
                _],
        )
    }

    /// A block that cannot be recorded stays unknown.
    #[inline]
    pub(crate) fn insert(&self, start: usize, bytes: usize) {
        if start == 0 || !start.is_multiple_of(ALIGNMENT) || !(1..MOST_BYTES).contains(&bytes) {
            return;
        }
        let index = CELL_BITS.iter().rposition(|&bits| bytes >> bits != 0).unwrap_or(0);
        let (class, bits) = (&self.0[index], CELL_BITS[index]);
        if let Some(cell) = class.make_cell(start >> bits) {
            cell.store(((bytes << OFFSET_BITS) | (start % (1 << bits) / ALIGNMENT)) as u64, Ordering::Relaxed);
            if class.largest.load(Ordering::Relaxed) < bytes {
                class.largest.fetch_max(bytes, Ordering::Relaxed);
            }
        }
    }

    /// Gives whether it was known.
    #[inline]
    pub(crate) fn remove(&self, start: usize) -> bool {
        self.0.iter().zip(CELL_BITS).any(|(class, bits)| {
            let is_it = |cell: &&AtomicU64| block_in(cell, start >> bits, bits).is_some_and(|own| own.start == start);
            class.cell(start >> bits).filter(is_it).map(|cell| cell.store(0, Ordering::Relaxed)).is_some()
        })
    }

    /// The largest, in case a block that was freed unseen lies within a newer one.
    pub(crate) fn containing(&self, address: usize) -> Option<Range<usize>> {
        self.0.iter().zip(CELL_BITS).rev().find_map(|(class, bits)| {
            let first = address.saturating_sub(class.largest.load(Ordering::Relaxed));
            let near = (first >> bits..=address >> bits).filter_map(|index| block_in(class.cell(index)?, index, bits));
            near.filter(|block| block.contains(&address)).max_by_key(Range::len)
        })
    }
}

#[inline]
fn block_in(cell: &AtomicU64, index: usize, bits: u32) -> Option<Range<usize>> {
    let word = cell.load(Ordering::Relaxed) as usize;
    let start = (index << bits) + word % (1 << OFFSET_BITS) * ALIGNMENT;
    (word != 0).then_some(start..start + (word >> OFFSET_BITS))
}

impl Class {
    #[inline]
    fn cell(&self, index: usize) -> Option<&AtomicU64> {
        let branch = existing(self.roots.get(index / CELLS / BRANCHES)?)?;
        Some(&existing(&branch[index / CELLS % BRANCHES])?[index % CELLS])
    }

    #[inline]
    fn make_cell(&self, index: usize) -> Option<&AtomicU64> {
        self.cell(index).or_else(|| {
            // SAFETY: zeros are a valid branch and a valid leaf.
            unsafe { make(&make(self.roots.get(index / CELLS / BRANCHES)?)?[index / CELLS % BRANCHES])? };
            self.cell(index)
        })
    }
}

#[inline]
fn existing<T>(link: &AtomicPtr<T>) -> Option<&T> {
    // SAFETY: only `make` sets a link, to a node that is never unmapped.
    unsafe { link.load(Ordering::Acquire).as_ref() }
}

/// Gives the link a node if it has none. Only the pages of it that are written take memory.
///
/// # Safety
/// All zeros must be a valid `T`.
#[cold]
unsafe fn make<T>(link: &AtomicPtr<T>) -> Option<&T> {
    existing(link).or_else(|| {
        let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // Not the C library's functions: MPI libraries hook those, and their hooks allocate.
        // SAFETY: the mapping is new, and is unmapped only if another thread's came first.
        unsafe {
            let node = libc::syscall(libc::SYS_mmap, 0_usize, size_of::<T>(), access, flags, -1, 0_usize);
            let node = std::ptr::with_exposed_provenance_mut(node.try_into().ok()?);
            if link.compare_exchange(std::ptr::null_mut(), node, Ordering::AcqRel, Ordering::Acquire).is_err() {
                libc::syscall(libc::SYS_munmap, node, size_of::<T>());
            }
        }
        existing(link)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_of_any_size_is_found_from_its_first_byte_to_its_last() {
        static BLOCKS: Blocks = Blocks::new();
        let sizes = (0..38).flat_map(|bits| [(1 << bits) - 1, 1 << bits, (1 << bits) + 1]).filter(|&bytes| bytes > 0);
        let (mut start, mut all) = (0xaaaa_aaaa_aaa0_usize, Vec::new());
        for bytes in sizes {
            BLOCKS.insert(start, bytes);
            all.push(start..start + bytes);
            start = (start + (bytes + 8).max(32)).next_multiple_of(ALIGNMENT);
        }
        for block in all {
            let found = [block.start - 1, block.start, block.end - 1, block.end].map(|at| BLOCKS.containing(at));
            assert_eq!(found, [None, Some(block.clone()), Some(block.clone()), None]);
            assert!(!BLOCKS.remove(block.start + ALIGNMENT));
            assert!(BLOCKS.remove(block.start));
            assert_eq!(BLOCKS.containing(block.start), None);
        }
    }

    #[test]
    fn a_newer_block_hides_one_that_was_freed_unseen() {
        static BLOCKS: Blocks = Blocks::new();
        BLOCKS.insert(0x10100, 40);
        BLOCKS.insert(0x10000, 1000);
        assert_eq!(BLOCKS.containing(0x10100), Some(0x10000..0x10000 + 1000));
    }
}

//! One allocation of device memory, and what is known about its bytes. Ranges here are offsets into it.
//!
//! Memory that nothing has written holds a pattern. For memory that has been copied, a snapshot has what both sides
//! held then, so a comparison says which side has changed.

use crate::before_image::copy_differences;
use crate::caller::Origin;
use crate::finding::{Kind, Problem, Severity, Upload};
use crate::range_set::RangeSet;
use host_process::arch::{LOADED_ADDRESSES, page_ceil, page_floor, page_size};
use liboffload::{DeviceId, DeviceKind};
use rustc_hash::FxHasher;
use std::hash::Hasher;
use std::ops::Range;
use std::ptr::with_exposed_provenance_mut as at;
use std::sync::Arc;

/// How many bytes are compared or marked at a time.
const CHUNK: usize = 4096;
/// The largest common scalar. A change to any byte of one is a change to the whole.
pub(crate) const WORD: usize = 8;

/// No number as a `float` or `double`, and no address as a pointer.
const PATTERN: [u8; 4] = 0xfff7_c3a5_u32.to_le_bytes();
/// Larger allocations are often left mostly unused, and the pattern would make them take memory.
const MOST_MARKED_BYTES: usize = 1 << 30;

/// What messages say of a block. It is kept for a while after the release.
#[derive(Clone)]
pub(crate) struct BlockInfo {
    pub(crate) device: DeviceId,
    pub(crate) addresses: Range<usize>,
    /// The address of the host's bytes, unless the program allocated it itself.
    pub(crate) host: Option<usize>,
    pub(crate) name: Option<String>,
    pub(crate) origin: Arc<Origin>,
}

impl BlockInfo {
    pub(crate) fn len(&self) -> usize {
        self.addresses.len()
    }

    pub(crate) fn pages(&self) -> Range<usize> {
        page_floor(self.addresses.start)..page_ceil(self.addresses.end)
    }

    pub(crate) fn is_scalar(&self) -> bool {
        self.len() <= WORD && self.host.is_some() && self.name.as_ref().is_none_or(|name| !name.contains(['[', '(']))
    }

    pub(crate) fn mirrors(&self, host: usize) -> bool {
        self.host.is_some_and(|start| host.wrapping_sub(start) < self.len())
    }

    pub(crate) fn problem(&self, kind: Kind, severity: Severity, message: String) -> Problem {
        Problem { severity, mapped_at: self.origin.site.clone(), ..Problem::error(kind, self.name.clone(), message) }
    }

    pub(crate) fn outside(&self, verb: &str, address: usize, severity: Severity) -> Problem {
        let offset = address.wrapping_sub(self.addresses.start) as isize;
        let side = if offset < 0 { "before its start" } else { "past its end" };
        self.problem(
            Kind::OutsideSection,
            severity,
            format!("the kernel {verb} byte {offset} of {self}, which is {side}"),
        )
    }
}

impl std::fmt::Display for BlockInfo {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (&self.name, self.host) {
            (Some(name), _) => write!(f, "'{name}' ({} bytes)", self.len()),
            (None, Some(_)) => write!(f, "a mapping of {} bytes", self.len()),
            (None, None) => write!(f, "an allocation of {} bytes", self.len()),
        }
    }
}

/// Where a block's memory comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Storage {
    /// It is at the same addresses in this process, and on an isolated device has its pages to itself.
    Allocated,
    /// It is a variable of an image, among others. In this process its bytes are at `alias`.
    Declared { alias: usize },
}

pub(crate) struct Block {
    pub(crate) info: BlockInfo,
    pub(crate) storage: Storage,
    /// Whether the program has got its device address, so that a library may read or write it unseen, at any time.
    pub(crate) is_handed_out: bool,
    /// What may be unwritten. A kernel may have written it unseen, which the pattern then shows.
    pub(crate) unwritten: RangeSet,
    /// Where the snapshot is valid.
    pub(crate) copied: RangeSet,
    snapshot: Vec<u8>,
    /// Attached pointers, which differ between the two sides on purpose.
    pub(crate) pointers: RangeSet,
    /// The last kernel that wrote to it.
    pub(crate) writer: Option<Arc<Origin>>,
    /// How many unwatched kernels had run when all of it was last copied.
    pub(crate) copied_after: u64,
}

impl Block {
    /// # Safety
    /// The addresses must be valid for as long as the block lasts; on an isolated device, their whole pages.
    pub(crate) unsafe fn new(
        device: DeviceId,
        addresses: Range<usize>,
        host: Option<usize>,
        name: Option<String>,
        origin: Arc<Origin>,
    ) -> Self {
        let mut block = Self::empty(BlockInfo { device, addresses, host, name, origin }, Storage::Allocated);
        // At once, since a library may write to it before any kernel runs.
        if block.info.len() <= MOST_MARKED_BYTES {
            block.unwritten.insert(block.all());
            mark(block.info.addresses.clone());
        }
        if block.is_watched() {
            block.surroundings().into_iter().for_each(mark);
        }
        block
    }

    /// A variable whose device copy has its initial value, which the host's had too.
    ///
    /// # Safety
    /// Its bytes must be at `alias` for as long as the block lasts.
    pub(crate) unsafe fn declared(info: BlockInfo, alias: usize) -> Self {
        let mut block = Self::empty(info, Storage::Declared { alias });
        block.copied.insert(block.all());
        block.snapshot = vec![0; block.info.len()];
        for part in resident_parts(alias..alias + block.info.len()) {
            // SAFETY: the caller vouches for the bytes.
            let initial = unsafe { bytes_at(part.clone()) };
            copy_differences(&mut block.snapshot[part.start - alias..part.end - alias], initial);
            // Each side starts with addresses of its own.
            let first = part.start.next_multiple_of(WORD).min(part.end);
            for (word, start) in initial[first - part.start..].as_chunks().0.iter().zip((first - alias..).step_by(WORD))
            {
                if LOADED_ADDRESSES.contains(&usize::from_ne_bytes(*word)) {
                    block.copied.remove(start..start + WORD);
                }
            }
        }
        block
    }

    fn empty(info: BlockInfo, storage: Storage) -> Self {
        Self {
            info,
            storage,
            is_handed_out: false,
            unwritten: RangeSet::default(),
            copied: RangeSet::default(),
            snapshot: Vec::new(),
            pointers: RangeSet::default(),
            writer: None,
            copied_after: 0,
        }
    }

    /// Whether it may be unwritten though it has no pattern to show that.
    pub(crate) fn is_too_large_to_tell(&self) -> bool {
        self.info.len() > MOST_MARKED_BYTES && self.snapshot.is_empty()
    }

    pub(crate) fn is_declared(&self) -> bool {
        self.storage != Storage::Allocated
    }

    pub(crate) fn is_watched(&self) -> bool {
        self.info.device.kind() == DeviceKind::Isolated
    }

    pub(crate) fn all(&self) -> Range<usize> {
        0..self.info.len()
    }

    /// The part of a range of device addresses that lies in the block.
    pub(crate) fn offsets(&self, addresses: Range<usize>) -> Range<usize> {
        let Range { start, end } = self.info.addresses;
        addresses.start.clamp(start, end) - start..addresses.end.clamp(start, end) - start
    }

    /// In this process. They have the same place in a page as those that kernels use.
    fn addresses(&self, range: Range<usize>) -> Range<usize> {
        let start = match self.storage {
            Storage::Allocated => self.info.addresses.start,
            Storage::Declared { alias } => alias,
        };
        start + range.start..start + range.end
    }

    /// Kernels may be changing it, which at worst hides a finding.
    pub(crate) fn on_device(&self, range: Range<usize>) -> &[u8] {
        // SAFETY: callers keep to the block, which is valid.
        unsafe { bytes_at(self.addresses(range)) }
    }

    /// `None` if the program has given the memory back to the system, though it is still mapped to the device.
    pub(crate) fn on_host(&self) -> Option<&[u8]> {
        let start = self.info.host?;
        // SAFETY: the pages exist.
        unsafe {
            let exists = self.is_declared() || host_process::is_mapped(start..start + self.info.len());
            exists.then(|| bytes_at(start..start + self.info.len()))
        }
    }

    /// The first byte of `range` that was copied and now differs on that side.
    pub(crate) fn first_change(&self, side: &[u8], range: Range<usize>) -> Option<usize> {
        let pieces =
            |part: Range<usize>| part.clone().step_by(CHUNK).map(move |start| start..part.end.min(start + CHUNK));
        let differs = |piece: &Range<usize>| side[piece.clone()] != self.snapshot[piece.clone()];
        let changed = self.copied.within(range).flat_map(pieces).filter(differs);
        changed.flatten().find(|&offset| side[offset] != self.snapshot[offset])
    }

    /// Stands for which words of `range` were copied and now differ on that side.
    pub(crate) fn changed_words(&self, side: &[u8], range: Range<usize>) -> u64 {
        let changed = self.copied.within(range).flat_map(|part| {
            let pairs = side[part.clone()].chunks(WORD).zip(self.snapshot[part.clone()].chunks(WORD));
            part.step_by(WORD).zip(pairs).filter(|(_, (now, then))| now != then).map(|(offset, _)| offset)
        });
        hash_offsets(changed)
    }

    /// Stands for which parts of `range` nothing wrote.
    pub(crate) fn unwritten_words(&self, range: Range<usize>) -> u64 {
        if self.is_all_marked(range.clone()) {
            return 0;
        }
        let words = self.aligned_runs::<4>(range);
        hash_offsets(words.filter(|(_, word)| **word == PATTERN).map(|(offset, _)| offset))
    }

    pub(crate) fn is_unchanged_on_device(&self, range: Range<usize>) -> bool {
        self.first_change(self.on_device(self.all()), range).is_none()
    }

    /// Completes a problem with bytes that the host has changed, and that look unchanged on the device.
    pub(crate) fn host_change(&self, mut problem: Problem) -> Problem {
        // A write is not seen if the kernel is not watched, or a neighbour has had the page opened.
        let is_unseen = !self.is_watched() || self.is_declared() && self.info.len() <= page_size();
        if self.info.len() > WORD && (self.writer.is_some() || is_unseen && !self.is_unchanged_on_device(self.all())) {
            problem.upload = Upload::Part;
        }
        if self.is_handed_out {
            problem.severity = Severity::Warning;
            problem.message += ", unless a library has written the old value through its device address";
        }
        problem
    }

    /// Both sides have just been made the same.
    pub(crate) fn take_snapshot(&mut self, range: Range<usize>) {
        if self.snapshot.is_empty() {
            self.snapshot = vec![0; self.info.len()];
            liboffload::prefer_huge_pages(self.snapshot.as_ptr().addr(), self.snapshot.len());
        }
        // SAFETY: as in `on_device`.
        let contents = unsafe { bytes_at(self.addresses(range.clone())) };
        self.snapshot[range.clone()].copy_from_slice(contents);
        self.copied.insert(range.clone());
        self.pointers.within(range.clone()).for_each(|pointer| self.copied.remove(pointer));
        // A word that differs even now is a function pointer that the copy has translated.
        let mut from = range.start;
        // SAFETY: the copy has just used these bytes of the host's.
        let Some(host) = self.info.host.map(|start| unsafe { bytes_at(start + range.start..start + range.end) }) else {
            return;
        };
        while let Some(offset) = first_difference(&host[from - range.start..], &self.snapshot[from..range.end]) {
            let start = (self.info.addresses.start + from + offset) / WORD * WORD;
            let word = self.offsets(start..start + WORD);
            from = word.end.min(range.end);
            self.copied.remove(word);
        }
    }

    /// One or two bytes can match the pattern by chance, so their neighbours must match too.
    pub(crate) fn is_unwritten(&self, range: Range<usize>) -> bool {
        let (start, end) = (self.info.addresses.start + range.start, self.info.addresses.start + range.end);
        let around = start / PATTERN.len() * PATTERN.len()..end.next_multiple_of(PATTERN.len());
        self.unwritten.covers(range) && first_unmarked(self.addresses(self.offsets(around))).is_none()
    }

    /// The first aligned run of `N` bytes in `range` that nothing wrote.
    pub(crate) fn first_unwritten<const N: usize>(&self, range: Range<usize>) -> Option<usize> {
        let marked: [u8; N] = std::array::from_fn(|index| PATTERN[index % PATTERN.len()]);
        self.aligned_runs::<N>(range).find(|(_, run)| **run == marked).map(|(offset, _)| offset)
    }

    /// It is much quicker than going through the words.
    fn is_all_marked(&self, range: Range<usize>) -> bool {
        let addresses = self.addresses(range);
        // SAFETY: the addresses are the block's.
        let found = unsafe { bytes_at(addresses.clone()) };
        found.chunks(CHUNK).all(|chunk| *chunk == MARKED[addresses.start % PATTERN.len()..][..chunk.len()])
    }

    /// The runs of `range` that have been written unseen, if they are few. Without them later searches are short.
    pub(crate) fn found_written(&self, range: Range<usize>) -> Vec<Range<usize>> {
        const MOST_RUNS: usize = 16;
        let mut runs = Vec::<Range<usize>>::new();
        if self.is_all_marked(range.clone()) {
            return runs;
        }
        for (offset, _) in self.aligned_runs::<4>(range).filter(|(_, word)| **word != PATTERN) {
            match (runs.len(), runs.last_mut()) {
                (_, Some(last)) if last.end == offset => last.end += PATTERN.len(),
                (MOST_RUNS, _) => return Vec::new(),
                _ => runs.push(offset..offset + PATTERN.len()),
            }
        }
        runs
    }

    /// Each aligned run of `N` bytes in `range` that may be unwritten, with its offset.
    fn aligned_runs<const N: usize>(&self, range: Range<usize>) -> impl Iterator<Item = (usize, &[u8; N])> {
        self.unwritten.within(range).flat_map(|part| {
            let base = self.info.addresses.start;
            let start = ((base + part.start).next_multiple_of(N) - base).min(part.end);
            let runs = self.on_device(start..part.end).as_chunks::<N>().0;
            runs.iter().enumerate().map(move |(index, run)| (start + index * N, run))
        })
    }

    /// The addresses in its first and last pages that are not its own.
    fn surroundings(&self) -> [Range<usize>; 2] {
        [self.info.pages().start..self.info.addresses.start, self.info.addresses.end..self.info.pages().end]
    }

    /// The first address around a watched block that was written since the last call.
    pub(crate) fn take_stray_write(&mut self) -> Option<usize> {
        if self.is_declared() {
            return None;
        }
        let found = self.surroundings().into_iter().find_map(first_unmarked)?;
        self.surroundings().into_iter().for_each(mark);
        Some(found)
    }
}

/// The parts of shared memory that have been written. The others are zero, and reading them would make them take memory.
fn resident_parts(addresses: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let pages = page_floor(addresses.start)..page_ceil(addresses.end);
    let mut flags = vec![1u8; pages.len() / page_size()];
    // SAFETY: there is a flag for each page. If the call fails, all pages are read.
    unsafe { libc::mincore(at(pages.start), pages.len(), flags.as_mut_ptr()) };
    let resident = pages.step_by(page_size()).zip(flags).filter(|(_, flag)| flag & 1 == 1);
    resident.map(move |(page, _)| page.max(addresses.start)..addresses.end.min(page + page_size()))
}

fn hash_offsets(offsets: impl Iterator<Item = usize>) -> u64 {
    let mut hasher = FxHasher::default();
    offsets.for_each(|offset| hasher.write_usize(offset + 1));
    hasher.finish()
}

fn first_difference(one: &[u8], other: &[u8]) -> Option<usize> {
    let start = CHUNK * one.chunks(CHUNK).zip(other.chunks(CHUNK)).position(|(one, other)| one != other)?;
    Some(start + one[start..].iter().zip(&other[start..]).position(|(one, other)| one != other)?)
}

unsafe fn bytes_at<'a>(addresses: Range<usize>) -> &'a [u8] {
    // SAFETY: the caller vouches for the addresses.
    unsafe { std::slice::from_raw_parts(at(addresses.start), addresses.len()) }
}

/// A chunk of the pattern, from each of its phases on.
static MARKED: [u8; CHUNK + PATTERN.len()] = {
    let (mut bytes, mut index) = ([0; _], 0);
    while index < bytes.len() {
        bytes[index] = PATTERN[index % PATTERN.len()];
        index += 1;
    }
    bytes
};

fn mark(addresses: Range<usize>) {
    for start in addresses.clone().step_by(CHUNK) {
        let pattern = &MARKED[start % PATTERN.len()..][..CHUNK.min(addresses.end - start)];
        // SAFETY: the addresses are a block's, or around one in its own pages.
        unsafe { at::<u8>(start).copy_from_nonoverlapping(pattern.as_ptr(), pattern.len()) };
    }
}

fn first_unmarked(addresses: Range<usize>) -> Option<usize> {
    addresses.clone().step_by(CHUNK).find_map(|start| first_unmarked_in_chunk(start..addresses.end.min(start + CHUNK)))
}

fn first_unmarked_in_chunk(addresses: Range<usize>) -> Option<usize> {
    // SAFETY: as in `mark`.
    let found = unsafe { bytes_at(addresses.clone()) };
    let pattern = &MARKED[addresses.start % PATTERN.len()..][..found.len()];
    (found != pattern)
        .then(|| addresses.start + found.iter().zip(pattern).take_while(|(one, other)| one == other).count())
}

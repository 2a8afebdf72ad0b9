//! Moves the pages of loaded objects' variables to shared memory, where the program can read them.
//!
//! A page keeps its address here, and gets the memory of a page of the region. Each writable segment has a stretch of
//! the region as long as itself, so a variable is in one piece there too.

use host_process::arch::{page_ceil, page_floor, page_size};
use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::ptr::with_exposed_provenance_mut as at;

/// The pages of a loaded object that stay writable.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Segment {
    /// The object's load address.
    object: usize,
    pages: Range<usize>,
}

impl Segment {
    /// It takes the dynamic loader's lock.
    pub(super) fn holding(address: usize) -> Option<Self> {
        unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, search: *mut c_void) -> c_int {
            // SAFETY: the loader passes its record of an object, and the pair that is made below.
            let (object, headers, (address, found)) = unsafe {
                let headers = std::slice::from_raw_parts((*info).dlpi_phdr, (*info).dlpi_phnum.into());
                ((*info).dlpi_addr as usize, headers, &mut *search.cast::<(usize, Option<Segment>)>())
            };
            let extents = |kind, flags| {
                let wanted =
                    headers.iter().filter(move |header| header.p_type == kind && header.p_flags & flags == flags);
                wanted
                    .map(|header| object + header.p_vaddr as usize..object + (header.p_vaddr + header.p_memsz) as usize)
            };
            let Some(extent) = extents(libc::PT_LOAD, libc::PF_W).find(|extent| extent.contains(address)) else {
                return 0;
            };
            let read_only_end = extents(libc::PT_GNU_RELRO, 0).map(|relocated| relocated.end).max().unwrap_or(0);
            let pages = page_floor(extent.start.max(read_only_end))..page_ceil(extent.end);
            *found = pages.contains(address).then_some(Segment { object, pages });
            1
        }
        let mut search = (address, None::<Self>);
        // SAFETY: the callback gets the pair that it expects.
        unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
        search.1
    }
}

/// A segment some of whose pages have moved.
pub(super) struct MovedSegment {
    segment: Segment,
    /// Where its first page is in the helper's second mapping of the region.
    alias: usize,
    /// In order, and none touches another.
    moved: Vec<Range<usize>>,
}

impl MovedSegment {
    fn alias_of(&self, address: usize) -> usize {
        self.alias + (address - self.segment.pages.start)
    }

    fn has_moved(&self, addresses: &Range<usize>) -> bool {
        let run = self.moved.get(self.moved.partition_point(|run| run.end <= addresses.start));
        run.is_some_and(|run| run.start <= addresses.start && addresses.end <= run.end)
    }

    /// # Safety
    /// No thread may be writing to those of the pages that have not moved yet.
    unsafe fn move_pages(&mut self, pages: Range<usize>) -> Option<()> {
        let mut start = pages.start;
        while start < pages.end {
            let next = self.moved.partition_point(|run| run.end <= start);
            let later = self.moved.get(next).cloned().unwrap_or(pages.end..pages.end);
            let gap = start..later.start.min(pages.end);
            if !gap.is_empty() {
                // SAFETY: the pages are the segment's, and the caller vouches for the threads.
                unsafe { replace(gap.clone(), self.alias_of(start)) }?;
                self.moved.insert(next, gap);
                self.moved.dedup_by(|run, before| (before.end == run.start).then(|| before.end = run.end).is_some());
            }
            start = later.end;
        }
        Some(())
    }

    /// Gives the memory back, unless the object has stayed loaded.
    pub(super) fn discard(self) {
        if Segment::holding(self.segment.pages.start).is_none() {
            // SAFETY: that stretch of the region was for this segment alone.
            unsafe { libc::madvise(at(self.alias), self.segment.pages.len(), libc::MADV_REMOVE) };
        }
    }
}

/// Makes `pages` a further mapping of the unused shared memory at `alias`, with the contents that they have.
unsafe fn replace(pages: Range<usize>, alias: usize) -> Option<()> {
    // SAFETY: the caller vouches for both. With an old size of 0, `mremap` leaves the first mapping in place.
    unsafe {
        for offset in (0..pages.len()).step_by(page_size()) {
            let page = std::slice::from_raw_parts(at::<u64>(pages.start + offset), page_size() / size_of::<u64>());
            // A large array that is still zero takes no memory.
            if page.iter().fold(0, |bits, word| bits | word) != 0 {
                at::<u64>(alias + offset).copy_from_nonoverlapping(page.as_ptr(), page.len());
            }
        }
        let flags = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
        (libc::mremap(at(alias), 0, pages.len(), flags, at::<c_void>(pages.start)) != libc::MAP_FAILED).then_some(())
    }
}

/// All pages that have moved.
pub(super) struct VariablePages {
    segments: Vec<MovedSegment>,
    /// What is left for further segments, in the second mapping of the region.
    room: Range<usize>,
}

impl VariablePages {
    pub(super) fn new(room: Range<usize>) -> Self {
        Self { segments: Vec::new(), room }
    }

    /// Gives the variable's address in the second mapping of the region, or `None` if there is no room.
    ///
    /// # Safety
    /// No thread may be writing to the variable's pages.
    pub(super) unsafe fn share(&mut self, segment: Segment, variable: Range<usize>) -> Option<usize> {
        let bytes = segment.pages.len();
        if variable.end > segment.pages.end {
            return None;
        }
        if !self.segments.iter().any(|known| known.segment == segment) && bytes <= self.room.len() {
            self.segments.push(MovedSegment { segment: segment.clone(), alias: self.room.start, moved: Vec::new() });
            self.room.start += bytes;
        }
        let known = self.segments.iter_mut().find(|known| known.segment == segment)?;
        // SAFETY: the caller's promise is the one needed.
        unsafe { known.move_pages(page_floor(variable.start)..page_ceil(variable.end)) }?;
        Some(known.alias_of(variable.start))
    }

    /// Where the first of these addresses is in the second mapping of the region, if all of them have moved.
    pub(super) fn alias_of(&self, addresses: Range<usize>) -> Option<usize> {
        Some(self.segments.iter().find(|known| known.has_moved(&addresses))?.alias_of(addresses.start))
    }

    pub(super) fn runs(&self) -> impl Iterator<Item = Range<usize>> {
        self.segments.iter().flat_map(|known| known.moved.iter().cloned())
    }

    /// Takes out the segments of the object at this load address.
    pub(super) fn remove(&mut self, object: usize) -> Vec<MovedSegment> {
        self.segments.extract_if(.., |known| known.segment.object == object).collect()
    }
}

//! Which host memory is read-only. Compilers map constants in both directions, and copying one back would fault.
//!
//! "Read-only" is never cached, since a stale answer would silently drop a download. "Writable" is cached: a stale
//! answer only causes the fault that there would be without this check.

mod objects;

use crate::HostRange;
use host_process::arch::page_size;
use host_process::cache::{CacheKey, DirectMapped};
use objects::LoadedObject;
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::ptr;

const RECENT_RANGES: usize = 256;

pub(crate) struct ReadOnlyMemory {
    executable: Option<LoadedObject>,
    /// From the executable's variables to the end of the C library's heap, as last seen.
    variables_and_heap: Range<usize>,
    /// Other ranges that are writable.
    recent: Box<DirectMapped<HostRange, (), RECENT_RANGES>>,
    /// A bit for each page that the kernel has been asked about and is writable, in words of consecutive pages.
    writable_pages: FxHashMap<usize, u64>,
}

impl ReadOnlyMemory {
    pub(crate) fn new() -> Self {
        let executable = LoadedObject::executable();
        // SAFETY: `getauxval` has no preconditions.
        let has_loader = unsafe { libc::getauxval(libc::AT_BASE) } != 0;
        // If the loader itself was run, the heap follows that, and libraries may lie between the two.
        let start = executable.filter(|_| has_loader).map_or(usize::MAX, LoadedObject::end_of_constants);
        let recent = Box::new(DirectMapped::filled_with(HostRange::at(0), ()));
        Self { executable, variables_and_heap: start..start, recent, writable_pages: FxHashMap::default() }
    }

    /// Whether `range` is read-only. It makes no system call for a loaded object's memory or a page that it has seen to
    /// be writable.
    #[inline(always)]
    pub(crate) fn contains(&mut self, range: HostRange) -> bool {
        !self.variables_and_heap.contains(&range.start) && self.recent.get(range).is_none() && self.look_up(range)
    }

    #[inline(never)]
    fn look_up(&mut self, range: HostRange) -> bool {
        // SAFETY: with 0 it only reads the C library's note of the heap's end.
        let heap_end = unsafe { libc::sbrk(0) }.addr();
        self.variables_and_heap.end = if heap_end == usize::MAX { 0 } else { heap_end };
        if self.variables_and_heap.contains(&range.start) {
            return false;
        }
        let executable = self.executable.filter(|_| range.start < self.variables_and_heap.start);
        let in_executable = executable.and_then(|executable| executable.is_constant(range));
        let is_read_only = in_executable
            .or_else(|| objects::is_library_constant(range))
            .unwrap_or_else(|| self.is_mapped_read_only(range));
        if !is_read_only {
            self.recent.insert(range, ());
        }
        is_read_only
    }

    /// For memory that belongs to no loaded object.
    fn is_mapped_read_only(&mut self, range: HostRange) -> bool {
        let [first, last] = [range.start, range.end - 1].map(|address| address / page_size());
        let (word, bit) = (self.writable_pages.entry(first / 64).or_default(), 1 << (first % 64));
        if *word & bit != 0 {
            return false;
        }
        if forbids_writes(first) && (last == first || forbids_writes(last)) && !handles_faults() {
            return true;
        }
        *word |= bit;
        false
    }
}

impl CacheKey for HostRange {
    #[inline]
    fn slot(self) -> usize {
        self.start.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - RECENT_RANGES.ilog2())
    }
}

/// Linux before 5.14 refuses both requests, and every version does for memory that is unmapped or a driver's.
fn forbids_writes(page: usize) -> bool {
    // SAFETY: these requests only bring in the page, as an access would, and change none of its bytes.
    let populates =
        |advice| unsafe { libc::madvise(ptr::without_provenance_mut(page * page_size()), page_size(), advice) } == 0;
    let is_forbidden = || std::io::Error::last_os_error().raw_os_error() == Some(libc::EINVAL);
    !populates(libc::MADV_POPULATE_WRITE) && is_forbidden() && populates(libc::MADV_POPULATE_READ)
}

/// A program with a SIGSEGV handler may have protected a page only to detect writes to it, as garbage collectors do.
fn handles_faults() -> bool {
    // SAFETY: zeros are a valid action, and without a new one the call changes nothing.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGSEGV, ptr::null(), &raw mut action) != 0 || action.sa_sigaction != libc::SIG_DFL
    }
}

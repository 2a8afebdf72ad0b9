//! Scalars that async kernels on a CPU device get as private copies.
//!
//! gcc passes a `firstprivate` scalar as `copyin`, and some pointers without a clause as `copy`. The host goes on
//! changing those, or returns from their function. So a kernel gets the value at its launch, and the host gets a `copy`
//! back only if the kernel changed it.
//!
//! That value is out of date if an earlier kernel is still to change it. So launches are numbered, and a kernel also
//! takes each result that was launched before it and reached the host after that. Such a variable was alive all along,
//! so its address cannot be another variable's. A result's value is kept here, since the host's may change again.

use crate::clause::MAX_SCALAR_BYTES;
use frontend::lock;
use frontend::sync::{Mutex, lock_to_give};
use smallvec::SmallVec;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::mem::MaybeUninit;
use std::ptr::{self, with_exposed_provenance_mut as at};
use std::sync::atomic::{AtomicUsize, Ordering};

type Value = [MaybeUninit<u8>; MAX_SCALAR_BYTES];

static HISTORY: Mutex<History> = Mutex::new(History::new());

/// How many unfinished kernels may change a scalar. While there is none, a launch needs no number and no lock.
static WRITERS: AtomicUsize = AtomicUsize::new(0);

/// A launch's place in program order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct LaunchNumber(u64);

/// The host's bytes that a kernel changed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Write {
    start: usize,
    end: usize,
    by: LaunchNumber,
}

/// The results that kernels which have not started yet may need.
struct History {
    latest: LaunchNumber,
    unstarted: BTreeSet<LaunchNumber>,
    /// Each with the last launch that missed it.
    results: BTreeMap<Write, (LaunchNumber, Value)>,
    /// The same, in the order in which they reached the host.
    arrivals: VecDeque<Write>,
}

impl History {
    const fn new() -> Self {
        Self {
            latest: LaunchNumber(0),
            unstarted: BTreeSet::new(),
            results: BTreeMap::new(),
            arrivals: VecDeque::new(),
        }
    }

    fn launch(&mut self) -> LaunchNumber {
        self.latest.0 += 1;
        self.unstarted.insert(self.latest);
        self.latest
    }

    /// Forgets the results that no other launch has missed.
    fn start(&mut self, launch: LaunchNumber) {
        self.unstarted.remove(&launch);
        let is_needed = |missed_by: LaunchNumber| self.unstarted.first().is_some_and(|&first| first <= missed_by);
        while let Some(write) = self.arrivals.pop_front_if(|write| !is_needed(self.results[write].0)) {
            self.results.remove(&write);
        }
    }

    fn add(&mut self, write: Write, value: Value) {
        if self.unstarted.last().is_some_and(|&last| last > write.by)
            && self.results.insert(write, (self.latest, value)).is_none()
        {
            self.arrivals.push_back(write);
        }
    }

    /// The results in `start..end` that `launch` missed, oldest first. Of those with the same bytes, only the last
    /// counts.
    fn missed(&self, launch: LaunchNumber, start: usize, end: usize) -> SmallVec<[(Write, &Value); 2]> {
        let mut missed = SmallVec::new();
        let mut from = Write { start: start.saturating_sub(MAX_SCALAR_BYTES), end: 0, by: LaunchNumber(0) };
        while let Some((&first, _)) = self.results.range(from..).next().filter(|(first, _)| first.start < end) {
            let earlier = Write { by: LaunchNumber(0), ..first }..Write { by: launch, ..first };
            if let Some((&write, (missed_by, value))) = self.results.range(earlier).next_back()
                && write.end > start
                && *missed_by >= launch
            {
                missed.push((write, value));
            }
            from = Write { end: first.end + 1, by: LaunchNumber(0), ..first };
        }
        missed.sort_by_key(|(write, _): &(Write, _)| write.by);
        missed
    }
}

/// Whether the host gets the kernel's changes to a scalar.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flow {
    In,
    InAndOut,
}

#[derive(Clone, Copy)]
struct Scalar {
    host: usize,
    copy: usize,
    bytes: usize,
    flow: Flow,
    /// What the kernel started with.
    before: Value,
}

impl Scalar {
    /// # Safety
    /// The copy must be valid.
    unsafe fn value(&self) -> Value {
        let mut value = [MaybeUninit::uninit(); _];
        // SAFETY: the caller vouches for the copy, and `Scalars::add` for its length.
        unsafe { ptr::copy_nonoverlapping(at(self.copy), value.as_mut_ptr(), self.bytes) };
        value
    }
}

/// One launch's scalars.
#[derive(Default)]
pub(super) struct Scalars {
    all: SmallVec<[Scalar; 8]>,
    launch: Option<LaunchNumber>,
}

impl Scalars {
    pub(super) fn add(&mut self, host: usize, copy: usize, bytes: usize, flow: Flow) {
        assert!(bytes <= MAX_SCALAR_BYTES);
        self.all.push(Scalar { host, copy, bytes, flow, before: [MaybeUninit::uninit(); _] });
    }

    fn has_results(&self) -> bool {
        self.all.iter().any(|scalar| scalar.flow == Flow::InAndOut)
    }

    /// Fills the copies from the host, as the kernel is queued.
    ///
    /// # Safety
    /// The scalars and their copies must be valid.
    #[inline]
    pub(super) unsafe fn capture(&mut self) {
        if self.all.is_empty() {
            return;
        }
        let has_results = self.has_results();
        // Under the lock, a result is either in what is read here or counts as missed.
        let mut history = (has_results || WRITERS.load(Ordering::Acquire) > 0).then(|| lock(&HISTORY));
        for scalar in &self.all {
            // SAFETY: the caller vouches for both.
            unsafe { ptr::copy_nonoverlapping::<u8>(at(scalar.host), at(scalar.copy), scalar.bytes) };
        }
        self.launch = history.as_deref_mut().map(History::launch);
        if has_results {
            WRITERS.fetch_add(1, Ordering::Relaxed);
        } else if self.launch.is_none() {
            self.all.clear();
        }
    }

    /// Runs the kernel.
    ///
    /// # Safety
    /// The copies must be valid, and so must each host scalar that a kernel changes, as OpenACC requires.
    #[inline]
    pub(super) unsafe fn around(&mut self, kernel: impl FnOnce()) {
        // Not `take`, which would write to every frame from the queue's thread.
        let Some(launch) = self.launch else { return kernel() };
        // SAFETY: the caller's promise is the one needed.
        unsafe { self.apply_missed_results(launch) };
        kernel();
        if self.has_results() {
            // SAFETY: as above.
            unsafe { self.write_back(launch) };
        }
        self.launch = None;
        self.all.clear();
    }

    /// # Safety
    /// The copies must be valid.
    unsafe fn apply_missed_results(&mut self, launch: LaunchNumber) {
        let mut history = lock_to_give(&HISTORY);
        for scalar in &mut self.all {
            for (write, value) in history.missed(launch, scalar.host, scalar.host + scalar.bytes) {
                let (start, end) = (write.start.max(scalar.host), write.end.min(scalar.host + scalar.bytes));
                let part = &value[start - write.start..end - write.start];
                // SAFETY: the caller vouches for the copy, and the part lies inside it.
                unsafe { ptr::copy_nonoverlapping(part.as_ptr(), at(scalar.copy + (start - scalar.host)), part.len()) };
            }
            // SAFETY: the caller vouches for the copy.
            scalar.before = unsafe { scalar.value() };
        }
        history.start(launch);
    }

    /// # Safety
    /// As for [`Self::around`].
    unsafe fn write_back(&self, by: LaunchNumber) {
        let mut history = lock_to_give(&HISTORY);
        for scalar in self.all.iter().filter(|scalar| scalar.flow == Flow::InAndOut) {
            // SAFETY: the caller vouches for the copy, and for a host scalar that has changed.
            unsafe {
                if libc::memcmp(at(scalar.copy), scalar.before.as_ptr().cast(), scalar.bytes) != 0 {
                    ptr::copy_nonoverlapping::<u8>(at(scalar.copy), at(scalar.host), scalar.bytes);
                    history.add(Write { start: scalar.host, end: scalar.host + scalar.bytes, by }, scalar.value());
                }
            }
        }
        WRITERS.fetch_sub(1, Ordering::Release);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_is_kept_only_for_the_launches_that_missed_it() {
        let mut history = History::new();
        let (earlier, writer, later) = (history.launch(), history.launch(), history.launch());
        history.start(writer);
        history.add(Write { start: 100, end: 116, by: writer }, [MaybeUninit::new(0); _]);
        let too_late = history.launch();
        let counts = [earlier, later, too_late].map(|launch| history.missed(launch, 108, 112).len());
        assert_eq!(counts, [0, 1, 0]);
        assert!(history.missed(later, 116, 124).is_empty() && history.missed(later, 92, 100).is_empty());
        history.start(earlier);
        history.start(later);
        assert!(history.results.is_empty() && history.arrivals.is_empty());
    }
}

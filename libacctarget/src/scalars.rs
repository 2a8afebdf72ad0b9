//! Scalars that async kernels get as private copies.
//!
//! gcc passes the scalars of a `serial` construct as `copy`, loop counters and all, and the host goes on changing
//! them. So an async kernel gets the value at its launch, and the host gets it back only if the kernel changed it.
//! A kernel that was launched before such a result came back takes the result instead.

use frontend::lock;
use frontend::sync::Mutex;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::mem::MaybeUninit;
use std::ptr::{self, with_exposed_provenance_mut as at};

pub(crate) const MAX_BYTES: usize = 32;

static RESULTS: Mutex<Results> = Mutex::new(Results { count: 0, latest: None, unfinished: 0 });

struct Results {
    count: u64,
    /// For each host address, the `count` after its last result. Kept only while a kernel may need it.
    latest: Option<FxHashMap<usize, u64>>,
    unfinished: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flow {
    In,
    InAndOut,
}

#[derive(Clone, Copy)]
struct Scalar {
    host: usize,
    copy: usize,
    bytes: usize,
    flow: Flow,
    before: [MaybeUninit<u8>; MAX_BYTES],
}

/// One launch's scalars.
#[derive(Default)]
pub(crate) struct Scalars {
    all: SmallVec<[Scalar; 8]>,
    /// The number of results at the launch.
    launched_at: Option<u64>,
}

impl Scalars {
    /// Must come before the scalars' values are read.
    pub(crate) fn begin_launch(&mut self) {
        let mut results = lock(&RESULTS);
        results.unfinished += 1;
        self.launched_at = Some(results.count);
    }

    pub(crate) fn add(&mut self, host: usize, copy: usize, bytes: usize, flow: Flow) {
        assert!(bytes <= MAX_BYTES);
        self.all.push(Scalar { host, copy, bytes, flow, before: [MaybeUninit::uninit(); _] });
    }

    /// Runs the kernel.
    ///
    /// # Safety
    /// The copies must be valid, and so must each host scalar that a kernel changes, as OpenACC requires.
    #[inline]
    pub(crate) unsafe fn around(&mut self, kernel: impl FnOnce()) {
        // Not `take`, which would write to every frame from the queue's thread.
        let Some(launched_at) = self.launched_at else { return kernel() };
        self.launched_at = None;
        let results = lock(&RESULTS);
        for scalar in &mut self.all {
            // SAFETY: the caller vouches for the copy, and for a host scalar that has had a result.
            unsafe {
                if results
                    .latest
                    .as_ref()
                    .and_then(|latest| latest.get(&scalar.host))
                    .is_some_and(|&count| count > launched_at)
                {
                    ptr::copy_nonoverlapping::<u8>(at(scalar.host), at(scalar.copy), scalar.bytes);
                }
                ptr::copy_nonoverlapping(at(scalar.copy), scalar.before.as_mut_ptr(), scalar.bytes);
            }
        }
        drop(results);
        kernel();

        let Results { count, latest, unfinished } = &mut *lock(&RESULTS);
        for scalar in self.all.drain(..).filter(|scalar| scalar.flow == Flow::InAndOut) {
            // SAFETY: the caller vouches for the copy, and for a host scalar that has changed.
            unsafe {
                if libc::memcmp(at(scalar.copy), scalar.before.as_ptr().cast(), scalar.bytes) != 0 {
                    ptr::copy_nonoverlapping::<u8>(at(scalar.copy), at(scalar.host), scalar.bytes);
                    *count += 1;
                    latest.get_or_insert_default().insert(scalar.host, *count);
                }
            }
        }
        *unfinished -= 1;
        if *unfinished == 0 {
            latest.iter_mut().for_each(FxHashMap::clear);
        }
    }
}

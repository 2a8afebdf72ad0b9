//! Notices when a library is unloaded, so that its addresses are not taken for those of the next one in its place.

use super::object::Object;
use super::patch;
use super::queries::generation;
use crate::sync::{Mutex, lock};
use liboffload::HostRange;
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

static COUNT: AtomicU64 = AtomicU64::new(0);

/// The lifetimes that have not ended, by their libraries' first addresses.
static RUNNING: Mutex<BTreeMap<usize, Lifetime>> = Mutex::new(BTreeMap::new());

unsafe extern "C" {
    fn __cxa_finalize(owner: *const c_void);
}

/// How many watched libraries have been unloaded.
#[inline]
pub fn count() -> u64 {
    COUNT.load(Ordering::Acquire)
}

/// Makes [`count`] grow when `library` is unloaded. Its last destructor, which the compiler adds, calls `__cxa_finalize`.
///
/// # Safety
/// The library must be fully relocated.
pub unsafe fn watch(library: &Object) {
    unsafe extern "C" fn finalize(owner: *const c_void) {
        // SAFETY: the call is passed on as it came.
        unsafe { __cxa_finalize(owner) };
        Lifetime::end(owner.addr());
        COUNT.fetch_add(1, Ordering::Release);
    }
    // A callback's tail call makes this library the caller. It is never unloaded, and `finalize` would call itself.
    if library.holds(finalize as *const () as usize) {
        return;
    }
    // SAFETY: the replacement has the same type, and the caller vouches for the library.
    unsafe { patch::redirect(&[library.extent().start()], c"__cxa_finalize", finalize as *const () as usize) };
}

/// Follows one load of an object. The next load of the same file, at the same address, has another.
#[derive(Clone)]
pub struct Lifetime(Arc<Load>);

struct Load {
    extent: HostRange,
    /// The loader's [`generation`] when the destructors ran, or `u64::MAX` before that.
    finalized_in: AtomicU64,
}

/// How far an object has come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// Its destructors have not run.
    Running,
    /// They have, and it is still there. At the end of the process it stays so, and its code may still run.
    Finalized,
    /// It is gone.
    Unloaded,
}

impl Lifetime {
    /// Also [`watch`]es it.
    ///
    /// # Safety
    /// The object must be fully relocated.
    pub unsafe fn of(object: &Object) -> Self {
        if !object.is_executable() {
            // SAFETY: the caller vouches for it.
            unsafe { watch(object) };
        }
        let extent = object.extent();
        let new = || Self(Arc::new(Load { extent, finalized_in: AtomicU64::new(u64::MAX) }));
        lock(&RUNNING).entry(extent.start()).or_insert_with(new).clone()
    }

    /// Where the object is now.
    pub fn stage(&self) -> Stage {
        match self.0.finalized_in.load(Ordering::Acquire) {
            u64::MAX => Stage::Running,
            finalized_in if finalized_in == generation(self.0.extent.start()) => Stage::Finalized,
            _ => Stage::Unloaded,
        }
    }

    fn end(address: usize) {
        let (now, mut running) = (generation(address), lock(&RUNNING));
        if let Some((&start, Self(load))) = running.range(..=address).next_back()
            && address < load.extent.end()
        {
            load.finalized_in.store(now, Ordering::Release);
            running.remove(&start);
        }
    }
}

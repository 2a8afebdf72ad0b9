//! The objects that a thread has used lately, which it finds again without the registry's lock.

use crate::handle::Handle;
use std::any::Any;
use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

const SLOTS: usize = 32;

/// Advances whenever a handle that a thread may remember becomes stale.
static EPOCH: AtomicU64 = AtomicU64::new(0);

thread_local!(static RECENT: RefCell<[Option<Remembered>; SLOTS]> = const { RefCell::new([const { None }; SLOTS]) });

struct Remembered {
    handle: Handle,
    epoch: Epoch,
    /// Weak, so that an idle thread does not put off an object's end.
    object: Weak<dyn Any + Send + Sync>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Epoch(u64);

impl Epoch {
    #[inline]
    pub(crate) fn current() -> Self {
        Self(EPOCH.load(Ordering::Relaxed))
    }
}

/// Makes all threads forget everything. Call it under the registry's lock.
pub(crate) fn forget_all() {
    EPOCH.fetch_add(1, Ordering::Relaxed);
}

/// `epoch` must have been read under the same hold of the registry's lock as `object` was.
pub(crate) fn remember(handle: Handle, object: &Arc<dyn Any + Send + Sync>, epoch: Epoch) {
    let remembered = Remembered { handle, epoch, object: Arc::downgrade(object) };
    _ = RECENT.try_with(|recent| recent.borrow_mut()[handle.serial_number() % SLOTS] = Some(remembered));
}

#[inline]
pub(crate) fn find(handle: Handle) -> Option<Arc<dyn Any + Send + Sync>> {
    let is_current = |remembered: &&Remembered| remembered.handle == handle && remembered.epoch == Epoch::current();
    let found = RECENT.try_with(|recent| {
        recent.borrow()[handle.serial_number() % SLOTS].as_ref().filter(is_current)?.object.upgrade()
    });
    found.ok()?
}

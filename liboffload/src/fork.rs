//! Keeps the shared CPU devices usable in a child that is forked while other threads use them.

use crate::Platform;
use crate::device::Running;
use crate::mapping::Frozen;
use crate::memory::Stilled;
use crate::sync::MutexGuard;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Weak};

static FORKS: AtomicU32 = AtomicU32::new(0);

/// Differs between a process and its child. Something that was made under another number has lost its threads.
#[inline]
pub fn generation() -> u32 {
    FORKS.load(Ordering::Relaxed)
}

/// Holds every lock of the shared CPU devices, so that no other thread is in the middle of a change.
///
/// Take it just before `fork`, as from a `pthread_atfork` handler. The parent then drops it.
pub struct Pause(Vec<Paused>);

/// The guards borrow from the device, and so come before it.
struct Paused {
    started: Option<(Frozen<'static>, Stilled<'static>, Arc<Running>)>,
    _slot: MutexGuard<'static, Weak<Running>>,
}

impl Pause {
    /// Waits for other threads to come out of the locks. It must not be called from under one, which no listener is.
    #[must_use]
    pub fn begin() -> Self {
        let pause = |device: &'static crate::Device| {
            let slot = device.lock_slot();
            let started = slot.upgrade().map(|running| {
                // SAFETY: the reference is kept only beside the `Arc`, and dropped before it.
                let device: &'static Running = unsafe { &*Arc::as_ptr(&running) };
                (device.mappings.freeze(), device.memory.still(), running)
            });
            Paused { started, _slot: slot }
        };
        let devices = Platform::cpus_if_listed().into_iter().flat_map(Platform::devices);
        Self(host_process::lock_order::unchecked(|| devices.map(pause).collect()))
    }

    /// For the child. Ranges that other threads were mapping or unmapping are dropped, work that queues had not finished
    /// is never done, and those queues work on the submitting thread from now on.
    pub fn end_in_child(mut self) {
        FORKS.fetch_add(1, Ordering::Relaxed);
        self.0.iter_mut().flat_map(|paused| &mut paused.started).for_each(|(table, ..)| table.forget_other_threads());
    }
}

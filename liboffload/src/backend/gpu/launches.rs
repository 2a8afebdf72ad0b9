//! Which kernels may still be running on a GPU, so that a fault can be laid to them.
//!
//! The locks here are the standard ones, since a call can fail under any of the ranked locks. None is held for long.

use super::table::Status;
use crate::fault::{Fault, FaultKind, KernelName};
use rustc_hash::FxHashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

/// The kernels that one stream has launched.
pub(super) struct StreamLaunches {
    /// The stream's position up to which work has finished.
    finished: Arc<AtomicU64>,
    /// The position of each one's latest launch, by the address of its name.
    latest: Mutex<FxHashMap<usize, (u64, Arc<KernelName>)>>,
}

impl StreamLaunches {
    #[inline]
    pub(super) fn add(&self, position: u64, kernel: &Arc<KernelName>) {
        let (mut latest, key) = (lock(&self.latest), Arc::as_ptr(kernel).addr());
        if let Some((last, _)) = latest.get_mut(&key) {
            *last = position;
            return;
        }
        // A program may look its kernel up anew for each launch.
        if latest.len() == latest.capacity() {
            latest.retain(|_, &mut (position, _)| self.is_unfinished(position));
            let left = latest.len();
            latest.reserve(left.max(64));
        }
        latest.insert(key, (position, Arc::clone(kernel)));
    }

    fn is_unfinished(&self, position: u64) -> bool {
        position > self.finished.load(Ordering::Acquire)
    }
}

/// Those of all the streams of one GPU.
#[derive(Default)]
pub(super) struct Launches {
    streams: Mutex<Vec<Weak<StreamLaunches>>>,
    /// A stream counts its work as finished once it has failed, but later calls must give the same answer.
    suspects: Mutex<Vec<Arc<KernelName>>>,
}

impl Launches {
    pub(super) fn add_stream(&self, finished: &Arc<AtomicU64>) -> Arc<StreamLaunches> {
        let stream = Arc::new(StreamLaunches { finished: Arc::clone(finished), latest: Mutex::default() });
        let mut streams = lock(&self.streams);
        streams.retain(|stream| stream.strong_count() > 0);
        streams.push(Arc::downgrade(&stream));
        stream
    }

    /// `None` if `status` is not that of a fault.
    pub(super) fn fault(&self, status: Status) -> Option<Fault> {
        let kind = fault_kind(status)?;
        let mut suspects = lock(&self.suspects);
        for stream in lock(&self.streams).iter().filter_map(Weak::upgrade) {
            let mut unfinished = Vec::from_iter(lock(&stream.latest).values().cloned());
            unfinished.retain(|(position, kernel)| {
                stream.is_unfinished(*position) && !suspects.iter().any(|known| Arc::ptr_eq(known, kernel))
            });
            unfinished.sort_by_key(|&(position, _)| position);
            suspects.extend(unfinished.into_iter().map(|(_, kernel)| kernel));
        }
        Some(Fault { kind, suspects: suspects.clone() })
    }

    /// It neither waits nor allocates, and leaves out what another thread has locked.
    pub(super) fn visit_unfinished(&self, visit: &mut dyn FnMut(&dyn std::fmt::Display)) {
        let Ok(streams) = self.streams.try_lock() else { return };
        for stream in streams.iter().filter_map(Weak::upgrade) {
            let Ok(latest) = stream.latest.try_lock() else { continue };
            latest
                .values()
                .filter(|(position, _)| stream.is_unfinished(*position))
                .for_each(|(_, kernel)| visit(kernel));
        }
    }
}

fn fault_kind(status: Status) -> Option<FaultKind> {
    Some(match status {
        Status::ILLEGAL_ADDRESS | Status::INVALID_ADDRESS_SPACE => FaultKind::IllegalAddress,
        Status::MISALIGNED_ADDRESS => FaultKind::MisalignedAddress,
        Status::INVALID_PC => FaultKind::IllegalCall,
        Status::HARDWARE_STACK_ERROR => FaultKind::StackOverflow,
        Status::ASSERT => FaultKind::Assertion,
        Status::ILLEGAL_INSTRUCTION => FaultKind::Trap,
        Status::LAUNCH_TIMEOUT => FaultKind::Timeout,
        Status::LAUNCH_FAILED => FaultKind::Unspecified,
        _ => return None,
    })
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

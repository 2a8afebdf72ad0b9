//! An asymmetric fence: free on a hot path, and paid for by the rare thread that has to see what that path did.
//!
//! A [`light`] fence and a [`heavy`] one order memory as two sequentially consistent fences would.

use rustix::thread::{MembarrierCommand, MembarrierQuery, membarrier, membarrier_query};
use std::sync::atomic::{AtomicBool, Ordering, compiler_fence, fence};

static HAS_MEMBARRIER: AtomicBool = AtomicBool::new(false);

/// Asks the kernel whether it has `membarrier`. Until then, or if it has not, [`light`] is a full fence.
pub fn prepare() {
    if !HAS_MEMBARRIER.load(Ordering::Relaxed) && is_supported() {
        HAS_MEMBARRIER.store(true, Ordering::Relaxed);
    }
}

fn is_supported() -> bool {
    membarrier_query().contains(MembarrierQuery::PRIVATE_EXPEDITED)
}

/// For the side that runs often.
#[inline]
pub fn light() {
    if HAS_MEMBARRIER.load(Ordering::Relaxed) { compiler_fence(Ordering::SeqCst) } else { fence(Ordering::SeqCst) }
}

/// Makes every running thread of the process execute a full fence. The first call can take milliseconds.
pub fn heavy() {
    fence(Ordering::SeqCst);
    // Both fail only if the kernel lacks them, and then no light fence relies on them.
    _ = membarrier(MembarrierCommand::RegisterPrivateExpedited);
    _ = membarrier(MembarrierCommand::PrivateExpedited);
    fence(Ordering::SeqCst);
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The kernel refuses the barrier to a process that has not registered for it.
    #[test]
    fn a_light_fence_is_weakened_only_if_a_heavy_one_reaches_other_threads() {
        prepare();
        heavy();
        assert_eq!(HAS_MEMBARRIER.load(Ordering::Relaxed), membarrier(MembarrierCommand::PrivateExpedited).is_ok());
    }
}

//! A larger stack for work that needs one.

use corosensei::stack::DefaultStack;

/// Runs `work` on a stack of its own, since the caller's may be a fiber's or have only 64 KiB.
///
/// It maps memory, so it is not for a hot path. `None` if that fails.
pub fn on_large_stack<T>(work: impl FnOnce() -> T) -> Option<T> {
    const BYTES: usize = 2 << 20;
    Some(corosensei::on_stack(DefaultStack::new(BYTES).ok()?, work))
}

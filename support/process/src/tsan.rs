//! Annotations for ThreadSanitizer, which cannot see Rust's locks and atomics since they are not instrumented.
//!
//! Without it, each function here costs one load and a branch that is never taken.

use std::sync::OnceLock;

/// The sanitizer's `__tsan_` functions of these names.
#[expect(missing_docs, reason = "they are the sanitizer's")]
pub struct Hooks {
    pub acquire: extern "C" fn(address: usize),
    pub release: extern "C" fn(address: usize),
    pub read_range: extern "C" fn(address: usize, bytes: usize),
    pub write_range: extern "C" fn(address: usize, bytes: usize),
}

static HOOKS: OnceLock<Hooks> = OnceLock::new();

/// Turns the annotations on.
pub fn install(hooks: Hooks) {
    _ = HOOKS.set(hooks);
}

#[inline]
fn annotate(call: impl FnOnce(&Hooks)) {
    if let Some(hooks) = HOOKS.get() {
        std::hint::cold_path();
        call(hooks);
    }
}

/// What this thread has done so far happens before any later [`acquire`] of `address`, which is not accessed.
#[inline]
pub fn release(address: usize) {
    annotate(|hooks| (hooks.release)(address));
}

/// See [`release`].
#[inline]
pub fn acquire(address: usize) {
    annotate(|hooks| (hooks.acquire)(address));
}

/// This thread reads the program's memory.
#[inline]
pub fn read(address: usize, bytes: usize) {
    annotate(|hooks| (hooks.read_range)(address, bytes));
}

/// This thread writes the program's memory.
#[inline]
pub fn write(address: usize, bytes: usize) {
    annotate(|hooks| (hooks.write_range)(address, bytes));
}

/// Annotates a held lock. Create it after locking, and drop it before unlocking.
pub struct Locked<'a, T>(&'a T);

impl<'a, T> Locked<'a, T> {
    /// The lock is known by its address.
    #[inline]
    pub fn new(lock: &'a T) -> Self {
        acquire(std::ptr::from_ref(lock).addr());
        Self(lock)
    }

    /// A release with no acquire, for a thread that only stores something under the lock, such as memory for reuse.
    /// Ordering it after the lock's earlier holders would hide its races with them.
    #[inline]
    pub fn giving(lock: &'a T) -> Self {
        Self(lock)
    }

    /// The lock that is held.
    pub fn lock(&self) -> &'a T {
        self.0
    }
}

impl<T> Drop for Locked<'_, T> {
    #[inline]
    fn drop(&mut self) {
        release(std::ptr::from_ref(self.0).addr());
    }
}

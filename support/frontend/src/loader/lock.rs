//! The dynamic loader's own lock, and references that keep an object loaded.

use super::list::object_at;
use super::object::Object;
use super::scope::Scope;
use host_process::futex;
use std::cell::Cell;

/// Whether `thread` is blocked on one of the loader's locks that `holder` has. The kernel says which word a thread is
/// blocked on, and the C library keeps a recursive mutex's owner two words further on.
pub fn is_waiting_for(thread: libc::pid_t, holder: libc::pid_t) -> bool {
    let Some(owner) = futex::awaited_by(thread).map(|word| word + 2 * size_of::<i32>()) else { return false };
    // SAFETY: `getauxval` has no preconditions.
    let loader = unsafe { libc::getauxval(libc::AT_BASE) } as usize;
    let is_loaders = object_at(owner).is_some_and(|object| object.holds(loader));
    // SAFETY: the word is in the loader's data, and only `holder` itself could make it read as that.
    is_loaders && unsafe { std::ptr::with_exposed_provenance::<libc::pid_t>(owner).read_volatile() } == holder
}

/// Waits for any library that another thread is opening. All objects that were listed before are then relocated.
pub fn finish_loading() {
    Scope::GLOBAL.address(c"malloc");
}

/// Keeps an object loaded.
pub struct Hold(Option<Scope>);

impl Hold {
    /// `None` if no object has `address` any more. It waits for a library that is being opened or closed.
    pub fn on(address: usize) -> Option<Self> {
        Self::of(&object_at(address)?)
    }

    /// Keeps the object loaded until the process ends.
    pub fn leak(self) {
        std::mem::forget(self);
    }

    /// The address of a symbol in the library or in those that it depends on.
    pub fn address(&self, name: &std::ffi::CStr) -> Option<usize> {
        self.0?.address(name)
    }

    pub(super) fn of(object: &Object) -> Option<Self> {
        if object.is_executable() {
            return Some(Self(None));
        }
        let hold = Self(Some(Scope::loaded(object.name())?));
        object_at(object.extent().start())
            .is_some_and(|now| now.name() == object.name() && now.bias() == object.bias())
            .then_some(hold)
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        if let Some(scope) = self.0 {
            // SAFETY: this releases only the reference that the hold took.
            unsafe { libc::dlclose(scope.0) };
        }
    }
}

thread_local!(static PENDING: Cell<Option<fn()>> = const { Cell::new(None) });

/// A library may export this as the resolver of `__offload_with_loader_lock`, which the loader calls under its lock.
#[deprecated(note = "see `with_lock`")]
pub extern "C" fn run_pending() -> usize {
    if let Some(work) = PENDING.take() {
        work();
    }
    1
}

/// Runs `work`, under the loader's lock if this library exports [`run_pending`] as that describes.
#[deprecated(note = "it deadlocks with a thread that takes the same locks in the other order; use a `Gate`")]
#[expect(deprecated, reason = "the two go together")]
pub fn with_lock(work: fn()) {
    PENDING.set(Some(work));
    Scope::GLOBAL.address(c"__offload_with_loader_lock");
    run_pending();
}

//! Runs code just before another library's destructors, such as to give a tool its last events.
//!
//! The program may offload from its destructors, so devices are finalised as late as possible. But the loader may
//! destroy a tool's library before this one, and the tool's last callbacks need its static objects.

use crate::loader;
use crate::sync::{Mutex, lock};

struct Pending {
    work: Box<dyn FnOnce() + Send>,
    /// The library's own destructor, which the hook has replaced and runs after the work.
    destructor: usize,
}

macro_rules! hooks {
    ($($slot:literal)*) => { [$(hook::<$slot>),*] };
}
/// A destructor gets no argument, so each use needs a function of its own.
const HOOKS: [extern "C" fn(); 24] = hooks!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23);

static PENDING: Mutex<Vec<Option<Pending>>> = Mutex::new(Vec::new());

/// Runs `work` when the library that contains `address`, whose code must have run, is about to be destroyed.
///
/// It does nothing for the executable, or after 24 calls. So the caller must also do the work when this
/// library is destroyed, if it has not been done.
pub fn before_destructors(address: usize, work: impl FnOnce() + Send + 'static) {
    let mut pending = lock(&PENDING);
    let slot = pending.len();
    pending.push(None);
    drop(pending);
    // SAFETY: code that has run is relocated, and the hook calls what it replaces.
    let replace = |&hook| unsafe { loader::patch::replace_first_destructor(address, hook) };
    let replaced = HOOKS.get(slot).and_then(replace);
    lock(&PENDING)[slot] = replaced.map(|destructor| Pending { work: Box::new(work), destructor });
}

extern "C" fn hook<const SLOT: usize>() {
    let Some(Pending { work, destructor }) = lock(&PENDING)[SLOT].take() else { return };
    work();
    // SAFETY: it was in a table of destructors.
    if let Some(destructor) = unsafe { loader::function_at::<extern "C" fn()>(destructor) } {
        destructor();
    }
}

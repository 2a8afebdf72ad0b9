//! Gives a tool its last events before its library's own destructors run.
//!
//! The program may offload from its destructors, so devices end as late as they can. But the loader may well destroy
//! a tool's library before this one, and the tool's last callbacks need its static objects.

use crate::sync::Mutex;
use crate::{loader, lock};

/// What to do, and then the destructor that it displaced.
type Arrangement = (Box<dyn FnOnce() + Send>, usize);

macro_rules! hooks {
    ($($slot:literal)*) => { [$(hook::<$slot>),*] };
}
/// A destructor gets no argument, so each arrangement needs a function of its own.
const HOOKS: [extern "C" fn(); 24] = hooks!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23);

static ARRANGEMENTS: Mutex<Vec<Option<Arrangement>>> = Mutex::new(Vec::new());

/// Runs `work` when the library that holds the running code at `address` is about to end.
///
/// It does nothing for the executable, or after more libraries than any process has tools. So the work must also be
/// done when this library ends, if it has not been.
pub fn before_destructors(address: usize, work: impl FnOnce() + Send + 'static) {
    let mut arrangements = lock(&ARRANGEMENTS);
    let slot = arrangements.len();
    arrangements.push(None);
    drop(arrangements);
    // SAFETY: code that has run is relocated, and the hook calls what it replaces.
    let replace = |&hook| unsafe { loader::patch::replace_first_destructor(address, hook) };
    let replaced = HOOKS.get(slot).and_then(replace);
    lock(&ARRANGEMENTS)[slot] = replaced.map(|destructor| (Box::new(work) as _, destructor));
}

extern "C" fn hook<const SLOT: usize>() {
    let Some((work, replaced)) = lock(&ARRANGEMENTS)[SLOT].take() else { return };
    work();
    // SAFETY: it was in a table of destructors.
    unsafe { loader::function_at::<extern "C" fn()>(replaced) }.inspect(|destructor| destructor());
}

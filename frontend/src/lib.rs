//! What front ends have in common: defining entry points, dealing with the dynamic loader, and reading settings.
//!
//! Nothing here knows a language, and no front end learns of another through it.

pub mod abi;
pub mod gate;
mod last_call;
pub mod loader;
pub mod settings;

pub use last_call::before_destructors;

use std::collections::BTreeSet;
use std::ffi::{CStr, CString};
use std::fmt::Display;
use std::io::Write;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks, ignoring poison: a panic ends the process.
#[inline]
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Writes one whole line to standard error, so that those of different threads do not mix.
pub fn line(text: impl Display) {
    _ = std::io::stderr().write_all(format!("offload: {text}\n").as_bytes());
}

/// A C string that lasts as long as the process; the same text always gives the same one.
pub fn intern(text: &str) -> &'static CStr {
    static KNOWN: Mutex<BTreeSet<&'static CStr>> = Mutex::new(BTreeSet::new());
    let text = CString::new(text).unwrap_or_default();
    let mut known = lock(&KNOWN);
    known.get(&*text).copied().unwrap_or_else(|| {
        let kept: &'static CStr = Box::leak(text.into_boxed_c_str());
        known.insert(kept);
        kept
    })
}

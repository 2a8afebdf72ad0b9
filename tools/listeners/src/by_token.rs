//! Values that one callback leaves for a later one.

use liboffload::Token;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Values are moved out to be used, so a listener that calls back into the core does not hold the lock.
pub(crate) struct ByToken<T>(Mutex<FxHashMap<u64, T>>);

impl<T> ByToken<T> {
    pub(crate) const fn new() -> Self {
        Self(Mutex::new(FxHashMap::with_hasher(FxBuildHasher)))
    }

    pub(crate) fn insert(&self, token: Token, value: T) {
        self.lock().insert(token.0, value);
    }

    /// The default token has no value, and takes no lock. A forked child, which may have inherited the lock while it
    /// was held, relies on that.
    pub(crate) fn take(&self, token: Token) -> Option<T> {
        if token == Token::default() { None } else { self.lock().remove(&token.0) }
    }

    fn lock(&self) -> MutexGuard<'_, FxHashMap<u64, T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

//! What a sink keeps about an operation until both its end and its completion have come, in either order.

use liboffload::{Error, EventMask, Operation, Token};
use rustc_hash::FxHashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Values are shared out, so that they are used and dropped without the lock: a sink may call back into the core.
pub(crate) struct Pending<T>(Mutex<Table<T>>);

struct Table<T> {
    last_token: u64,
    entries: FxHashMap<u64, Entry<T>>,
}

struct Entry<T> {
    value: Arc<T>,
    awaited_events: u8,
}

impl<T> Pending<T> {
    pub(crate) const fn new() -> Self {
        Self(Mutex::new(Table { last_token: 0, entries: FxHashMap::with_hasher(rustc_hash::FxBuildHasher) }))
    }

    /// The token is never the default one.
    pub(crate) fn begin(&self, operation: &Operation<'_>, wanted: EventMask, value: T) -> Token {
        let is_queued = crate::kind(operation).intersects(EventMask::COPY | EventMask::FILL | EventMask::LAUNCH);
        let awaited_events = 1 + u8::from(is_queued && wanted.contains(EventMask::COMPLETION));
        let mut table = self.lock();
        table.last_token += 1;
        let token = table.last_token;
        table.entries.insert(token, Entry { value: Arc::new(value), awaited_events });
        Token(token)
    }

    /// What was refused does not complete later.
    pub(crate) fn end(&self, token: Token, error: Option<&Error>) -> Option<Arc<T>> {
        match error {
            Some(_) => self.lock().entries.remove(&token.0).map(|entry| entry.value),
            None => self.count(token),
        }
    }

    pub(crate) fn complete(&self, token: Token) -> Option<Arc<T>> {
        self.count(token)
    }

    fn count(&self, token: Token) -> Option<Arc<T>> {
        let mut table = self.lock();
        let entry = table.entries.get_mut(&token.0)?;
        entry.awaited_events -= 1;
        match entry.awaited_events {
            0 => table.entries.remove(&token.0).map(|entry| entry.value),
            _ => Some(Arc::clone(&entry.value)),
        }
    }

    fn lock(&self) -> MutexGuard<'_, Table<T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

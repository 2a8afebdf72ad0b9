//! The extension that tells tools when a device did its work. `include/accx-completion.h` documents it.

use super::types::Event;
use liboffload::{EventMask, Timing, Token};
use std::cell::Cell;
use std::ffi::c_int;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

type Callback = extern "C" fn(event: c_int, device: c_int, id: u64, start: u64, end: u64);

/// A token has the event in its lowest bits, then the device's number, and then the id.
const DEVICE_SHIFT: u32 = 5;
const ID_SHIFT: u32 = 16;

static CALLBACKS: [OnceLock<Callback>; 8] = [const { OnceLock::new() }; _];

thread_local!(static CURRENT: Cell<Token> = const { Cell::new(Token(0)) });

pub(super) extern "C" fn register(callback: Option<Callback>) -> c_int {
    callback.is_some_and(|callback| CALLBACKS.iter().any(|slot| slot.set(callback).is_ok())).into()
}

pub(super) extern "C" fn current_id() -> u64 {
    CURRENT.get().0 >> ID_SHIFT
}

#[inline]
pub(super) fn wanted() -> EventMask {
    CALLBACKS[0].get().map_or(EventMask::empty(), |_| EventMask::COMPLETION)
}

/// All that the completion of new work must know.
pub(super) fn token(event: Event, device: c_int) -> Token {
    static NEXT_ID: AtomicU64 = AtomicU64::new(1);
    let id = if wanted().is_empty() { 0 } else { NEXT_ID.fetch_add(1, Ordering::Relaxed) };
    Token(id << ID_SHIFT | (device as u64) << DEVICE_SHIFT | event.0 as u64)
}

/// Runs `raise`, whose callbacks can then ask for the work's id.
pub(super) fn about<T>(token: Token, raise: impl FnOnce() -> T) -> T {
    let outer = CURRENT.replace(token);
    let result = raise();
    CURRENT.set(outer);
    result
}

pub(super) fn report(Token(token): Token, Timing { start, end }: Timing) {
    let (event, device) = (token % (1 << DEVICE_SHIFT), (token % (1 << ID_SHIFT)) >> DEVICE_SHIFT);
    for callback in CALLBACKS.iter().map_while(OnceLock::get) {
        callback(event as c_int, device as c_int, token >> ID_SHIFT, start, end);
    }
}

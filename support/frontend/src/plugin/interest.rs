//! Whether a language's calls must look for plugins at all. It is all that a steady path pays for them.

use super::interface::Language;
use std::sync::atomic::{AtomicU8, Ordering};

/// For each language, whether a call must ask the plugins.
static STATES: [AtomicU8; 2] = [const { AtomicU8::new(NOT_ASKED) }; _];
const NOT_ASKED: u8 = 0;
const IDLE: u8 = 1;
const AWAKE: u8 = 2;

/// Whether it is known that no plugin wants the language's calls.
#[inline]
pub fn are_idle(language: Language) -> bool {
    STATES[language as usize].load(Ordering::Relaxed) == IDLE
}

/// Makes the language's calls ask each plugin for its [interest](super::Plugin::interest) from now on.
pub fn wake(language: Language) {
    STATES[language as usize].store(AWAKE, Ordering::Relaxed);
}

/// No plugin wanted a call. This does nothing if one has called [`wake`].
pub(super) fn set_idle(language: Language) {
    _ = STATES[language as usize].compare_exchange(NOT_ASKED, IDLE, Ordering::Relaxed, Ordering::Relaxed);
}

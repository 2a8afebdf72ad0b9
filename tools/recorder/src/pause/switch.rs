//! Whether the process is paused: by the program, or because the time is outside the user's window.

use super::Command;
use crate::settings;
use offload_trace::monotonic;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

const NEVER: u64 = u64::MAX;

/// While this is false, an event costs only its load.
static MAY_HAVE_PAUSED: AtomicBool = AtomicBool::new(false);
static IS_SWITCHED_OFF: AtomicBool = AtomicBool::new(false);
/// The window, by `CLOCK_MONOTONIC`. Each becomes 0 once it has passed, which saves reading the clock.
static FROM: AtomicU64 = AtomicU64::new(0);
static UNTIL: AtomicU64 = AtomicU64::new(NEVER);
/// The window's length, until it is known when that starts.
static DURATION: AtomicU64 = AtomicU64::new(NEVER);

fn nanoseconds(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(NEVER)
}

/// Reads the settings.
pub(crate) fn load() {
    let (from, duration, is_paused) = (settings::recording_from(), settings::duration(), settings::starts_paused());
    let calendar = nanoseconds(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
    let from = from.unwrap_or(calendar);
    // A process may start long after the window has opened.
    let (wait, missed) = (from.saturating_sub(calendar), calendar.saturating_sub(from));
    FROM.store(if wait > 0 { monotonic().saturating_add(wait) } else { 0 }, Ordering::Relaxed);
    if let Some(duration) = duration {
        DURATION.store(if is_paused { duration } else { duration.saturating_sub(missed) }, Ordering::Relaxed);
    }
    IS_SWITCHED_OFF.store(is_paused, Ordering::Relaxed);
    MAY_HAVE_PAUSED.store(is_paused || wait > 0 || duration.is_some(), Ordering::Relaxed);
    if !is_paused {
        start_duration();
    }
}

/// Only the first call counts.
fn start_duration() {
    let start = FROM.load(Ordering::Relaxed).max(monotonic());
    UNTIL.fetch_min(start.saturating_add(DURATION.load(Ordering::Relaxed)), Ordering::Relaxed);
}

#[inline(always)]
pub(crate) fn may_have_paused() -> bool {
    MAY_HAVE_PAUSED.load(Ordering::Relaxed)
}

#[inline]
fn has_passed(moment: &AtomicU64) -> bool {
    match moment.load(Ordering::Relaxed) {
        0 => true,
        time if time == NEVER || monotonic() < time => false,
        _ => {
            moment.store(0, Ordering::Relaxed);
            true
        }
    }
}

#[inline]
pub(super) fn is_paused() -> bool {
    may_have_paused() && (IS_SWITCHED_OFF.load(Ordering::Relaxed) || !has_passed(&FROM) || has_passed(&UNTIL))
}

/// Says whether it was obeyed.
pub(super) fn apply(command: Command) -> bool {
    match command {
        Command::Flush => return true,
        Command::Pause => IS_SWITCHED_OFF.store(true, Ordering::Relaxed),
        Command::End => UNTIL.store(0, Ordering::Relaxed),
        Command::Start => {
            start_duration();
            IS_SWITCHED_OFF.store(false, Ordering::Relaxed);
            return !has_passed(&UNTIL);
        }
    }
    MAY_HAVE_PAUSED.store(true, Ordering::Relaxed);
    true
}

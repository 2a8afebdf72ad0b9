//! The environment variables that the recorder reads.

use offload_trace::family;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

static WANTS_HASHES: AtomicBool = AtomicBool::new(false);
static CALLERS: AtomicUsize = AtomicUsize::new(0);

/// Reads the settings that each event needs.
pub(crate) fn load() {
    WANTS_HASHES.store(is_on(family::ADVISE_VARIABLE) && !wants_plugin_events(), Ordering::Relaxed);
    CALLERS.store(frontend::settings::number(family::CALLERS_VARIABLE).unwrap_or(0), Ordering::Relaxed);
}

/// How many callers to keep of each construct and routine.
#[inline]
pub(crate) fn callers() -> usize {
    CALLERS.load(Ordering::Relaxed)
}

#[inline]
pub(crate) fn wants_hashes() -> bool {
    WANTS_HASHES.load(Ordering::Relaxed)
}

/// Whether to use OMPT's trace buffers on CPU devices too.
pub(crate) fn wants_buffers() -> bool {
    is_on(family::BUFFERS_VARIABLE)
}

/// Whether the user has asked for anything to be recorded.
pub(crate) fn wants_recording() -> bool {
    trace_path().or_else(profile_path).is_some()
}

/// Whether to hear OpenMP and OpenACC as a plugin too.
pub(crate) fn wants_plugin_events() -> bool {
    is_on(family::PLUGIN_EVENTS_VARIABLE)
}

/// Whether to start as an OMPT and acc_prof tool.
pub(crate) fn wants_tool_events() -> bool {
    wants_recording() && !wants_plugin_events()
}

/// When the recording is to start, in nanoseconds since 1970.
pub(crate) fn recording_from() -> Option<u64> {
    frontend::settings::number(family::FROM_VARIABLE)
}

/// In nanoseconds.
pub(crate) fn duration() -> Option<u64> {
    frontend::settings::number(family::DURATION_VARIABLE)
}

pub(crate) fn starts_paused() -> bool {
    frontend::settings::switch(family::PAUSED_VARIABLE) == Some(true)
}

pub(crate) fn trace_path() -> Option<PathBuf> {
    path_in(family::VARIABLE)
}

pub(crate) fn profile_path() -> Option<PathBuf> {
    path_in("LIBOMPTARGET_PROFILE")
}

fn is_on(variable: &str) -> bool {
    std::env::var_os(variable).is_some_and(|value| value == "1")
}

fn path_in(variable: &str) -> Option<PathBuf> {
    std::path::absolute(std::env::var_os(variable)?).ok()
}

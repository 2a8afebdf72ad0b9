//! Writes messages to standard error, and stops the program.

pub(crate) use frontend::line;

use crate::site::Site;
use crate::{lock, ompt};
use frontend::sync::Mutex;
use std::collections::BTreeSet;
use std::fmt::Display;

pub(crate) fn warning(problem: impl Display) {
    line(format_args!("warning: {problem}"));
}

/// Warns once for each place in the program, which may well be in a loop. `what` is the construct or routine.
#[cold]
pub(crate) fn warn(site: Site, what: &str, problem: impl Display) {
    static WARNED: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());
    if lock(&WARNED).insert(site.return_address) {
        line(format_args!("warning: {what} at {site}: {problem}"));
    }
}

#[cold]
pub(crate) fn stop(site: Site, what: &str, problem: impl Display) -> ! {
    frontend::stop::stop(format_args!("{what} at {site}: {problem}"), ompt::close_devices)
}

pub(crate) fn stop_as_mandatory(site: Site, what: &str, problem: impl Display) -> ! {
    stop(site, what, format_args!("{problem}. Stopping, since OMP_TARGET_OFFLOAD is mandatory"))
}

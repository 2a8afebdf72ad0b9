//! Ends the program after a mistake in it.

use crate::ompt;
use crate::site::Site;
use std::fmt::Display;

/// Tools are told that the devices end. `what` is the construct or routine.
#[cold]
pub(crate) fn with_error(site: Site, what: &str, problem: impl Display) -> ! {
    frontend::stop::stop(format_args!("{what} at {site}: {problem}"), ompt::close_devices)
}

pub(crate) fn as_mandatory(site: Site, what: &str, problem: impl Display) -> ! {
    with_error(site, what, format_args!("{problem}. Stopping, since OMP_TARGET_OFFLOAD is mandatory"))
}

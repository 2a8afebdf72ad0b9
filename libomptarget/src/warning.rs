//! Writes warnings to standard error.

use crate::site::Site;
use frontend::sync::{Mutex, lock};
use std::collections::BTreeSet;
use std::fmt::Display;

pub(crate) fn print(problem: impl Display) {
    frontend::line(format_args!("warning: {problem}"));
}

/// Warns once for each place in the program, which may well be in a loop. `what` is the construct or routine.
#[cold]
pub(crate) fn once(site: Site, what: &str, problem: impl Display) {
    once_for(site.return_address, format_args!("{what} at {site}: {problem}"));
}

/// Warns once for the code or constant at `address`.
#[cold]
pub(crate) fn once_for(address: usize, problem: impl Display) {
    static WARNED: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());
    if lock(&WARNED).insert(address) {
        print(problem);
    }
}

//! flang 22 makes clang's calls, but fills in some list items in ways of its own.

mod items;
mod names;
mod parameters;

pub(super) use items::{amend, may_need_amending, pointee, return_descriptor};
pub(super) use names::{START, UNKNOWN};
pub(super) use parameters::amend_parameters;

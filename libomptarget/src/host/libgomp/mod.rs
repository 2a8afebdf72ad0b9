//! The host runtime of gcc's code: libgomp, or libomp where that has taken over libgomp's entry points.

mod fork;
mod initial_thread;
mod place;
mod sharing;
mod symbols;
mod tasks;
mod teams;

pub(crate) use place::{DEFAULT_DEVICE, Place};
pub(crate) use symbols::{at, get, if_loaded, own_function};
pub(crate) use tasks::Dependences;
pub(crate) use teams::TeamsSetting;

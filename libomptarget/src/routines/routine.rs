//! What all routines have in common: device numbers, and what happens after a failure.

use crate::device::{Device, ReadyDevice};
use crate::error::{Error, Result};
use crate::host::libgomp::{self, DEFAULT_DEVICE};
use crate::runtime::Runtime;
use crate::settings::Policy;
use crate::site::Site;
use crate::{loading, stop, warning};
use std::ffi::c_int;

/// An address and its device's number, as the program gives them.
#[derive(Clone, Copy)]
pub(crate) struct Address {
    pub(crate) address: usize,
    pub(crate) device: c_int,
}

/// One call of a routine.
#[derive(Clone, Copy)]
pub(crate) struct Routine {
    pub(crate) name: &'static str,
    pub(crate) site: Site,
}

impl Routine {
    /// Reports a failure of `work`. OpenMP 5.2, 21.2.8: with mandatory offloading, a missing device ends the program.
    pub(super) fn run<T>(self, work: impl FnOnce() -> Result<T>) -> Option<T> {
        let Self { name, site } = self;
        match work() {
            Ok(result) => return Some(result),
            Err(error @ Error::InvalidDevice) => stop::with_error(site, name, error),
            Err(error @ Error::NoSuchDevice { .. }) if Runtime::get().policy() == Policy::Mandatory => {
                stop::as_mandatory(site, name, error)
            }
            Err(error) => warning::once(site, name, error),
        }
        None
    }

    /// `None` for the host.
    pub(super) fn ready(self, number: c_int) -> Result<Option<ReadyDevice>> {
        device(number)?.map(|device| loading::ready(device, self.site)).transpose()
    }
}

/// `None` for the host.
pub(super) fn device(number: c_int) -> Result<Option<&'static Device>> {
    let default_device = || libgomp::if_loaded().map_or(number, |host| host.whereabouts().default_device);
    Runtime::get().device(if number == DEFAULT_DEVICE { default_device() } else { number }.into())
}

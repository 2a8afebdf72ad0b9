//! The device routines. Each reports its own failure, and gives `None` for its entry point to pass on.

mod copy;
mod devices;
mod memory;

pub(crate) use copy::{Fill, Rectangle, Side, Transfer, copy, fill};
pub(crate) use devices::{device_with_uid, print_device, reaches_host_memory, start_all_devices, uid};
pub(crate) use memory::{allocate, associate, disassociate, free, mapped_address, pin, unpin, usual_memory};

use crate::device::{Device, ReadyDevice};
use crate::error::{Error, Result};
use crate::report;
use crate::runtime::Runtime;
use crate::settings::Policy;
use crate::site::Site;
use std::ffi::c_int;

/// An address on a device, as the program gives it.
#[derive(Clone, Copy)]
pub(crate) struct End {
    pub(crate) address: usize,
    pub(crate) device: c_int,
}

/// `None` for the host.
fn device(number: c_int) -> Result<Option<&'static Device>> {
    Runtime::get().device(number.into())
}

/// `None` for the host.
fn ready(site: Site, number: c_int) -> Result<Option<ReadyDevice>> {
    device(number)?.map(|device| device.ready(site)).transpose()
}

/// Runs the routine called `name`. OpenMP 5.2, 21.2.8: with mandatory offloading, a missing device ends the program.
fn attempt<T>(site: Site, name: &str, work: impl FnOnce() -> Result<T>) -> Option<T> {
    let is_mandatory = || Runtime::get().policy() == Policy::Mandatory;
    work()
        .inspect_err(|error| match error {
            Error::InvalidDevice => report::stop(site, name, error),
            Error::NoSuchDevice { .. } if is_mandatory() => report::stop_as_mandatory(site, name, error),
            _ => report::warn(site, name, error),
        })
        .ok()
}

//! The runtime routines, with arguments that both C and Fortran have been converted to.

pub(crate) mod cuda;
pub(crate) mod devices;
pub(crate) mod graphs;
pub(crate) mod memory;
pub(crate) mod waits;

use crate::call::Request;
use crate::device::Device;
use crate::error::Result;
use crate::prof::Construct;
use crate::queues::Async;
use crate::runtime::{DeviceType, Runtime};
use crate::source::Site;
use std::ffi::c_int;

/// The current device, or the one of its type with the given number.
fn device(number: Option<c_int>) -> Result<&'static Device> {
    number.map_or_else(Runtime::current, |number| Runtime::get()?.device(DeviceType::CURRENT, number))
}

fn request(site: Site, number: Option<c_int>, queue: Async) -> Result<Request> {
    Ok(Request::new(site, device(number)?, Construct::Routine, queue))
}

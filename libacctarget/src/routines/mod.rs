//! The runtime routines, with arguments that both C and Fortran have been converted to.

pub(crate) mod cuda;
pub(crate) mod devices;
pub(crate) mod graphs;
pub(crate) mod memory;
pub(crate) mod waits;

use crate::async_value::Async;
use crate::call::CallRequest;
use crate::device::{Device, Devices};
use crate::device_type::DeviceType;
use crate::diagnostics::Result;
use crate::prof::Construct;
use gcc_abi::source::Site;
use std::ffi::c_int;

/// The current device, or the one of its type with the given number.
fn device(number: Option<c_int>) -> Result<&'static Device> {
    number.map_or_else(Devices::current, |number| Devices::get()?.numbered(DeviceType::CURRENT, number))
}

fn request(site: Site, device_number: Option<c_int>, queue: Async) -> Result<CallRequest> {
    Ok(CallRequest::new(site, device(device_number)?, Construct::Routine, queue))
}

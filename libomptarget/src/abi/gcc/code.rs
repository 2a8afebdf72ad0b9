//! Chooses what runs for a region on a device. gcc names a region by the function that it has outlined for the host.

use super::error::AbiError;
use crate::device::Device;
use crate::error::Result;
use gcc_abi::frame::HostFunction;
use liboffload::DeviceKind;

/// A region's code on one device.
pub(super) enum Code {
    /// A function in this process.
    Cpu(HostFunction),
}

/// The device is ready. Fails if it has no code for the region.
#[inline]
pub(super) fn of_region(function: HostFunction, device: &'static Device) -> Result<Code> {
    match device.id().kind() {
        DeviceKind::Cpu => Ok(Code::Cpu(function)),
        kind => Err(AbiError::NoCode(kind).into()),
    }
}

/// The host's version of a region that a CPU device's code has named.
pub(super) fn on_host(function: HostFunction) -> HostFunction {
    function
}

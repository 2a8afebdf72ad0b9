//! Chooses what runs for a region on a device. gcc names a region by the function that it has outlined for the host.

use super::error::AbiError;
use super::helper;
use crate::device::{Device, ReadyDevice};
use crate::error::Result;
use crate::loading::gcc_variables;
use gcc_abi::frame::HostFunction;
use gcc_abi::ptx::RegionKernel;
use liboffload::DeviceKind;
use std::sync::Arc;

/// A region's code on one device.
pub(super) enum Code {
    /// The host's function, or the same in the device's own load of its object.
    Cpu(HostFunction),
    Isolated(Box<helper::Code>),
    Ptx(Arc<RegionKernel>),
}

/// The device is ready. Fails if it has no code for the region.
#[inline]
pub(super) fn of_region(function: HostFunction, device: &'static Device) -> Result<Code> {
    match device.id().kind() {
        DeviceKind::Cpu => {
            let on = ReadyDevice { device, lease: device.lease().expect("a ready device has its lease") };
            Ok(Code::Cpu(gcc_variables::placement(on, function as usize)?.kernel(function)))
        }
        DeviceKind::Isolated => Ok(Code::Isolated(Box::new(helper::Code::of_region(function, device)?))),
        DeviceKind::Cuda => ptx_kernel(function, device),
        kind => Err(AbiError::NoCode(kind).into()),
    }
}

#[inline(never)]
fn ptx_kernel(function: HostFunction, device: &Device) -> Result<Code> {
    let kernel = device.ptx().and_then(|code| code.symbols().region(function as usize).cloned());
    kernel.map(Code::Ptx).ok_or_else(|| AbiError::NoPtx.into())
}

//! Plain values that every other module uses. They own no resource and call nothing else in the crate.

mod address;
mod device;
mod image;
mod label;

pub use address::{Coverage, DevicePtr, HostRange, MemoryKind, Place};
pub use device::{DeviceId, DeviceInfo, DeviceKind, GpuInfo, Limit, NativeDevice};
pub use image::{Geometry, Global, ImageFormat, ImageId, Import};
pub use label::{Label, Variable};

//! The argument of a function that gcc has outlined from a construct: an array with one slot for each list item.
//!
//! A slot holds a value, a device address, or the address of a private copy that lies in the frame too. The front end
//! decides which, adds up a [`FrameSize`], and writes the slots in order through a [`FrameWriter`].

mod device;
mod helper;
mod host;
mod writer;

pub use device::DeviceFrame;
pub use helper::{HelperAdapter, HelperCall, HelperFrame, HelperKernel};
pub(crate) use helper::{HelperBuffers, Output};
pub use host::{Frame, HostFunction, Snapshot};
pub use writer::{FrameSize, FrameWriter, PointerCopy, PrivateCopy};

//! The device routines. Each reports its own failure, and gives `None` for its entry point to pass on.

mod copy;
mod devices;
mod memory;
mod rectangle;
mod routine;

pub(crate) use copy::{Schedule, copy, fill};
pub(crate) use devices::{
    current_device, device_with_uid, group_memory_limit, print_device, reaches_host_memory, start_all_devices, uid,
};
pub(crate) use memory::{allocate, associate, default_memory_kind, disassociate, free, mapped_address, pin, unpin};
pub(crate) use rectangle::Rectangle;
pub(crate) use routine::{Address, Routine};

//! The target side of OMPT, for several tools at once.
//!
//! libomp finds and starts one tool, and gets several things about devices wrong when it does. So `startup` takes
//! the place of that tool, and starts the real ones with a lookup function of its own (`host`). Each call that runs
//! on a device then has a `CallTools`, which turns the core's events into callbacks and trace records.

mod buffer;
mod call_tools;
mod callbacks;
mod device_interface;
mod host;
#[cfg(all(test, shuttle))]
mod model;
mod operation;
mod record;
mod source_info;
mod startup;
mod tasks;
mod tool;
mod tracer;
mod types;

pub(crate) use call_tools::CallTools;
pub(crate) use startup::{notice_new_code, prepare, shut_down, start};
pub(crate) use tasks::allocate_target_task;
pub(crate) use tool::{close_devices, has_tools, open_device};

//! The target side of OMPT, for several tools at once.
//!
//! A host runtime starts only one tool, and libomp gives it wrong answers about devices. So `startup` takes the place
//! of that tool, and starts the real ones with a `lookup` function of its own. In a process without such a runtime it
//! starts them unasked. Each call on a device then has a [`CallTools`], which turns the core's events into callbacks
//! and trace records, in each tool's `dialect`.

mod buffer;
mod call_tools;
mod callbacks;
mod cursor;
mod device_interface;
mod dialect;
mod discovery;
mod host_events;
mod launch_geometry;
mod lookup;
#[cfg(all(test, shuttle))]
mod model;
mod operation;
mod operation_ids;
mod record;
mod rectangle;
mod restate;
mod source_info;
mod startup;
mod subvolumes;
mod target_tasks;
mod tool;
mod tracer;

pub(crate) use call_tools::CallTools;
pub(crate) use device_interface::open_device;
pub(crate) use discovery::{has_resident_tool, is_tool_named};
pub(crate) use startup::{on_exit, on_load, on_new_code, start};
pub(crate) use subvolumes::Subvolumes;
pub(crate) use target_tasks::task_for_libgomp;
pub(crate) use tool::{announce_load, announce_unload, close_devices, has_tools};

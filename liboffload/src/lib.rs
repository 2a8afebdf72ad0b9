//! The language-neutral core of the offload runtime.
//!
//! A front end picks a [`Device`] from the [`Platform`], takes a [`Lease`] on it, and sends work to a [`Queue`].
//! Every call that does something takes a [`ListenerRef`], which hears about all that is done on the caller's behalf.
//!
//! ```
//! use liboffload::{Buffer, Listener, Platform};
//!
//! let lease = Platform::global()?.devices()[0].lease()?;
//! let queue = lease.create_queue()?;
//! let mut buffer = Buffer::zeroed(&queue, 8, Listener::NONE)?;
//! buffer.write(2, b"abc", Listener::NONE)?;
//!
//! let mut bytes = [1; 6];
//! buffer.read(0, &mut bytes, Listener::NONE)?;
//! assert_eq!(&bytes, b"\0\0abc\0");
//! # Ok::<(), liboffload::Error>(())
//! ```
//!
//! # Rules
//!
//! - The core knows no language and keeps no registry of listeners.
//! - A device starts at its first lease and stops after its last. The core announces neither.
//! - A device has one table of [mapped ranges](mapping), in which each lease has its own counters.
//! - Listeners run under no lock, and may call back into the runtime. A callback's wait for work behind it is an error.
//! - An event is complete only when the completions before it have run.
//! - When nobody listens, an operation builds no event and reads no clock.
//!
//! A function is `unsafe` only where it takes the caller's word about a raw address or about foreign code.
//!
//! # Reading order
//!
//! Each module imports only those above it in this list, or beside it.
//!
//! | Modules | What they have |
//! |---|---|
//! | `types`, `fault`, `error`, `settings`, `embedding`, `sync` | Plain values (ids, kinds, addresses, geometry, labels), errors and locks |
//! | `listener` | Who is told of each operation |
//! | `failure`, `event` | Points in a queue's work, and its failures |
//! | `backend` | What a kind of device must provide, and then the `cpu`, `isolated` and `gpu` back ends |
//! | `memory` | The pool over a back end's allocator |
//! | `table` | The data of the table of mapped ranges |
//! | `started`, `image` | A started device (its back end, memory and table), and the code loaded on it |
//! | `recording`, `queue`, `relay`, `buffer`, `graph` | Submitting work, and replaying it |
//! | `mapping` | The table's operations, which submit work |
//! | `lease`, `device`, `platform`, `fork` | What a front end starts from |
//!
//! # Lock order
//!
//! [`host_process::lock_order::Rank`] lists the locks of the core and of the front ends, in the order in which a thread
//! may take them. A build with debug assertions checks that order, and that no callback runs under a lock.
//!
//! Before glibc 2.35, the table of mapped ranges also takes the lock of the dynamic loader's list of objects, to tell
//! whether a range is a constant.

mod backend;
mod buffer;
mod device;
mod embedding;
mod error;
mod event;
mod failure;
mod fault;
pub mod fork;
#[cfg(test)]
mod fuzz;
mod graph;
mod image;
mod lease;
mod listener;
pub mod mapping;
mod memory;
#[cfg(all(test, shuttle))]
mod model;
mod platform;
mod queue;
mod recording;
mod relay;
pub mod settings;
mod started;
mod sync;
mod table;
mod types;

/// Watching a kernel on an isolated device, and being that device's helper process.
pub mod isolated {
    pub use offload_isolated::protocol::{Access, CodePlace, Effect, HelperFunction, Verdict, Watcher};
    pub use offload_isolated::{Decoder, Instruction, Registers, serve};
}

pub use backend::cpu::prefer_huge_pages;
pub use buffer::Buffer;
pub use device::Device;
pub use embedding::{Embedding, OpenedDriver};
pub use error::{DriverError, Error, Overlap, Result};
pub use event::Event;
pub use graph::Graph;
pub use image::{Image, Kernel, argument_words};
pub use lease::{BorrowedQueue, GiveBackPermit, Lease};
pub use listener::{
    Completion, EventMask, Listen, Listener, ListenerRef, Operation, OperationId, OperationInfo, QueueId, Sink, Timing,
    Token,
};
pub use offload_isolated::protocol::ArrayFunction;
pub use platform::Platform;
pub use queue::{Gathering, Queue};
pub use types::{
    DeviceId, DeviceInfo, DeviceKind, DevicePtr, Geometry, Global, GpuInfo, HostRange, ImageFormat, ImageId, Import,
    Label, Limit, MemoryKind, NativeDevice, Place, Variable,
};

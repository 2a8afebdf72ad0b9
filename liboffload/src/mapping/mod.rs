//! Maps host ranges to copies on a device, as a language's data clauses do.
//!
//! A front end describes one construct as a [`Batch`] of [`Item`]s and hands it to a [`DataEnvironment`]. The core
//! supplies the mechanism; each item carries the front end's policy.
//!
//! ```
//! use liboffload::mapping::{Batch, IfAbsent, Item, Transfer};
//! use liboffload::{HostRange, Listener, Platform};
//!
//! let platform = Platform::with_cpu_devices(1);
//! let lease = platform.devices()[0].lease()?;
//! let queue = lease.borrow_queue()?;
//! let mut data = [1u8; 64];
//! let range = HostRange::new(data.as_mut_ptr().expose_provenance(), data.len()).unwrap();
//!
//! let mut item = Item::new(range);
//! (item.if_absent, item.upload, item.download) = (IfAbsent::Create, Transfer::OnChange, Transfer::OnChange);
//! let mut batch = Batch::new();
//! batch.push(item);
//! // SAFETY: `data` outlives the queue's work, and the fill stays inside its device copy.
//! unsafe {
//!     lease.data().enter(&mut batch, &queue, Listener::NONE)?;
//!     queue.fill(batch.translate(0, range.start()).unwrap(), 7, 2, Listener::NONE)?;
//!     lease.data().exit(&mut batch, &queue, Listener::NONE)?;
//! }
//! queue.synchronize(Listener::NONE)?;
//! assert_eq!(data[..3], [7, 7, 1]);
//! # Ok::<(), liboffload::Error>(())
//! ```
//!
//! # Guarantees
//!
//! - A counter moves at most once for a batch, however many of its items lie in the range.
//! - A batch of `n` items costs `O(n log m)` in a table of `m` ranges, and a reused batch allocates no host memory.
//! - A batch that is refused, or runs out of memory, leaves the counters as they were.
//! - No thread uses a range before its first upload has finished, or maps it again before its last download has.
//! - A copy never changes an attached pointer, on either side.
//! - A download to read-only host memory, such as a constant's, is skipped and raises no event.
//! - A range's memory is reused, and a pointer detached, only after the queued work that uses it. That includes work
//!   whose item only points into the range, or moves no counter.
//!
//! A batch is planned under the table's lock, executed with the lock released, and then published under the lock. Other
//! batches wait for a range that is being created or removed meanwhile. A batch whose ranges are all present can do
//! without the lock; see [`DataEnvironment::enter_briefly`].
//!
//! A *hold* is anything that keeps a range mapped: a count or an association. A *pin* keeps only its memory alive,
//! while a batch uses that with the lock released.

mod associate;
mod attach;
mod batch;
mod brief;
mod copier;
mod copy;
mod direct;
mod enter;
mod environment;
mod exit;
mod item;
mod lease_end;
mod lookup;
mod plan;
mod planner;
mod query;
mod repeats;
mod resolve;
mod self_wait;
mod side_by_side;
mod update;

pub use crate::table::{Counter, Lender, MAX_LEASES, Release};
pub use crate::types::Coverage;
pub use batch::Batch;
pub use copier::{Copier, SparseCopy};
pub use environment::DataEnvironment;
pub use item::{Attach, Attachment, IfAbsent, IfPartial, Item, Source, Transfer};
pub use lookup::Presence;
pub use query::Mapping;

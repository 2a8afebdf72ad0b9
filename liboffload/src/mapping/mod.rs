//! The table of host ranges that have a copy on a device.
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
//! # What holds
//!
//! - A counter moves at most once for a batch, however many of its items lie in the range.
//! - A batch of `n` items costs `O(n log m)` in a table of `m` ranges, and a reused batch allocates no host memory.
//! - A batch that is refused, or runs out of memory, leaves the counters as they were.
//! - No thread uses a range before its first copy has landed, or maps it anew before its last one has.
//! - A copy never changes an attached pointer, on either side.
//! - A download to read-only host memory, such as a constant's, is left out, and listeners hear of none.
//! - A range's memory is reused, and a pointer detached, only after the queued work that uses it. That includes work
//!   whose item only points into the range, or moves no counter.
//!
//! A batch is planned under the table's lock, carried out with the lock released, and then published. A range that
//! is arriving or leaving meanwhile makes other batches that need it wait. A batch whose ranges are all present can do
//! without the lock; see [`DataEnvironment::enter_briefly`].

mod associate;
mod attach;
mod batch;
mod enter;
mod entry;
mod exit;
mod footprint;
mod frozen;
mod in_flight;
mod item;
mod plan;
mod query;
mod read_only;
mod repeats;
mod residents;
mod sorted;
mod table;
mod update;

pub use associate::Lender;
pub use batch::{Batch, Presence};
pub(crate) use frozen::Frozen;
pub use item::{Attach, Attachment, Counter, IfAbsent, IfPartial, Item, Release, Source, Transfer};
pub use query::Mapping;

use crate::running::Running;
use crate::sync::{Condvar, Mutex, MutexGuard, Rank, ThreadToken, lock, wait};
use crate::{DeviceId, Error, HostRange, ListenerRef, Queue, Result};
use batch::Work;
use in_flight::{Checkpoint, InFlight};
use read_only::ReadOnlyMemory;
use residents::SharedLoan;
use std::sync::atomic::{AtomicU64, Ordering};
use table::Table;

/// How many leases a device can have at once. Each costs every mapped range a pair of counters.
pub const MAX_LEASES: usize = 4;

/// A device's mapped ranges, seen through one lease's counters.
#[derive(Clone, Copy)]
pub struct DataEnvironment<'lease> {
    device: &'lease Running,
    holder: Holder,
}

impl<'lease> DataEnvironment<'lease> {
    #[inline]
    pub(crate) fn new(device: &'lease Running, holder: Holder) -> Self {
        Self { device, holder }
    }

    #[inline]
    fn lock(&self) -> MutexGuard<'lease, Shared> {
        lock(&self.device.mappings.shared)
    }

    /// Runs `attempt` under the lock, and again each time that it meets a range which another thread is changing.
    #[inline(always)]
    fn when_settled<T>(
        &self,
        mut attempt: impl FnMut(&mut Shared) -> Result<T, Obstacle>,
    ) -> Result<(MutexGuard<'lease, Shared>, T)> {
        let mut shared = self.lock();
        loop {
            match attempt(&mut shared) {
                Ok(value) => return Ok((shared, value)),
                Err(Obstacle::Refused(error)) => return Err(*error),
                Err(Obstacle::Busy { owner, range }) if owner == ThreadToken::current() => {
                    return Err(Error::MappingInProgress { device: self.device.id, range });
                }
                Err(Obstacle::Busy { .. }) => {
                    shared.waiters += 1;
                    shared = wait(&self.device.mappings.has_settled, shared);
                    shared.waiters -= 1;
                }
            }
        }
    }

    /// The end of the work on `queue` so far, unless that is known to have finished. The lock must not be held.
    #[inline(always)]
    fn checkpoint(&self, queue: &Queue) -> Option<Checkpoint> {
        if queue.works_inline() {
            return None;
        }
        let ticket = self.device.mappings.tickets.fetch_add(1, Ordering::AcqRel);
        let done = queue.record();
        (!done.is_known_complete()).then(|| Checkpoint { queue: queue.identity(), ticket, done })
    }

    /// Ends a call whose work has been noted: unpins, unlocks, wakes those who wait for it, and releases memory.
    #[inline(always)]
    fn conclude(&self, mut shared: MutexGuard<'_, Shared>, work: &mut Work, queue: &Queue, listener: &ListenerRef<'_>) {
        work.unpin(&mut shared, queue);
        if shared.waiters > 0 {
            self.device.mappings.has_settled.notify_all();
        }
        drop(shared);
        work.await_prerequisites(queue);
        work.finish(queue, listener);
    }
}

/// Why a plan cannot be made now.
enum Obstacle {
    Busy { owner: ThreadToken, range: HostRange },
    Refused(Box<Error>),
}

impl From<Error> for Obstacle {
    #[cold]
    fn from(error: Error) -> Self {
        Self::Refused(Box::new(error))
    }
}

/// Which of a range's pairs of counters belongs to a lease.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Holder(u8);

pub(crate) struct Mappings {
    /// Tells it from every other table that the process has had.
    number: u64,
    shared: Mutex<Shared>,
    has_settled: Condvar,
    /// For [`Checkpoint`]s.
    tickets: crate::sync::AtomicU64,
}

struct Shared {
    number: u64,
    loans: Vec<SharedLoan>,
    table: Table,
    in_flight: InFlight,
    read_only: ReadOnlyMemory,
    /// A notification is a system call even when nobody waits.
    waiters: usize,
    is_taken: [bool; MAX_LEASES],
}

impl Mappings {
    pub(crate) fn new(device: DeviceId) -> Self {
        let (table, in_flight, read_only) = (Table::new(device), InFlight::default(), ReadOnlyMemory::new());
        static LAST_NUMBER: AtomicU64 = AtomicU64::new(0);
        let number = LAST_NUMBER.fetch_add(1, Ordering::Relaxed) + 1;
        let shared = Shared {
            number,
            loans: Vec::new(),
            table,
            in_flight,
            read_only,
            waiters: 0,
            is_taken: [false; MAX_LEASES],
        };
        Self {
            number,
            shared: Mutex::with_rank(Rank::MappingTable, shared),
            has_settled: Condvar::new(),
            tickets: 0.into(),
        }
    }

    pub(crate) fn add_holder(&self) -> Result<Holder> {
        let mut shared = lock(&self.shared);
        let full = Error::TooManyLeases { device: shared.table.device(), limit: MAX_LEASES };
        let index = shared.is_taken.iter().position(|&taken| !taken).ok_or(full)?;
        shared.is_taken[index] = true;
        Ok(Holder(index as u8))
    }
}

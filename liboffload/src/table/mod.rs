//! The data of a device's table of mapped ranges. It knows no queue; the operations on it are in [`crate::mapping`].

mod counters;
mod entry;
mod footprint;
mod fork;
mod in_flight;
mod present_cache;
mod ranges;
mod read_only;
mod sorted;
mod state;

pub(crate) use counters::LeaseIndex;
pub use counters::{Counter, MAX_LEASES, Release};
pub use entry::Lender;
pub(crate) use entry::{AttachedPointer, DeviceValue, Entry, POINTER_BYTES, PlanId, State, Storage};
pub(crate) use footprint::Effect;
pub(crate) use fork::TableForkGuard;
pub(crate) use in_flight::{Checkpoint, InFlight};
pub(crate) use present_cache::{CachedRange, PresentCache, SharedPresentCache};
pub(crate) use ranges::{ActiveCopy, EntryId, Found, Ranges, RemovedRange};
pub(crate) use sorted::Gap;
pub(crate) use state::{DeviceTable, Table};

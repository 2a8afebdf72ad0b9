//! Events on GPU queues.

use super::api::Vendor;
use super::context::Pooled;
use super::lane::Lane;
use super::table::Handle;
use crate::backend::worker::Worker;
use crate::backend::{Progress, Signal};
use crate::{Event, Result};
use std::any::Any;
use std::sync::{Arc, OnceLock};

/// The end of the work up to `position`. Without a fence, it is complete only once somebody has waited.
struct Mark {
    lane: Arc<Lane>,
    position: u64,
    fence: Option<Arc<Pooled>>,
}

pub(super) fn at(lane: &Arc<Lane>, position: u64, fence: Option<Arc<Pooled>>) -> Event {
    Event::pending(Arc::new(Mark { lane: Arc::clone(lane), position, fence }))
}

/// The driver's own event for `event`, if it has one that `vendor`'s streams can wait for.
pub(super) fn native(event: &Event, vendor: Vendor) -> Option<Handle> {
    let signal: &dyn Any = event.signal()?;
    match signal.downcast_ref::<Mark>() {
        Some(mark) => mark.fence.as_ref().filter(|_| mark.lane.vendor() == vendor).map(|fence| fence.handle),
        None => native(signal.downcast_ref::<Postponed>()?.mark.get()?, vendor),
    }
}

impl Signal for Mark {
    fn is_known_complete(&self) -> bool {
        self.lane.has_reached(self.position)
    }

    fn is_complete(&self) -> bool {
        self.is_known_complete() || self.fence.as_ref().is_some_and(|fence| self.lane.poll(self.position, fence))
    }

    fn wait(&self) {
        self.lane.wait(self.position, self.fence.as_deref());
        // Otherwise they are left to the lane's owner, who is about to wait too.
        if self.lane.progress == Progress::Concurrent {
            self.lane.do_chores();
        }
    }

    fn outcome(&self) -> Result<()> {
        self.lane.failure().map_or(Ok(()), Err)
    }
}

/// A mark that is made when a worker gets to it.
struct Postponed {
    is_made: Event,
    mark: Arc<OnceLock<Event>>,
}

pub(super) fn postponed(lane: &Arc<Lane>, worker: &Worker) -> Event {
    let mark = Arc::new(OnceLock::new());
    let (lane, slot) = (Arc::clone(lane), Arc::clone(&mark));
    worker.then(Box::new(move || _ = slot.set(lane.record())));
    Event::pending(Arc::new(Postponed { is_made: worker.record(), mark }))
}

impl Signal for Postponed {
    fn is_known_complete(&self) -> bool {
        self.mark.get().is_some_and(Event::is_known_complete)
    }

    fn is_complete(&self) -> bool {
        self.mark.get().is_some_and(Event::is_complete)
    }

    fn wait(&self) {
        self.is_made.wait();
        self.mark.get().inspect(|mark| mark.wait());
    }

    fn outcome(&self) -> Result<()> {
        self.mark.get().map_or(Ok(()), Event::outcome)
    }
}

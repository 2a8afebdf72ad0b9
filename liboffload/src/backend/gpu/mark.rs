//! Events on GPU queues.

use super::api::Vendor;
use super::context::Pooled;
use super::lane::Lane;
use crate::Event;
use crate::backend::worker::Worker;
use crate::backend::{Progress, Signal};
use crate::failure::{Epoch, Failure};
use std::any::Any;
use std::sync::{Arc, OnceLock};

/// The end of the work up to `position`. Without a fence, it is complete only once somebody has waited.
struct Mark {
    lane: Arc<Lane>,
    position: u64,
    fence: Option<Arc<Pooled>>,
    epoch: Epoch,
}

pub(super) fn at(lane: &Arc<Lane>, position: u64, fence: Option<Arc<Pooled>>) -> Event {
    Event::pending(Arc::new(Mark { lane: Arc::clone(lane), position, fence, epoch: lane.failures.epoch() }))
}

/// The driver's own event for `event`, if it has one that `vendor`'s streams can wait for.
pub(super) fn native(event: &Event, vendor: Vendor) -> Option<Arc<Pooled>> {
    let signal: &dyn Any = event.signal()?;
    match signal.downcast_ref::<Mark>() {
        Some(mark) => mark.fence.clone().filter(|_| mark.lane.vendor() == vendor),
        None => native(signal.downcast_ref::<Postponed>()?.mark.get()?, vendor),
    }
}

impl Signal for Mark {
    fn is_known_complete(&self) -> bool {
        self.lane.has_reached(self.position)
    }

    fn is_complete(&self) -> bool {
        match &self.fence {
            Some(fence) => return self.is_known_complete() || self.lane.poll(self.position, fence),
            // The driver refused the fence, as it does after a fault, and a thread that only polls must not spin for ever.
            None if self.lane.progress == Progress::Concurrent => self.lane.wait(self.position, None),
            None => {}
        }
        self.is_known_complete()
    }

    fn wait(&self) {
        self.lane.wait(self.position, self.fence.as_deref());
        // Otherwise they are left to the lane's owner, who is about to wait too.
        if self.lane.progress == Progress::Concurrent {
            self.lane.do_chores();
        }
    }

    fn failure(&self) -> Option<Arc<Failure>> {
        self.lane.failures.up_to(self.position, &self.epoch)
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

    fn failure(&self) -> Option<Arc<Failure>> {
        self.mark.get()?.failure()
    }
}

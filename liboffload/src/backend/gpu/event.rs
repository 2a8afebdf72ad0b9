//! Events on GPU queues.

use super::api::Vendor;
use super::context::Pooled;
use super::driver_stream::DriverStream;
use crate::Event;
use crate::backend::completions::IfBusy;
use crate::backend::worker::{Worker, WorkerEvent};
use crate::event::{Runner, Signal};
use crate::failure::{Epoch, Failure};
use crate::sync::{Mutex, lock_quietly};
use smallvec::SmallVec;
use std::any::Any;
use std::sync::{Arc, OnceLock};

/// The end of a stream's work up to `position`. Without a driver's event, it finishes only once somebody has waited.
pub(super) struct StreamEvent {
    stream: Arc<DriverStream>,
    position: u64,
    native: Option<Arc<Pooled>>,
    epoch: Epoch,
}

impl StreamEvent {
    /// The end of the work so far.
    pub(super) fn record(stream: &Arc<DriverStream>) -> Event {
        match stream.record() {
            Some((position, native)) => Event::pending(Self::at(stream, position, native)),
            None => Event::complete(stream.failures.latest()),
        }
    }

    /// The same if it has finished, which records none of the driver's events.
    pub(super) fn if_finished(stream: &Arc<DriverStream>) -> Option<Event> {
        Some(Event::pending(Self::at(stream, stream.position_if_idle()?, None)))
    }

    fn at(stream: &Arc<DriverStream>, position: u64, native: Option<Arc<Pooled>>) -> Arc<Self> {
        Arc::new(Self { stream: Arc::clone(stream), position, native, epoch: stream.failures.epoch() })
    }

    /// The one behind `event`, and the driver's event in it, if `vendor`'s streams can wait for that.
    pub(super) fn native(event: &Event, vendor: Vendor) -> Option<(&Self, &Pooled)> {
        let signal: &dyn Any = &**event.signal()?;
        match signal.downcast_ref::<Self>() {
            Some(own) if own.stream.context.vendor() == vendor => Some((own, own.native.as_deref()?)),
            Some(_) => None,
            None => Self::native(signal.downcast_ref::<DeferredEvent>()?.recorded.get()?, vendor),
        }
    }

    pub(super) fn has_undelivered_completions(&self) -> bool {
        !self.stream.completions.are_delivered(self.position)
    }
}

impl Signal for StreamEvent {
    fn has_finished(&self) -> bool {
        self.stream.poll(self.position, self.native.as_deref())
    }

    fn is_complete(&self) -> bool {
        self.has_finished() && self.stream.deliver(self.position, IfBusy::Return)
    }

    fn is_known_complete(&self) -> bool {
        self.stream.has_reached(self.position) && !self.has_undelivered_completions()
    }

    fn wait(&self) {
        self.stream.finish_up_to(self.position, self.native.as_deref());
    }

    fn failure(&self) -> Option<Arc<Failure>> {
        self.stream.failures.up_to(self.position, &self.epoch)
    }

    fn pending_on(&self) -> Option<(&Arc<Runner>, u64)> {
        self.stream.completions.pending_on(self.position)
    }

    fn prerequisites(&self) -> Vec<Arc<dyn Signal>> {
        self.stream.completions.prerequisites(self.position)
    }
}

/// A construct records two events, and the table keeps the last construct's until the next has begun.
const SPARE_EVENTS: usize = 4;

/// A blocking stream's earlier events, whose memory serves again once nobody else has them.
#[derive(Default)]
pub(super) struct SpareEvents(Mutex<SmallVec<[Arc<StreamEvent>; SPARE_EVENTS]>>);

impl SpareEvents {
    /// Like [`StreamEvent::record`].
    pub(super) fn record(&self, stream: &Arc<DriverStream>) -> Event {
        let Some((position, native)) = stream.record() else { return Event::complete(stream.failures.latest()) };
        let fresh = StreamEvent { stream: Arc::clone(stream), position, native, epoch: stream.failures.epoch() };
        let mut spares = lock_quietly(&self.0);
        for spare in &mut *spares {
            // A blocking stream's event has none of the driver's, so dropping one takes no lock.
            if let Some(unused) = Arc::get_mut(spare) {
                *unused = fresh;
                return Event::pending(Arc::clone(spare) as _);
            }
        }
        let event = Arc::new(fresh);
        if spares.len() < SPARE_EVENTS {
            spares.push(Arc::clone(&event));
        }
        Event::pending(event)
    }
}

/// An event that is recorded on the stream when its worker gets to it.
pub(super) struct DeferredEvent {
    stream: Arc<DriverStream>,
    /// The worker's step that records it.
    step: WorkerEvent,
    recorded: Arc<OnceLock<Event>>,
}

impl DeferredEvent {
    pub(super) fn record(stream: &Arc<DriverStream>, worker: &Worker) -> Arc<Self> {
        let recorded = Arc::new(OnceLock::new());
        let (own_stream, slot) = (Arc::clone(stream), Arc::clone(&recorded));
        let step = worker.then_record(Box::new(move || _ = slot.set(StreamEvent::record(&own_stream))));
        Arc::new(Self { stream: Arc::clone(stream), step, recorded })
    }

    /// Whether it is still at the end of the work.
    pub(super) fn is_last(&self) -> bool {
        self.step.is_last()
    }
}

impl Signal for DeferredEvent {
    fn has_finished(&self) -> bool {
        self.recorded.get().is_some_and(Event::has_finished)
    }

    fn is_complete(&self) -> bool {
        self.recorded.get().is_some_and(Event::is_complete)
    }

    fn is_known_complete(&self) -> bool {
        self.recorded.get().is_some_and(Event::is_known_complete)
    }

    fn wait(&self) {
        self.step.wait();
        if let Some(recorded) = self.recorded.get() {
            recorded.wait_unchecked();
        }
    }

    fn failure(&self) -> Option<Arc<Failure>> {
        self.recorded.get()?.failure()
    }

    fn pending_on(&self) -> Option<(&Arc<Runner>, u64)> {
        self.step.pending_on()
    }

    fn prerequisites(&self) -> Vec<Arc<dyn Signal>> {
        // Read in the order in which the worker hands work on, so that none is missed on its way.
        let mut prerequisites = self.step.prerequisites();
        let issued_so_far = StreamEvent::at(&self.stream, self.stream.end_position(), None);
        match self.recorded.get() {
            Some(recorded) => prerequisites.extend(recorded.signal().cloned()),
            None => prerequisites.push(issued_so_far),
        }
        prerequisites
    }
}

//! One directive or routine on one device.

use crate::declared::Declared;
use crate::device::{Device, Session};
use crate::downloads::Download;
use crate::error::{Error, Result};
use crate::graphs::Recording;
use crate::prof::{Construct, Context, Pair, Reason};
use crate::queues::{Async, Waits};
use crate::runtime::Runtime;
use crate::source::Site;
use frontend::plugin::{self, Language};
use frontend::shake::Shaker;
use liboffload::{Event, HostRange, Lease, ListenerRef, Queue};
use std::sync::Arc;

/// What is known about a call before it starts.
#[derive(Clone, Copy)]
pub(crate) struct Request {
    pub(crate) site: Site,
    pub(crate) device: &'static Device,
    pub(crate) construct: Construct,
    pub(crate) queue: Async,
    /// The address of the host function, in a compute construct.
    pub(crate) kernel: Option<usize>,
}

impl Request {
    #[inline]
    pub(crate) fn new(site: Site, device: &'static Device, construct: Construct, queue: Async) -> Self {
        Self { site, device, construct, queue, kernel: None }
    }

    /// Starts the device if need be, and runs `work`.
    #[inline(always)]
    pub(crate) fn run<T>(self, work: impl FnOnce(&Call<'_>) -> Result<T>) -> Result<T> {
        // A supervisor looks at memory as each operation is submitted.
        let number =
            self.queue.resolve()?.filter(|_| plugin::are_idle(Language::OpenAcc) || plugin::supervisor().is_none());
        let active = self.device.start(self.site, self.construct, Reason::Implicit)?;
        let session = active.get();
        let declared = &session.notice(self.site)?;
        let queue =
            number.zip(session.lease.as_ref()).map(|(number, lease)| session.queues.get(lease, number)).transpose()?;
        if let Some((_, queue)) = &queue
            && let Some(delay) = Runtime::get()?.shaker.as_ref().map(Shaker::next_delay)
        {
            queue.then(move || std::thread::sleep(delay));
        }
        let mut context = Context::new(self.site, self.device, self.construct);
        context.async_value = self.queue;
        context.queue_index = queue.as_ref().map(|&(index, _)| index);
        context.kernel = self.kernel;
        let recording = number.and_then(|number| session.graphs.recording(number));
        let queue = recording.as_ref().map(|recording| Arc::clone(&recording.queue)).or(queue.map(|(_, queue)| queue));
        work(&Call { context, session, declared, queue, recording })
    }
}

pub(crate) struct Call<'a> {
    pub(crate) context: Context,
    pub(crate) session: &'a Arc<Session>,
    pub(crate) declared: &'a Declared,
    /// `None` if the host waits for the call's work.
    queue: Option<Arc<Queue>>,
    /// What `queue` belongs to, if it keeps the work for a graph.
    pub(crate) recording: Option<Arc<Recording>>,
}

/// Where a call's work goes, on a device with memory of its own.
#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    pub(crate) lease: &'a Lease,
    pub(crate) queue: &'a Queue,
    pub(crate) listener: ListenerRef<'a>,
}

impl Call<'_> {
    #[inline]
    pub(crate) fn is_async(&self) -> bool {
        self.queue.is_some()
    }

    /// Whether its kernel will run once, later, on a CPU device, and so needs [`scalars`](crate::scalars).
    #[inline]
    pub(crate) fn is_queued_on_cpu(&self) -> bool {
        self.is_async() && self.session.code.is_none() && self.recording.is_none()
    }

    pub(crate) fn queue(&self) -> Option<&Queue> {
        self.queue.as_deref()
    }

    /// Notes host memory that the call's work will write after the call has returned.
    #[inline]
    pub(crate) fn add_downloads(&self, how: Download, ranges: impl Iterator<Item = HostRange>) {
        match (&self.recording, &self.queue) {
            (Some(recording), _) => recording.add_downloads(ranges),
            (None, Some(queue)) => self.session.downloads.add(queue, how, ranges),
            (None, None) => {}
        }
    }

    /// Runs `work`, and waits for what it submits unless the call is async. Gives `None` on the host.
    #[inline(always)]
    pub(crate) fn submit<T>(&self, work: impl FnOnce(Target<'_>) -> Result<T>) -> Result<Option<T>> {
        let Some(lease) = &self.session.lease else { return Ok(None) };
        self.context.with_listener(|listener| {
            let borrowed = lease.borrow_queue()?;
            let outcome = work(Target { lease, queue: self.queue.as_deref().unwrap_or(&borrowed), listener });
            borrowed.synchronize(listener)?;
            outcome.map(Some).map_err(|error| match error {
                Error::Core(error) if matches!(*error, liboffload::Error::OutOfMemory { .. }) => {
                    Error::OutOfMemory(error, lease.data().largest_in_words())
                }
                other => other,
            })
        })
    }

    /// Holds back the call's queue, or the host if it has none, until the queues in `waits` have done their work.
    #[inline]
    pub(crate) fn wait(&self, waits: Waits<'_>) -> Result<()> {
        if matches!(waits, Waits::These([])) {
            return Ok(());
        }
        self.session.graphs.refuse_waits(waits, self.context.async_value);
        let events = self.session.queues.record(waits)?;
        self.context.around(Pair::Wait, Reason::Explicit, || match &self.queue {
            Some(queue) => events.iter().try_for_each(|event| queue.try_wait_for(event)),
            None => events.iter().try_for_each(Event::try_wait),
        })?;
        Ok(events.iter().try_for_each(Event::outcome)?)
    }
}

//! One directive or routine on one device.

use crate::async_value::{Async, Waits};
use crate::device::Device;
use crate::diagnostics::{Error, Result};
use crate::prof::{Construct, Context, EventPair, Reason};
use crate::session::{Download, Recording, Session};
use crate::settings::Settings;
use frontend::plugin::{self, Language};
use frontend::shake::Shaker;
use gcc_abi::declared::Placement;
use gcc_abi::source::Site;
use liboffload::{Event, HostRange, Lease, ListenerRef, Queue};
use std::sync::Arc;

/// What is known about a call before it starts.
#[derive(Clone, Copy)]
pub(crate) struct CallRequest {
    pub(crate) site: Site,
    pub(crate) device: &'static Device,
    pub(crate) construct: Construct,
    pub(crate) queue: Async,
    /// The address of the host function, in a compute construct.
    pub(crate) kernel: Option<usize>,
}

impl CallRequest {
    #[inline]
    pub(crate) fn new(site: Site, device: &'static Device, construct: Construct, queue: Async) -> Self {
        Self { site, device, construct, queue, kernel: None }
    }

    /// Starts the device if need be, and runs `work`.
    #[inline]
    pub(crate) fn run<T>(self, work: impl FnOnce(&Call<'_>) -> Result<T>) -> Result<T> {
        let asked = self.queue.resolve()?;
        // A supervisor looks at memory as each operation is submitted, so nothing is async while there is one.
        let number = asked.filter(|_| plugin::are_idle(Language::OpenAcc) || plugin::supervisor().is_none());
        let guard = self.device.start(self.site, self.construct, Reason::Implicit)?;
        let session = guard.get();
        let mut context = self.device.context(self.site, self.construct);
        context.async_value = self.queue;
        context.kernel = self.kernel;
        let declared = &session.add_new_libraries(&context)?;
        let mut call = Call { context, device: self.device, session, declared, queue: None, recording: None };
        // A call that keeps declared variables equal to the host's is not async either.
        let mirrored_on = session.lease.as_ref().filter(|_| declared.has_mirrors());
        match (mirrored_on, number, &session.lease) {
            (Some(lease), ..) => declared.upload_mirrors(lease)?,
            (None, Some(number), Some(lease)) => call.use_queue(lease, number)?,
            _ => {}
        }
        self.device.tell_queue(asked);
        let result = work(&call)?;
        if let Some(lease) = mirrored_on {
            declared.download_mirrors(lease)?;
        }
        Ok(result)
    }
}

/// A directive or routine that is running.
pub(crate) struct Call<'a> {
    pub(crate) context: Context,
    pub(crate) device: &'static Device,
    pub(crate) session: &'a Arc<Session>,
    pub(crate) declared: &'a Placement,
    /// `None` if the host waits for the call's work.
    queue: Option<Arc<Queue>>,
    /// Set if `queue` records a graph, and runs nothing.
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
    fn use_queue(&mut self, lease: &Lease, number: Async) -> Result<()> {
        let (index, queue) = self.session.queues.get(lease, number)?;
        if let Some(delay) = Settings::get()?.shaker.as_ref().map(Shaker::next_delay) {
            queue.then(move || std::thread::sleep(delay));
        }
        self.context.queue_index = Some(index);
        self.recording = self.session.graphs.recording(number);
        if self.recording.is_some() {
            self.context.queued_mode = plugin::host::Mode::Recorded;
        }
        self.queue = Some(self.recording.as_ref().map_or(queue, |recording| Arc::clone(&recording.queue)));
        Ok(())
    }

    #[inline]
    pub(crate) fn is_async(&self) -> bool {
        self.queue.is_some()
    }

    /// Whether its kernel will run once, later, on a CPU device, and so must capture its scalars now.
    #[inline]
    pub(crate) fn is_queued_on_cpu(&self) -> bool {
        self.is_async() && self.session.runs_in_process() && self.recording.is_none()
    }

    pub(crate) fn queue(&self) -> Option<&Queue> {
        self.queue.as_deref()
    }

    /// Notes host memory that the call's work will write after the call has returned.
    #[inline]
    pub(crate) fn add_downloads(&self, kind: Download, ranges: impl Iterator<Item = HostRange>) {
        match (&self.recording, &self.queue) {
            (Some(recording), _) => recording.add_downloads(ranges),
            (None, Some(queue)) => self.session.downloads.add(queue, kind, ranges),
            (None, None) => {}
        }
    }

    /// Runs `work`, and waits for what it submits unless the call is async. Returns `None` on the host.
    #[inline]
    pub(crate) fn submit<T>(&self, work: impl FnOnce(Target<'_>) -> Result<T>) -> Result<Option<T>> {
        let Some(lease) = &self.session.lease else { return Ok(None) };
        self.context.with_listener(|listener| {
            let borrowed = lease.borrow_queue()?;
            let outcome = work(Target { lease, queue: self.queue.as_deref().unwrap_or(&borrowed), listener });
            if !self.is_async() {
                borrowed.synchronize(listener)?;
            }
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
        self.session.graphs.warn_of_waits(waits, self.context.async_value);
        self.device.tell_wait(waits, self.context.async_value);
        let events = self.session.queues.record(waits)?;
        self.context.around(EventPair::Wait, Reason::Explicit, || match &self.queue {
            Some(queue) => events.iter().try_for_each(|event| queue.try_wait_for(event)),
            None => events.iter().try_for_each(Event::try_wait),
        })?;
        Ok(events.iter().try_for_each(Event::outcome)?)
    }
}

//! A GPU's two streams: one whose owner is about to wait, and one that runs beside the host.

use super::driver_stream::{Copies, DriverStream, Release};
use super::event::{DeferredEvent, SpareEvents, StreamEvent};
use super::issue::{host_address, is_large_download};
use crate::backend::worker::Worker;
use crate::backend::{Command, CommandList, Gather, ReleaseList, Stream, Task};
use crate::event::is_in_callback;
use crate::listener::Completion;
use crate::sync::{Mutex, lock};
use crate::{Event, Result};
use std::sync::{Arc, OnceLock};

/// Whatever the driver's stream cannot wait for, the submitting thread does.
pub(super) struct Blocking {
    stream: Arc<DriverStream>,
    events: SpareEvents,
}

impl Blocking {
    pub(super) fn new(stream: Arc<DriverStream>) -> Self {
        Self { stream, events: SpareEvents::default() }
    }
}

impl Stream for Blocking {
    unsafe fn submit(&self, command: &Command<'_>, completion: Option<Completion>) -> Result<()> {
        if is_large_download(command) {
            self.stream.wait_for_kernels();
        }
        // SAFETY: the caller vouches for the command.
        unsafe { self.stream.submit(command, completion) }
    }

    unsafe fn submit_list(&self, list: &Arc<CommandList>) -> Result<()> {
        // SAFETY: the caller vouches for the commands.
        unsafe { self.stream.submit_list(list) }
    }

    fn is_idle(&self) -> bool {
        self.stream.is_idle()
    }

    fn then(&self, step: Task) {
        run_on_submitter(&self.stream, step);
    }

    fn defer_release(&self, release: Task) {
        self.stream.defer_release(Release::Task(release));
    }

    fn defer_listed(&self, list: Arc<dyn ReleaseList>, count: usize) {
        self.stream.defer_release(Release::Listed(list, count));
    }

    fn gather(&self) -> Option<&dyn Gather> {
        (self.stream.copies == Copies::Gathered).then_some(&*self.stream)
    }

    fn time_end(&self, completion: Completion) {
        self.stream.time_end(completion);
    }

    fn record(&self) -> Event {
        self.events.record(&self.stream)
    }

    // Even for one of the driver's events, since the host reads later uploads' sources itself.
    fn blocks_submitter(&self, _: &Event) -> bool {
        true
    }

    fn wait_for(&self, event: Event) {
        self.stream.wait_on_host(&event);
    }

    fn synchronize(&self) -> Result<()> {
        self.stream.failures.report_after(|| finish_checked(&self.stream))
    }

    fn native(&self) -> Option<usize> {
        Some(self.stream.expose().0)
    }
}

impl Drop for Blocking {
    fn drop(&mut self) {
        self.stream.finish();
    }
}

/// Like [`DriverStream::finish`], but fails in a callback that the work depends on.
fn finish_checked(stream: &Arc<DriverStream>) -> Result<()> {
    if is_in_callback() {
        return StreamEvent::record(stream).try_wait();
    }
    stream.finish();
    Ok(())
}

/// Waits for the stream, and runs `step`. If a completion of that stream submitted it, the step still comes after the
/// device's work, but before the completions that are left.
fn run_on_submitter(stream: &Arc<DriverStream>, step: Task) {
    if finish_checked(stream).is_err() {
        stream.wait_for_device();
    }
    step();
}

/// Work goes straight to the driver, until some would make the host wait: a host function, a wait for an event that the
/// driver does not know, or a download. That goes to a worker thread, and so does all that follows until it has caught up.
///
/// If the program's own work is ordered with the stream, nothing may be kept from the driver, and the submitting thread
/// waits.
pub(super) struct Concurrent {
    stream: Arc<DriverStream>,
    worker: OnceLock<Option<Worker>>,
    /// A thread that polls the queue gets this one again. With a new step each time, the worker might never catch up.
    last_event: Mutex<Option<Arc<DeferredEvent>>>,
}

impl Concurrent {
    pub(super) fn new(stream: Arc<DriverStream>) -> Self {
        Self { stream, worker: OnceLock::new(), last_event: Mutex::default() }
    }

    /// The worker, if later work has to go behind what it has.
    fn busy_worker(&self) -> Option<&Worker> {
        self.worker.get()?.as_ref().filter(|worker| !worker.is_idle())
    }

    /// The worker for work that would block, started if need be. `None` if the submitter has to do such work itself.
    fn worker_for_blocking(&self) -> Option<&Worker> {
        if self.stream.is_ordered_with_program() {
            return self.busy_worker();
        }
        self.worker.get_or_init(|| Worker::spawn(self.stream.context.id).ok()).as_ref()
    }

    /// Makes a worker's step of `work`.
    fn step(&self, work: impl FnOnce(&DriverStream) -> Result<()> + Send + 'static) -> Task {
        let stream = Arc::clone(&self.stream);
        Box::new(move || {
            work(&stream).unwrap_or_else(|error| stream.fail(error));
            stream.deliver_ready();
        })
    }

    /// Keeps completions from piling up where nobody waits. A callback leaves them, since one may wait for its queue.
    #[inline]
    fn deliver_after_submitting(&self) {
        if self.stream.has_ready_completions() && !is_in_callback() {
            self.stream.deliver_ready();
        }
    }

    fn can_wait_on_device(&self, event: &Event) -> bool {
        self.busy_worker().is_none() && StreamEvent::native(event, self.stream.context.vendor()).is_some()
    }

    fn finish(&self) {
        if let Some(worker) = self.busy_worker() {
            worker.wait();
        }
        self.stream.finish();
    }
}

impl Stream for Concurrent {
    unsafe fn submit(&self, command: &Command<'_>, completion: Option<Completion>) -> Result<()> {
        let is_download = matches!(*command, Command::Copy { to, .. } if host_address(to).is_some());
        let Some(worker) = (if is_download { self.worker_for_blocking() } else { self.busy_worker() }) else {
            // SAFETY: the caller vouches for the command.
            unsafe { self.stream.submit(command, completion) }?;
            self.deliver_after_submitting();
            return Ok(());
        };
        let command = command.to_owned();
        worker.then(self.step(move |stream| {
            if is_download {
                stream.wait_for_kernels();
            }
            // SAFETY: the caller vouches for the command until it has run.
            unsafe { stream.submit(&command, completion) }?;
            if is_download {
                stream.wait_for_device();
            }
            Ok(())
        }));
        Ok(())
    }

    unsafe fn submit_list(&self, list: &Arc<CommandList>) -> Result<()> {
        if let [single] = &*list.commands {
            // SAFETY: the caller vouches for the command.
            return unsafe { self.submit(single, None) };
        }
        if let Some(worker) = self.busy_worker() {
            let list = Arc::clone(list);
            // SAFETY: the caller vouches for the commands until they have run.
            worker.then(self.step(move |stream| unsafe { stream.submit_list(&list) }));
        } else {
            // SAFETY: the caller vouches for the commands.
            unsafe { self.stream.submit_list(list) }?;
            self.deliver_after_submitting();
        }
        Ok(())
    }

    fn is_idle(&self) -> bool {
        self.busy_worker().is_none() && self.stream.is_idle()
    }

    fn then(&self, step: Task) {
        let Some(worker) = self.worker_for_blocking() else { return run_on_submitter(&self.stream, step) };
        let stream = Arc::clone(&self.stream);
        worker.then(Box::new(move || {
            stream.finish();
            step();
        }));
    }

    fn defer_release(&self, release: Task) {
        let release = Release::Task(release);
        let Some(worker) = self.busy_worker() else { return self.stream.defer_release(release) };
        let stream = Arc::clone(&self.stream);
        worker.then(Box::new(move || stream.defer_release(release)));
    }

    fn time_end(&self, completion: Completion) {
        let Some(worker) = self.busy_worker() else {
            self.stream.time_end(completion);
            return self.deliver_after_submitting();
        };
        worker.then(self.step(move |stream| {
            stream.time_end(completion);
            Ok(())
        }));
    }

    fn record(&self) -> Event {
        let Some(worker) = self.busy_worker() else { return StreamEvent::record(&self.stream) };
        let last = lock(&self.last_event).take();
        let event = last.filter(|last| last.is_last()).unwrap_or_else(|| DeferredEvent::record(&self.stream, worker));
        let _replaced = lock(&self.last_event).replace(Arc::clone(&event));
        Event::pending(event)
    }

    // The program may have added work at any time, so each record is a new event of the driver's, and not ready at once.
    fn record_unless_busy(&self) -> Option<Event> {
        if self.stream.is_exposed() && self.busy_worker().is_none() {
            return StreamEvent::if_finished(&self.stream);
        }
        Some(self.record())
    }

    fn blocks_submitter(&self, event: &Event) -> bool {
        !self.can_wait_on_device(event) && self.worker_for_blocking().is_none()
    }

    fn wait_for(&self, event: Event) {
        let worker = if self.can_wait_on_device(&event) { None } else { self.worker_for_blocking() };
        let Some(worker) = worker else {
            wait_for(&self.stream, &event);
            return self.deliver_after_submitting();
        };
        let awaited = event.signal().map(Arc::downgrade);
        let step = self.step(move |stream| {
            wait_for(stream, &event);
            Ok(())
        });
        worker.then_awaiting(awaited, step);
    }

    fn synchronize(&self) -> Result<()> {
        self.stream.failures.report_after(|| {
            if is_in_callback() {
                return self.record().try_wait();
            }
            self.finish();
            Ok(())
        })
    }

    fn native(&self) -> Option<usize> {
        if let Some(worker) = self.busy_worker() {
            if is_in_callback() { self.record().try_wait().ok()? } else { worker.wait() }
        }
        Some(self.stream.expose().0)
    }
}

impl Drop for Concurrent {
    fn drop(&mut self) {
        self.finish();
    }
}

/// Has the driver wait for `event` if it can, and this thread if not.
fn wait_for(stream: &DriverStream, event: &Event) {
    match StreamEvent::native(event, stream.context.vendor()) {
        Some((recorded, native)) => {
            let undelivered = recorded.has_undelivered_completions().then(|| event.clone());
            stream.wait_on_device(event, native, undelivered);
        }
        None => stream.wait_on_host(event),
    }
}

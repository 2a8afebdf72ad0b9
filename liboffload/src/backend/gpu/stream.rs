//! A GPU's two streams: one whose owner is about to wait, and one that runs beside the host.

use super::issue::host_address;
use super::lane::Lane;
use super::mark;
use crate::backend::worker::Worker;
use crate::backend::{Command, Run, Stream};
use crate::listener::Completion;
use crate::{Event, Result};
use std::sync::{Arc, OnceLock};

/// Whatever the driver's stream cannot wait for, the submitting thread does.
pub(super) struct Blocking(pub(super) Arc<Lane>);

impl Stream for Blocking {
    unsafe fn submit(&self, command: &Command<'_>, completion: Option<Completion>) -> Result<()> {
        // SAFETY: the caller vouches for the command.
        unsafe { self.0.submit(command, completion) }
    }

    unsafe fn submit_run(&self, run: &Arc<Run>) -> Result<()> {
        // SAFETY: the caller vouches for the commands.
        unsafe { issue_run(&self.0, run) }
    }

    fn is_idle(&self) -> bool {
        self.0.is_idle()
    }

    fn then(&self, step: Box<dyn FnOnce() + Send>) {
        self.0.finish();
        step();
    }

    fn after(&self, tidy: Box<dyn FnOnce() + Send>) {
        self.0.after(tidy);
    }

    fn record(&self) -> Event {
        self.0.record()
    }

    // Even for one of the driver's events, since later uploads are read as they are submitted.
    fn wait_for(&self, event: Event) {
        self.0.block_for(&event);
    }

    fn synchronize(&self) -> Result<()> {
        self.0.failures.report_after(|| self.0.finish())
    }

    fn native(&self) -> Option<usize> {
        Some(self.0.expose().0)
    }
}

impl Drop for Blocking {
    fn drop(&mut self) {
        self.0.finish();
    }
}

/// Work goes straight to the driver, until some would make the host wait: a step on the host, a wait for an event that
/// the driver does not know, or a download. That goes to a thread, and so does all that follows until it has caught up.
///
/// Once the program has the stream's handle, nothing may be kept from the driver, and the submitting thread waits.
pub(super) struct Concurrent {
    lane: Arc<Lane>,
    worker: OnceLock<Option<Worker>>,
}

impl Concurrent {
    pub(super) fn new(lane: Arc<Lane>) -> Self {
        Self { lane, worker: OnceLock::new() }
    }

    fn busy_worker(&self) -> Option<&Worker> {
        self.worker.get()?.as_ref().filter(|worker| !worker.is_idle() && !worker.is_current())
    }

    /// Without a thread the order is the same, and only the overlap is lost.
    fn in_turn(&self, work: impl FnOnce(&Lane) + Send + 'static) {
        let spawn = || Worker::spawn(self.lane.context.id).ok();
        let lane = Arc::clone(&self.lane);
        match (!lane.is_exposed()).then(|| self.worker.get_or_init(spawn)) {
            Some(Some(worker)) => worker.then(Box::new(move || work(&lane))),
            _ => work(&lane),
        }
    }

    fn catch_up(&self) {
        self.busy_worker().inspect(|worker| worker.record().wait());
    }

    fn finish(&self) {
        self.catch_up();
        self.lane.finish();
    }
}

impl Stream for Concurrent {
    unsafe fn submit(&self, command: &Command<'_>, completion: Option<Completion>) -> Result<()> {
        let is_download = matches!(*command, Command::Copy { to, .. } if host_address(to).is_some());
        if self.lane.is_exposed() || !is_download && self.busy_worker().is_none() {
            // SAFETY: the caller vouches for the command.
            return unsafe { self.lane.submit(command, completion) };
        }
        let command = command.detached();
        self.in_turn(move |lane| {
            // SAFETY: the caller vouches for the command until it has run.
            unsafe { lane.submit(&command, completion) }.unwrap_or_else(|error| lane.fail(error));
            if is_download {
                lane.settle();
            }
        });
        Ok(())
    }

    unsafe fn submit_run(&self, run: &Arc<Run>) -> Result<()> {
        // SAFETY: the caller vouches for the commands until they have run.
        unsafe {
            match &*run.commands {
                [single] => return self.submit(single, None),
                _ if self.lane.is_exposed() || self.busy_worker().is_none() => return issue_run(&self.lane, run),
                _ => {}
            }
            let run = Arc::clone(run);
            self.in_turn(move |lane| issue_run(lane, &run).unwrap_or_else(|error| lane.fail(error)));
        }
        Ok(())
    }

    fn is_idle(&self) -> bool {
        self.busy_worker().is_none() && self.lane.is_idle()
    }

    fn then(&self, step: Box<dyn FnOnce() + Send>) {
        self.in_turn(|lane| {
            lane.finish();
            step();
        });
    }

    fn after(&self, tidy: Box<dyn FnOnce() + Send>) {
        match self.busy_worker() {
            Some(_) => self.in_turn(|lane| lane.after(tidy)),
            None => self.lane.after(tidy),
        }
    }

    fn record(&self) -> Event {
        self.busy_worker().map_or_else(|| self.lane.record(), |worker| mark::postponed(&self.lane, worker))
    }

    fn wait_for(&self, event: Event) {
        let is_direct = self.busy_worker().is_none() && mark::native(&event, self.lane.vendor()).is_some();
        let wait = move |lane: &Lane| match mark::native(&event, lane.vendor()) {
            Some(native) => lane.hold_for(event, &native),
            None => lane.block_for(&event),
        };
        if is_direct { wait(&self.lane) } else { self.in_turn(wait) }
    }

    fn synchronize(&self) -> Result<()> {
        self.lane.failures.report_after(|| self.finish())
    }

    fn native(&self) -> Option<usize> {
        self.catch_up();
        Some(self.lane.expose().0)
    }
}

impl Drop for Concurrent {
    fn drop(&mut self) {
        self.finish();
    }
}

unsafe fn issue_run(lane: &Lane, run: &Run) -> Result<()> {
    // SAFETY: the caller vouches for the commands.
    unsafe {
        lane.submit_graph(run).unwrap_or_else(|| run.commands.iter().try_for_each(|command| lane.submit(command, None)))
    }
}

//! Queues and events.

use crate::call::Call;
use crate::devices::Device;
use crate::error::{Code, Result};
use crate::handle::Handle;
use crate::registry::{self, Object};
use crate::resources::Queue;
use frontend::plugin::host::{ConstructKind, Mode};
use liboffload::ListenerRef;
use std::sync::Arc;

impl Object for Queue {
    const NOUN: &str = "queue";
    const STALE: Code = Code::InvalidQueue;
    const IS_REMEMBERED: bool = true;
}

pub(crate) struct Event {
    pub(crate) queue: Handle,
    device: &'static Device,
    pub(crate) core: liboffload::Event,
}

impl Object for Event {
    const NOUN: &str = "event";
    const STALE: Code = Code::InvalidEvent;
}

pub(crate) type HostFunction = unsafe extern "C" fn(data: usize);

impl Queue {
    pub(crate) fn create(device: &'static Device) -> Result<Handle> {
        Self { device, core: registry::lease(device)?.create_queue()? }.register()
    }

    /// Does not wait for the queue's work, which may itself be waiting for the caller.
    pub(crate) fn destroy(handle: Handle) -> Result {
        // Each call adds one queue to the list and polls two, which keeps the list short at a constant cost.
        const POLLED: usize = 2;
        let mut queues = vec![Self::remove(handle)?];
        registry::with(|registry| queues.extend(std::iter::from_fn(|| registry.destroyed.pop_front()).take(POLLED)))?;
        for queue in queues {
            let end = queue.core.record();
            if !end.is_complete() {
                registry::with(|registry| registry.destroyed.push_back(Arc::clone(&queue)))?;
            } else if end.has_unreported_failure() {
                registry::with(|registry| registry.failed.push(end.clone()))?;
            }
        }
        Ok(())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.core.record_unless_busy().is_some_and(|end| end.is_complete())
    }

    pub(crate) fn synchronize(&self, call: Call<'_>) -> Result {
        after_wait(call.during(self.device, |listener| self.core.synchronize(listener)))
    }

    pub(crate) fn create_event(handle: Handle) -> Result<Handle> {
        let queue = Self::get(handle)?;
        Code::InvalidQueue.unless(!queue.core.is_recording(), "a recorder has no events; take one after a replay")?;
        Event { queue: handle, device: queue.device, core: queue.core.record() }.register()
    }

    pub(crate) fn wait_for(&self, events: &[Handle]) -> Result {
        let events = events.iter().map(|&event| Event::get(event)).collect::<Result<Vec<_>>>()?;
        Ok(events.iter().try_for_each(|event| self.core.try_wait_for(&event.core))?)
    }

    /// # Safety
    /// The function must be sound to call with `data`, on any thread.
    pub(crate) unsafe fn call(&self, function: Option<HostFunction>, data: usize) -> Result {
        let function = function.ok_or_else(|| Code::NullPointer.because("the host function is null"))?;
        Code::InvalidQueue.unless(!self.core.is_recording(), "a graph cannot hold a host function")?;
        // SAFETY: the caller vouches for it.
        self.core.then(move || unsafe { function(data) });
        Ok(())
    }
}

impl Event {
    pub(crate) fn wait(&self, call: Call<'_>) -> Result {
        call.as_construct(ConstructKind::Wait).during(self.device, |_| self.core.try_wait())?;
        after_wait(self.core.outcome())
    }
}

/// Submits `work` to `queue`, which must be one of `device`. If that is null, or there is a supervisor, it waits for the work.
pub(crate) fn submit(
    queue: Handle,
    device: &'static Device,
    call: Call<'_>,
    work: impl FnOnce(&liboffload::Queue, ListenerRef<'_>) -> liboffload::Result<()>,
) -> Result {
    if let Some(queue) = queue.non_null().map(Queue::get).transpose()? {
        device.expect_same(queue.device, "queue")?;
        let mode = if queue.core.is_recording() { Mode::Recorded } else { Mode::Async };
        if device.supervisor.is_none() || mode == Mode::Recorded {
            return Ok(call.with_mode(mode).during(device, |listener| work(&queue.core, listener))?);
        }
        // Only host functions can be ahead. If this is one of them, the wait is refused, and all before it has been done.
        _ = queue.core.record().try_wait();
    }
    let lease = registry::lease(device)?;
    let queue = lease.borrow_queue()?;
    after_wait(call.during(device, |listener| work(&queue, listener).and(queue.synchronize(ListenerRef::NONE))))
}

/// A kernel that calls `exit` finishes a moment before the process does.
fn after_wait(outcome: liboffload::Result<()>) -> Result {
    outcome?;
    llvm_rpc::wait_if_ending();
    Ok(())
}

//! A device's async queues, each started when it is first named.

use crate::async_value::{Async, Waits};
use crate::diagnostics::{Error, Result};
use frontend::sync::RankedMutex;
use liboffload::{Event, Lease, Queue};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// Each queue has a thread, so further numbers share these in turn, as OpenACC allows.
const MAX_QUEUES: usize = 64;

#[derive(Default)]
pub(crate) struct Queues(RankedMutex<State>);

#[derive(Default)]
struct State {
    queues: Vec<Arc<Queue>>,
    indices: FxHashMap<Async, usize>,
}

impl Queues {
    /// The queue for a resolved number, and its index among the device's queues.
    pub(crate) fn get(&self, lease: &Lease, number: Async) -> Result<(usize, Arc<Queue>)> {
        // Made with the lock released, since starting a thread may wait for the dynamic loader.
        let mut fresh = None;
        loop {
            {
                let State { queues, indices, .. } = &mut *self.0.lock();
                let index = indices.get(&number).copied().unwrap_or(indices.len() % MAX_QUEUES);
                if index == queues.len() {
                    queues.extend(fresh.take());
                }
                if let Some(queue) = queues.get(index) {
                    indices.insert(number, index);
                    return Ok((index, Arc::clone(queue)));
                }
            }
            fresh = Some(Arc::new(lease.create_queue()?));
        }
    }

    /// Puts `queue` in the place of a resolved number's, and waits for that one.
    pub(crate) fn replace(&self, lease: &Lease, number: Async, queue: Queue) -> Result<()> {
        let (index, previous) = self.get(lease, number)?;
        self.0.lock().queues[index] = Arc::new(queue);
        finish(&previous)
    }

    /// An event for each of those queues that has unfinished work. Fails if the work of a finished one has failed.
    pub(crate) fn record(&self, waits: Waits<'_>) -> Result<Vec<Event>> {
        unfinished(self.map(waits, Queue::record)?)
    }

    /// Whether [`Self::record`] would give no event.
    pub(crate) fn are_idle(&self, waits: Waits<'_>) -> Result<bool> {
        let events = self.map(waits, Queue::record_unless_busy)?;
        let is_any_busy = events.iter().any(Option::is_none);
        Ok(unfinished(events.into_iter().flatten().collect())?.is_empty() && !is_any_busy)
    }

    fn map<T>(&self, waits: Waits<'_>, ask: impl Fn(&Queue) -> T) -> Result<Vec<T>> {
        let State { queues, indices, .. } = &*self.0.lock();
        let Waits::These(numbers) = waits else { return Ok(queues.iter().map(|queue| ask(queue)).collect()) };
        let mut answers = Vec::new();
        for number in numbers {
            answers.extend(number.resolve()?.and_then(|number| indices.get(&number)).map(|&at| ask(&queues[at])));
        }
        Ok(answers)
    }

    /// Waits for them all, as far as the caller can.
    pub(crate) fn finish(&self) -> Failures {
        let queues = self.0.lock().queues.clone();
        Failures(queues.iter().filter_map(|queue| finish(queue).err()).collect())
    }
}

/// What went wrong in a wait for all queues.
#[must_use]
pub(crate) struct Failures(Vec<Error>);

impl Failures {
    /// Whether the caller is a kernel or callback, with work behind it that it cannot wait for.
    pub(crate) fn left_work_queued(&self) -> bool {
        self.0.iter().any(Error::is_wait_for_itself)
    }

    /// A failure of the work comes before a failure to wait for it.
    pub(crate) fn first(self) -> Result<()> {
        self.0.into_iter().min_by_key(Error::is_wait_for_itself).map_or(Ok(()), Err)
    }
}

fn finish(queue: &Queue) -> Result<()> {
    queue.synchronize(liboffload::Listener::NONE).map_err(|error| Error::QueuedWork(Box::new(error)))
}

fn unfinished(mut events: Vec<Event>) -> Result<Vec<Event>> {
    for finished in events.extract_if(.., |event| event.is_complete()) {
        finished.outcome()?;
    }
    Ok(events)
}

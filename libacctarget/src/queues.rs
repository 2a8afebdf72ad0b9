//! A device's async queues, each started when it is first named.

use crate::error::{Error, Result};
use frontend::sync::RankedMutex;
use liboffload::{Event, Lease, Queue};
use rustc_hash::FxHashMap;
use std::cell::Cell;
use std::ffi::c_int;
use std::sync::Arc;

/// Each queue has a thread, so further numbers share these in turn, as OpenACC allows.
const MAX_QUEUES: usize = 64;

thread_local!(static DEFAULT: Cell<Async> = const { Cell::new(Async::FIRST_DEFAULT) });

/// The argument of an `async` or `wait` clause.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub(crate) struct Async(pub(crate) c_int);

impl Async {
    pub(crate) const NO_VALUE: Self = Self(-1);
    pub(crate) const SYNC: Self = Self(-2);
    /// `acc_async_default`.
    const INITIAL: Self = Self(-3);
    /// An ordinary queue, whose number no program is likely to choose.
    const FIRST_DEFAULT: Self = Self(c_int::MAX);

    /// The queue that this thread means by it; `None` for no queue.
    #[inline]
    pub(crate) fn resolve(self) -> Result<Option<Self>> {
        match self {
            Self::SYNC => Ok(None),
            Self::NO_VALUE => Ok(Some(DEFAULT.get()).filter(|&default| default != Self::SYNC)),
            Self::INITIAL => Ok(Some(Self::FIRST_DEFAULT)),
            Self(0..) => Ok(Some(self)),
            Self(number) => Err(Error::BadQueue(number)),
        }
    }

    pub(crate) fn thread_default() -> Self {
        DEFAULT.get()
    }

    pub(crate) fn make_thread_default(self) -> Result<()> {
        self.resolve().map(|queue| DEFAULT.set(queue.unwrap_or(Self::SYNC)))
    }
}

/// What to wait for.
#[derive(Clone, Copy)]
pub(crate) enum Waits<'a> {
    These(&'a [Async]),
    All,
}

impl Waits<'_> {
    pub(crate) const NONE: Self = Self::These(&[]);
}

#[derive(Default)]
pub(crate) struct Queues(RankedMutex<State>);

#[derive(Default)]
struct State {
    queues: Vec<Arc<Queue>>,
    positions: FxHashMap<Async, usize>,
}

impl Queues {
    /// The queue for a resolved number, and its position.
    pub(crate) fn get(&self, lease: &Lease, number: Async) -> Result<(usize, Arc<Queue>)> {
        // Made with the lock released, since starting a thread may wait for the dynamic loader.
        let mut fresh = None;
        loop {
            {
                let State { queues, positions, .. } = &mut *self.0.lock();
                let position = positions.get(&number).copied().unwrap_or(positions.len() % MAX_QUEUES);
                if position == queues.len() {
                    queues.extend(fresh.take());
                }
                if let Some(queue) = queues.get(position) {
                    positions.insert(number, position);
                    return Ok((position, Arc::clone(queue)));
                }
            }
            fresh = Some(Arc::new(lease.create_queue()?));
        }
    }

    /// Puts `queue` in the place of a resolved number's, and waits for that one.
    pub(crate) fn replace(&self, lease: &Lease, number: Async, queue: Queue) -> Result<()> {
        let (position, previous) = self.get(lease, number)?;
        self.0.lock().queues[position] = Arc::new(queue);
        finish(&previous)
    }

    /// The end of the work so far on each of the queues, if it has any.
    pub(crate) fn record(&self, waits: Waits<'_>) -> Result<Vec<Event>> {
        let state = self.0.lock();
        let State { queues, positions, .. } = &*state;
        let mut events = Vec::new();
        match waits {
            Waits::All => events.extend(queues.iter().map(|queue| queue.record())),
            Waits::These(numbers) => {
                for number in numbers {
                    events.extend(
                        number.resolve()?.and_then(|number| positions.get(&number)).map(|&at| queues[at].record()),
                    );
                }
            }
        }
        drop(state);
        for finished in events.extract_if(.., |event| event.is_complete()) {
            finished.outcome()?;
        }
        Ok(events)
    }

    /// Waits for them all, and gives the first failure. A kernel or callback cannot wait for its own queue, which is
    /// reported only if no work has failed.
    pub(crate) fn finish(&self) -> Result<()> {
        let queues = self.0.lock().queues.clone();
        let errors = queues.iter().filter_map(|queue| finish(queue).err());
        errors.min_by_key(is_wait_for_itself).map_or(Ok(()), Err)
    }
}

pub(crate) fn is_wait_for_itself(error: &Error) -> bool {
    matches!(error, Error::QueuedWork(core) if matches!(**core, liboffload::Error::WaitsForItself { .. }))
}

fn finish(queue: &Queue) -> Result<()> {
    queue.synchronize(liboffload::Listener::NONE).map_err(|error| Error::QueuedWork(Box::new(error)))
}

//! The queues of a GPU's unfinished `nowait` constructs.

use frontend::sync::{Mutex, lock};
use liboffload::mapping::Batch;
use liboffload::{Lease, Queue};

/// As many kernels as NVIDIA's GPUs run at once. Each lane costs a stream, and may cost pinned memory and a thread.
const MAX_LANES: usize = 128;
/// An idle lane keeps the memory of a batch with at most this many items.
const KEPT_ITEMS: usize = 1 << 10;

/// What one construct has for itself until it ends.
pub(crate) struct Lane {
    pub(crate) queue: Queue,
    pub(crate) batch: Batch,
}

#[derive(Default)]
pub(crate) struct Lanes(Mutex<State>);

#[derive(Default)]
struct State {
    #[expect(clippy::vec_box, reason = "they move in and out at each construct")]
    idle: Vec<Box<Lane>>,
    made: usize,
}

impl Lanes {
    /// `None` if all are in use, and there can be no more. `lease` is the device's.
    pub(crate) fn take(&self, lease: &Lease) -> Option<Box<Lane>> {
        let mut state = lock(&self.0);
        if !state.idle.is_empty() || state.made == MAX_LANES {
            return state.idle.pop();
        }
        state.made += 1;
        drop(state);
        Some(Box::new(Lane { queue: lease.create_queue().ok()?, batch: Batch::new() }))
    }

    /// Its work must have finished.
    pub(crate) fn put(&self, mut lane: Box<Lane>) {
        if lane.batch.items().len() > KEPT_ITEMS {
            lane.batch = Batch::new();
        }
        lane.batch.clear();
        lane.batch.set_copier(None);
        lock(&self.0).idle.push(lane);
    }
}

//! All the streams of one GPU.

use super::clock::Clock;
use super::context::Context;
use super::driver_stream::{Copies, DriverStream, Source};
use crate::Result;
use crate::backend::StreamKind;
use crate::sync::{Mutex, lock};
use std::sync::{Arc, Weak};

/// Makes a GPU's streams, and keeps a list of them.
pub(super) struct Streams {
    context: Arc<Context>,
    clock: Arc<Clock>,
    copies: Copies,
    all: Mutex<Vec<Weak<DriverStream>>>,
}

impl Streams {
    pub(super) fn new(context: &Arc<Context>, copies: Copies) -> Self {
        Self { context: Arc::clone(context), clock: Arc::new(Clock::new(context)), copies, all: Mutex::default() }
    }

    pub(super) fn create(&self, kind: StreamKind, source: Source) -> Result<Arc<DriverStream>> {
        let stream = Arc::new(DriverStream::new(&self.context, &self.clock, self.copies, kind, source)?);
        let mut all = lock(&self.all);
        all.retain(|stream| stream.strong_count() > 0);
        all.push(Arc::downgrade(&stream));
        Ok(stream)
    }

    fn live(&self) -> Vec<Arc<DriverStream>> {
        lock(&self.all).iter().filter_map(Weak::upgrade).collect()
    }

    /// Waits for all work that the driver has been given, and runs no completion.
    pub(super) fn wait_for_device(&self) {
        for stream in self.live() {
            stream.wait_for_device();
        }
    }

    /// The same, and gives back the memory that the work held.
    pub(super) fn reclaim(&self) {
        for stream in self.live() {
            stream.wait_for_device();
            stream.run_due_releases();
        }
    }
}

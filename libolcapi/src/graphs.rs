//! Recorders and graphs.

use crate::devices::Device;
use crate::error::Result;
use crate::handle::Handle;
use crate::listener::Listener;
use crate::queues;
use crate::registry::{self, Object};
use crate::resources::Queue;

pub(crate) struct Graph {
    device: &'static Device,
    core: liboffload::Graph,
}

impl Object for Graph {
    const NOUN: &str = "graph";
}

pub(crate) fn create_recorder(device: &'static Device) -> Result<Handle> {
    Queue { device, core: registry::lease(device)?.create_recorder() }.register()
}

impl Graph {
    pub(crate) fn take(recorder: &Queue) -> Result<Handle> {
        Self { device: recorder.device, core: recorder.core.take_graph()? }.register()
    }

    pub(crate) fn destroy(handle: Handle) -> Result {
        Self::get(handle)?.core.wait()?;
        Self::remove(handle).map(drop)
    }

    /// # Safety
    /// As for [`liboffload::Graph::replay`].
    pub(crate) unsafe fn replay(&self, queue: Handle, listener: Listener<'_>) -> Result {
        // SAFETY: the caller's promise is the one needed.
        queues::submit(queue, self.device, listener, |queue, listener| unsafe { self.core.replay(queue, listener) })
    }
}

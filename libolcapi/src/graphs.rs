//! Recorders and graphs.

use crate::call::Call;
use crate::devices::{Backend, Device};
use crate::error::{Code, Result};
use crate::handle::Handle;
use crate::queues;
use crate::registry::{self, Object};
use crate::resources::Queue;
use frontend::plugin::host::ConstructKind;
use liboffload::DeviceKind;

pub(crate) struct Graph {
    device: &'static Device,
    core: liboffload::Graph,
}

impl Object for Graph {
    const NOUN: &str = "graph";
}

pub(crate) fn create_recorder(device: &'static Device) -> Result<Handle> {
    // The supervisor chooses other devices for a program that is linked to this function, but cannot see a `dlsym`.
    let is_watched = device.supervisor.is_some() && device.backend == Backend::Core(DeviceKind::Isolated);
    Code::Unsupported
        .unless(!is_watched, "a graph's kernels cannot be watched, so none is recorded while they are checked")?;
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
    pub(crate) unsafe fn replay(&self, queue: Handle, call: Call<'_>) -> Result {
        let call = call.as_construct(ConstructKind::Replay);
        // SAFETY: the caller's promise is the one needed.
        queues::submit(queue, self.device, call, |queue, listener| unsafe { self.core.replay(queue, listener) })
    }
}

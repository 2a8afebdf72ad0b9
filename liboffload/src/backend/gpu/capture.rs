//! Turns a list of commands into one of the driver's graphs, by capturing them from a spare stream.

use super::api::{Vendor, output};
use super::context::{Context, Resource};
use super::issue::{Issuer, Staging};
use super::table::{CAPTURE_THREAD_LOCAL, Handle};
use crate::backend::{Command, CommandList, StreamKind};
use crate::fault::KernelName;
use std::sync::Arc;

/// Earlier releases of ROCm do not capture every launch of a module's kernel.
const FIRST_HIP_WITH_GRAPHS: i32 = 60_000_000;

/// An instantiated graph.
pub(super) struct Executable {
    pub(super) handle: Handle,
    /// Each once.
    pub(super) kernels: Vec<Arc<KernelName>>,
    context: Arc<Context>,
}

impl Executable {
    /// `None` if the commands are to be issued one by one, as when the driver has no graphs or refuses this one.
    pub(super) fn of<'a>(list: &'a CommandList, context: &Arc<Context>) -> Option<&'a Self> {
        list.compiled(|| Self::capture(list, context))
    }

    fn capture(list: &CommandList, context: &Arc<Context>) -> Option<Self> {
        // SAFETY: the call gets a place for its result.
        let version = || context.call_on_handles(|api| output(|version| unsafe { api.driver_version(version) })).ok();
        if list.commands.len() < 2
            || !list.commands.iter().all(|command| command.stays_on(context.id))
            || context.vendor() == Vendor::Amd && version()? < FIRST_HIP_WITH_GRAPHS
        {
            return None;
        }
        let spare = context.borrow(Resource::Stream).ok()?;
        let (stream, mut staging) = (spare.handle, Staging::default());
        let mut issuer = Issuer::new(context, stream, StreamKind::Concurrent, 0, &mut staging);
        // SAFETY: the stream is this function's alone, and nothing that is issued to it runs.
        unsafe {
            context.call(|api| api.begin_capture(stream, CAPTURE_THREAD_LOCAL)).ok()?;
            let issued = list.commands.iter().try_for_each(|command| issuer.issue(command)).and(issuer.leave());
            let Ok(graph) = context.call_on_handles(|api| output(|graph| api.end_capture(stream, graph))) else {
                // It may still be capturing, and would swallow the next borrower's work.
                std::mem::forget(spare);
                return None;
            };
            let made = issued.and_then(|()| context.call(|api| output(|made| api.instantiate_graph(made, graph, 0))));
            _ = context.call_on_handles(|api| api.destroy_graph(graph));
            Some(Self { handle: made.ok()?, kernels: kernels_of(list), context: Arc::clone(context) })
        }
    }
}

fn kernels_of(list: &CommandList) -> Vec<Arc<KernelName>> {
    let mut kernels = Vec::from_iter(list.commands.iter().filter_map(|command| match command {
        Command::Launch { function, .. } => Some(Arc::clone(&function.name)),
        _ => None,
    }));
    kernels.sort_by_key(Arc::as_ptr);
    kernels.dedup_by(|one, other| Arc::ptr_eq(one, other));
    kernels
}

impl Drop for Executable {
    fn drop(&mut self) {
        // SAFETY: the handle is live, and a graph waits for its replays before it lets its lists go.
        _ = self.context.call(|api| unsafe { api.destroy_executable(self.handle) });
    }
}

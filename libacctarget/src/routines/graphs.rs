//! This runtime's own routines, which record an async queue's work and replay it.

use super::request;
use crate::async_value::Async;
use crate::call::{Call, Target};
use crate::diagnostics::{Error, Result};
use crate::prof::{EventPair, Reason};
use crate::session::{Download, GraphHandle};
use gcc_abi::source::Site;
use liboffload::Lease;

/// Runs `work` with the resolved number of a queue that can record.
fn on_queue<T>(site: Site, number: Async, work: impl FnOnce(&Call<'_>, &Lease, Async) -> Result<T>) -> Result<T> {
    let number = number.resolve()?.ok_or(Error::CannotRecord("acc_async_sync names none"))?;
    if let Some(supervisor) = frontend::plugin::supervisor() {
        return Err(Error::CannotRecordUnder(supervisor.name()));
    }
    request(site, None, Async::SYNC)?
        .run(|call| work(call, call.session.lease.as_ref().ok_or(Error::CannotRecord("the host has none"))?, number))
}

pub(crate) fn begin(site: Site, number: Async) -> Result<()> {
    on_queue(site, number, |call, lease, number| call.session.graphs.begin(lease, number))
}

pub(crate) fn end(site: Site, number: Async) -> Result<GraphHandle> {
    on_queue(site, number, |call, _, number| call.session.graphs.end(number))
}

/// # Safety
/// The host memory that the graph copies must be valid until the replay has finished.
pub(crate) unsafe fn replay(site: Site, handle: GraphHandle, number: Async) -> Result<()> {
    request(site, None, number)?.run(|call| {
        let graph = call.session.graphs.get(handle)?;
        let submit = |target: Target<'_>| {
            // SAFETY: the caller's promise is the one needed.
            unsafe { graph.replay(target.lease, target.queue, target.listener) }?;
            call.add_downloads(Download::Copy, graph.downloads());
            Ok(())
        };
        // Tools expect every launch to be inside one.
        call.context.around(EventPair::ComputeConstruct, Reason::Implicit, || call.submit(submit)).map(drop)
    })
}

pub(crate) fn destroy(site: Site, handle: GraphHandle) -> Result<()> {
    request(site, None, Async::SYNC)?.run(|call| call.session.graphs.destroy(handle))
}

//! What a device has between its initialisation and its shutdown.

mod allocations;
mod downloads;
mod graphs;
mod members;
mod queues;
mod unattached;

pub(crate) use downloads::Download;
pub(crate) use graphs::{GraphHandle, Recording};

use crate::diagnostics::{Error, Result};
use crate::prof::Context;
use allocations::Allocations;
use arc_swap::Guard;
use downloads::Downloads;
use frontend::plugin;
use gcc_abi::declared::{DeclaredVariables, Memory, Placement};
use gcc_abi::ptx::DeviceCode;
use graphs::Graphs;
use liboffload::{DeviceKind, Lease, ListenerRef};
use members::Members;
use queues::Queues;
use std::sync::Arc;
use unattached::Unattached;

/// The host's session has no lease, and so no data and no queues.
#[derive(Default)]
pub(crate) struct Session {
    pub(crate) queues: Queues,
    pub(crate) downloads: Downloads,
    pub(crate) graphs: Graphs,
    pub(crate) lease: Option<Lease>,
    /// Only a GPU has this. It is dropped after the lease, whose mappings would keep the code loaded.
    pub(crate) code: Option<DeviceCode>,
    /// Only a CPU or isolated device has any.
    pub(crate) declared: DeclaredVariables,
    pub(crate) members: Members,
    pub(crate) unattached: Unattached,
    pub(crate) allocations: Allocations,
}

impl Session {
    /// `device` is `None` for the host.
    pub(crate) fn open(device: Option<&'static liboffload::Device>, listener: ListenerRef<'_>) -> Result<Self> {
        let is_isolated = device.is_some_and(|device| device.id().kind() == DeviceKind::Isolated);
        let lease = device.map(liboffload::Device::lease_in_current_context).transpose().inspect_err(|error| {
            if is_isolated {
                plugin::left_to_host(error);
            }
        })?;
        if let Some(lease) = lease.as_ref().filter(|_| is_isolated && plugin::supervisor().is_some()) {
            // A block that is used again would hide a use after its release.
            lease.set_pool_threshold(0);
        }
        let gpu = device.filter(|device| device.info().gpu.is_some());
        if let (Some(lease), Some(gpu)) = (&lease, gpu)
            && frontend::could_call_driver(gpu.id().kind())
        {
            lease.order_with_default_stream();
        }
        let code = gpu.map(|gpu| DeviceCode::open(gpu, listener)).transpose()?;
        Ok(Self { lease, code, ..Self::default() })
    }

    #[inline]
    pub(crate) fn is_isolated(&self) -> bool {
        self.lease.as_ref().is_some_and(|lease| lease.device().kind() == DeviceKind::Isolated)
    }

    /// Whether its kernels are called in this process.
    #[inline]
    pub(crate) fn runs_in_process(&self) -> bool {
        self.code.is_none() && !self.is_isolated()
    }

    /// Takes in the code and variables of libraries that have been loaded since the last call. Returns the declared
    /// variables of a CPU or isolated device.
    #[inline]
    pub(crate) fn add_new_libraries(&self, context: &Context) -> Result<Guard<Arc<Placement>>> {
        let (declared, caller) = (self.declared.placement(), context.site.return_address);
        match (&self.lease, &self.code) {
            (_, Some(code)) if !code.is_up_to_date() => load_ptx(code, context)?,
            (Some(lease), None) if !declared.knows(caller) => {
                return Ok(self.declared.update(caller, lease, Memory::Separate)?);
            }
            _ => {}
        }
        Ok(declared)
    }

    /// Waits for the queues and releases everything. Returns the first failure of queued work.
    pub(crate) fn close(self: Arc<Self>, listener: ListenerRef<'_>) -> Result<()> {
        let failures = self.queues.finish();
        // Another front end's queue may have work on the session's data too.
        let permit = self.lease.as_ref().map(Lease::check_give_back).transpose();
        if failures.left_work_queued() || permit.is_err() {
            // That work may use any of the session's memory, and the process is about to end.
            std::mem::forget(self);
            return failures.first().and(permit.map(drop).map_err(|error| Error::QueuedWork(Box::new(error))));
        }
        self.graphs.destroy_all();
        if let Some(Ok(queue)) = self.lease.as_ref().map(Lease::borrow_queue) {
            for address in self.allocations.take_all() {
                // SAFETY: the queues are idle, and OpenACC ends the life of device memory at a shutdown.
                _ = unsafe { frontend::labels::release(&queue, address, listener) };
            }
        }
        // If a call is still using the session, these go when that call ends, with nobody listening.
        if let Some(Self { lease: Some(lease), code, .. }) = Arc::into_inner(self) {
            lease.give_back(listener);
            if let Some(code) = code {
                code.close(listener);
            }
        }
        failures.first()
    }
}

#[cold]
fn load_ptx(code: &DeviceCode, context: &Context) -> Result<()> {
    context.with_listener(|listener| code.load_new(listener)).map_err(|error| Error::Load(Box::new(error)))
}

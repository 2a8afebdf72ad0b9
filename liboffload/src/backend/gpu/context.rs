//! A started GPU's context, and its pools of streams, events and staging memory.

use super::allocations::Allocations;
use super::api::{Api, CallError, Vendor, output};
use super::current::{Previous, Primaries};
use super::exit;
use super::launches::Launches;
use super::parallel_copy::ThreadLimit;
use super::table::{
    EVENT_DISABLE_TIMING, HOST_PORTABLE_AND_MAPPED, Handle, STREAM_BLOCKING, STREAM_NON_BLOCKING, Status,
};
use super::wait::Waiting;
use crate::sync::{Mutex, lock};
use crate::{DeviceId, Error, Result};
use host_process::fork::Generation;
use std::ffi::c_int;
use std::sync::{Arc, OnceLock, Weak};

pub(super) const DEFAULT_STREAM: Handle = Handle(0);

/// The size of each block of pinned memory that copies go through.
pub(super) const STAGING_BYTES: usize = 1 << 20;

/// The process in which the first driver started. A driver's state does not survive `fork`.
static DRIVER_PROCESS: OnceLock<Generation> = OnceLock::new();

/// Something that is slow to make, and so is used again.
#[derive(Clone, Copy)]
pub(super) enum Resource {
    Stream,
    /// One that the driver orders with the default stream.
    BlockingStream,
    Event,
    TimedEvent,
    Staging,
}

impl Resource {
    const ALL: [Self; 5] = [Self::Stream, Self::BlockingStream, Self::Event, Self::TimedEvent, Self::Staging];
}

/// The contexts of one vendor's GPUs, by their index.
pub(super) struct Contexts {
    pub(super) api: &'static Api,
    primaries: Primaries,
    started: Vec<Mutex<Weak<Context>>>,
}

impl Contexts {
    pub(super) fn new(api: &'static Api, count: usize) -> Self {
        Self { api, primaries: Primaries::new(count), started: (0..count).map(|_| Mutex::default()).collect() }
    }

    /// `None` unless `device` is one of these GPUs, and started.
    pub(super) fn get(&self, device: DeviceId) -> Option<Arc<Context>> {
        lock(self.started.get(device.index()).filter(|_| device.kind() == self.api.vendor.kind())?).upgrade()
    }
}

/// Which context a device is to use.
#[derive(Clone, Copy)]
pub(super) enum ContextChoice {
    Primary,
    /// The current one if the program has created it on that device, and otherwise the primary one.
    Current,
}

pub(super) struct Context {
    api: &'static Api,
    pub(super) siblings: &'static Contexts,
    pub(super) id: DeviceId,
    pub(super) device: c_int,
    /// Null for HIP, which has only a current device.
    pub(super) handle: Handle,
    /// For a context of the program's, what tells it from a later one with the same handle.
    adopted_identity: Option<u64>,
    pub(super) waiting: Waiting,
    pub(super) copy_threads: ThreadLimit,
    idle: [Mutex<Vec<Handle>>; Resource::ALL.len()],
    /// The GPUs whose memory this one has been asked to reach directly.
    peers: Mutex<Vec<DeviceId>>,
    pub(super) launches: Launches,
    pub(super) allocations: Allocations,
    max_pitch: OnceLock<usize>,
}

impl Context {
    pub(super) fn retain(
        siblings: &'static Contexts,
        id: DeviceId,
        device: c_int,
        choice: ContextChoice,
    ) -> Result<Arc<Self>> {
        let api = siblings.api;
        check_driver(api, id)?;
        let adopted = match choice {
            ContextChoice::Current => siblings.primaries.programs_context(api, device),
            ContextChoice::Primary => None,
        };
        let waiting = Waiting::choose(api, adopted.is_none().then_some(device))?;
        let copy_threads = ThreadLimit::choose(api, device)?;
        let handle = match (adopted, api.vendor) {
            (Some(adopted), _) => Ok(adopted),
            (None, Vendor::Nvidia) => siblings.primaries.retain(api, device),
            (None, Vendor::Amd) => Ok(Handle(0)),
        };
        let adopted_identity = adopted.map(|adopted| identity(api, adopted)).transpose();
        let explain = |error| Error::Driver { device: id, cause: api.explain(error) };
        let (handle, adopted_identity) = (handle.map_err(explain)?, adopted_identity.map_err(explain)?);
        let context = Arc::new(Self {
            api,
            siblings,
            id,
            device,
            handle,
            adopted_identity,
            waiting,
            copy_threads,
            idle: Default::default(),
            peers: Mutex::default(),
            launches: Launches::default(),
            allocations: Allocations::default(),
            max_pitch: OnceLock::new(),
        });
        *lock(&siblings.started[id.index()]) = Arc::downgrade(&context);
        Ok(context)
    }

    pub(super) fn vendor(&self) -> Vendor {
        self.api.vendor
    }

    /// The largest distance between rows that the driver copies in one call, or 0 if it does not say.
    pub(super) fn max_pitch(&self) -> usize {
        // SAFETY: the call gets a place for its result.
        let ask =
            |api: &Api| output(|pitch| unsafe { api.attribute(pitch, api.vendor.numbers().max_pitch, self.device) });
        *self.max_pitch.get_or_init(|| self.call_on_handles(ask).map_or(0, |pitch| pitch.try_into().unwrap_or(0)))
    }

    /// Runs `calls` with the context current.
    #[inline]
    pub(super) fn call<T>(&self, calls: impl FnOnce(&Api) -> Result<T, CallError>) -> Result<T> {
        let entered = self.enter()?;
        let outcome = entered.call(calls);
        let left = entered.leave();
        outcome.and_then(|value| left.map(|()| value))
    }

    /// Makes the context current. It looks each time, since a library or a listener may have chosen another.
    #[inline]
    pub(super) fn enter(&self) -> Result<Entered<'_>> {
        // SAFETY: a primary context is retained for as long as `self` lives, and the program's has just been checked.
        let enter = |api: &Api| unsafe { self.siblings.primaries.enter(api, self.device, self.handle) };
        Ok(Entered { context: self, previous: self.call_on_handles(enter)? })
    }

    /// For calls about streams and events alone, which know their context.
    #[inline]
    pub(super) fn call_on_handles<T>(&self, calls: impl FnOnce(&Api) -> Result<T, CallError>) -> Result<T> {
        self.check_live()?;
        calls(self.api).map_err(|error| self.error(error))
    }

    /// Fails if the context's handles and pinned memory are gone.
    #[inline]
    fn check_live(&self) -> Result<()> {
        check_driver(self.api, self.id)?;
        if self.adopted_identity.is_some_and(|adopted| self.has_lost(adopted)) {
            return Err(Error::ContextDestroyed { device: self.id });
        }
        Ok(())
    }

    /// Whether the program has destroyed its context, and with it every handle that was made there.
    #[cold]
    fn has_lost(&self, adopted: u64) -> bool {
        match identity(self.api, self.handle) {
            Ok(identity) => identity != adopted,
            Err(error) => matches!(error.status, Status::INVALID_CONTEXT | Status::CONTEXT_DESTROYED),
        }
    }

    /// For calls about `stream`. The default stream is that of the current context.
    #[inline]
    pub(super) fn call_on_stream<T>(
        &self,
        stream: Handle,
        calls: impl FnOnce(&Api) -> Result<T, CallError>,
    ) -> Result<T> {
        if stream == DEFAULT_STREAM { self.call(calls) } else { self.call_on_handles(calls) }
    }

    /// After a fault, the driver gives its code for whatever is called next.
    #[cold]
    fn error(&self, error: CallError) -> Error {
        let (device, mut cause) = (self.id, self.api.explain(error));
        cause.fault = self.launches.fault(error.status);
        if cause.fault.is_some() { Error::KernelFault { device, cause } } else { Error::Driver { device, cause } }
    }

    pub(super) fn borrow(self: &Arc<Self>, resource: Resource) -> Result<Pooled> {
        let idle = lock(&self.idle[resource as usize]).pop();
        // SAFETY: each call gets a place for its result, and a handle is an address's size.
        let create = |api: &Api, handle: *mut Handle| unsafe {
            match resource {
                Resource::Stream => api.create_stream(handle, STREAM_NON_BLOCKING),
                Resource::BlockingStream => api.create_stream(handle, STREAM_BLOCKING),
                Resource::Event => api.create_event(handle, EVENT_DISABLE_TIMING),
                Resource::TimedEvent => api.create_event(handle, 0),
                Resource::Staging => api.allocate_pinned(handle.cast(), STAGING_BYTES, HOST_PORTABLE_AND_MAPPED),
            }
        };
        let handle = idle.map_or_else(|| self.call(|api| output(|handle| create(api, handle))), Ok)?;
        Ok(Pooled { handle, resource, context: Arc::clone(self) })
    }

    /// An event of the given kind, at the end of the work that is on `stream`.
    pub(super) fn record_event(self: &Arc<Self>, kind: Resource, stream: Handle) -> Result<Pooled> {
        let event = self.borrow(kind)?;
        // SAFETY: both handles are live.
        self.call_on_stream(stream, |api| unsafe { api.record_event(event.handle, stream) })?;
        Ok(event)
    }

    /// Lets copies go straight to and from `peer` if the hardware can. If not, the driver takes them through the host.
    pub(super) fn enable_peer_access(&self, peer: &Self) {
        let mut peers = lock(&self.peers);
        if peers.contains(&peer.id) {
            return;
        }
        peers.push(peer.id);
        // SAFETY: both contexts are retained.
        _ = self.call(|api| unsafe {
            match (output(|can| api.can_reach_peer(can, self.device, peer.device))?, api.vendor) {
                (0, _) => Ok(()),
                (_, Vendor::Nvidia) => api.enable_peer_context(peer.handle, 0),
                (_, Vendor::Amd) => api.enable_peer_device(peer.device, 0),
            }
        });
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: whatever borrowed a resource held the context, so all are idle.
        _ = self.call(|api| unsafe {
            for resource in Resource::ALL {
                for handle in lock(&self.idle[resource as usize]).drain(..) {
                    _ = match resource {
                        Resource::Stream | Resource::BlockingStream => api.destroy_stream(handle),
                        Resource::Event | Resource::TimedEvent => api.destroy_event(handle),
                        Resource::Staging => api.free_pinned(handle.0),
                    };
                }
            }
            match (api.vendor, self.adopted_identity) {
                (Vendor::Nvidia, None) => api.release_context(self.device),
                _ => Ok(()),
            }
        });
    }
}

/// A context that is current on this thread. No code of the program's or a tool's may run until it is left.
#[must_use]
pub(super) struct Entered<'a> {
    context: &'a Context,
    previous: Previous,
}

impl Entered<'_> {
    #[inline]
    pub(super) fn call<T>(&self, calls: impl FnOnce(&Api) -> Result<T, CallError>) -> Result<T> {
        calls(self.context.api).map_err(|error| self.context.error(error))
    }

    #[inline]
    pub(super) fn leave(self) -> Result<()> {
        self.previous.restore(self.context.api).map_err(|error| self.context.error(error))
    }
}

/// A resource that goes back to its pool when dropped.
pub(super) struct Pooled {
    pub(super) handle: Handle,
    resource: Resource,
    pub(super) context: Arc<Context>,
}

impl Drop for Pooled {
    fn drop(&mut self) {
        lock(&self.context.idle[self.resource as usize]).push(self.handle);
    }
}

/// Whether `error` comes of the driver's end or the context's.
pub(super) fn is_gone(error: &Error) -> bool {
    match error {
        Error::Driver { cause, .. } => cause.code == Status::DEINITIALIZED.0,
        other => matches!(other, Error::DriverEnded { .. } | Error::ContextDestroyed { .. }),
    }
}

fn identity(api: &Api, context: Handle) -> Result<u64, CallError> {
    // SAFETY: the call gets a place for its result, and the driver looks the context up.
    output(|identity| unsafe { api.context_identity(context, identity) })
}

/// To be called once a driver has started.
pub(super) fn watch_for_fork() {
    _ = DRIVER_PROCESS.set(Generation::current());
}

#[inline]
fn check_driver(api: &Api, device: DeviceId) -> Result<()> {
    if DRIVER_PROCESS.get().is_some_and(|process| !process.is_current()) {
        Err(Error::Forked { device })
    } else if exit::has_ended(api.vendor) {
        Err(Error::DriverEnded { kind: device.kind() })
    } else {
        Ok(())
    }
}

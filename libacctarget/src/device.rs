//! A device as OpenACC sees it, and what exists between its initialisation and its shutdown.

use crate::declared::Declared;
use crate::downloads::Downloads;
use crate::error::Result;
use crate::gpu::Code;
use crate::graphs::Graphs;
use crate::plan::{Members, Unattached};
use crate::prof::{self, Construct, Context, Pair, Reason};
use crate::queues::Queues;
use crate::runtime::{self, DeviceType};
use crate::source::Site;
use arc_swap::{ArcSwap, ArcSwapOption, Guard};
use frontend::gate::{Gate, IfStuck};
use frontend::lock;
use frontend::sync::Mutex;
use liboffload::{DeviceInfo, DevicePtr, Lease, Listener, ListenerRef, NativeDevice};
use rustc_hash::FxHashMap;
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

pub(crate) struct Device {
    /// `None` for the host.
    core: Option<&'static liboffload::Device>,
    kind: DeviceType,
    /// Known once a GPU has been initialised.
    native: OnceLock<NativeDevice>,
    gate: Gate,
    session: ArcSwapOption<Session>,
    /// Whether tools have heard all of the session's initialisation.
    is_announced: AtomicBool,
}

/// The host's has no lease, and so no data and no queues.
pub(crate) struct Session {
    pub(crate) queues: Queues,
    pub(crate) downloads: Downloads,
    pub(crate) graphs: Graphs,
    pub(crate) lease: Option<Lease>,
    /// Only a CPU device has these.
    pub(crate) declared: ArcSwap<Declared>,
    /// Only a GPU has this.
    pub(crate) code: Option<Code>,
    pub(crate) members: Members,
    pub(crate) unattached: Unattached,
    /// The device address that `acc_map_data` has given each host address.
    pub(crate) lent: Mutex<FxHashMap<usize, usize>>,
    /// The sizes of what `acc_malloc` has given out.
    pub(crate) allocations: Mutex<FxHashMap<DevicePtr, usize>>,
}

/// A session that lasts at least as long as this does.
pub(crate) struct Active(Guard<Option<Arc<Session>>>);

impl Active {
    #[inline]
    pub(crate) fn get(&self) -> &Arc<Session> {
        self.0.as_ref().expect("only a present session is made active")
    }
}

impl Device {
    pub(crate) fn new(core: Option<&'static liboffload::Device>) -> Self {
        let kind =
            core.map_or(
                DeviceType::HOST,
                |core| if core.info().gpu.is_some() { DeviceType::NVIDIA } else { DeviceType::CPU },
            );
        Self {
            core,
            kind,
            native: OnceLock::new(),
            gate: Gate::new(),
            session: ArcSwapOption::empty(),
            is_announced: false.into(),
        }
    }

    pub(crate) fn kind(&self) -> DeviceType {
        self.kind
    }

    pub(crate) fn native(&self) -> Option<&NativeDevice> {
        self.native.get()
    }

    pub(crate) fn number(&self) -> c_int {
        self.core.map_or(0, |core| core.id().index() as c_int)
    }

    pub(crate) fn info(&self) -> Option<&'static DeviceInfo> {
        self.core.map(liboffload::Device::info)
    }

    #[inline]
    pub(crate) fn running(&self) -> Option<Active> {
        let session = self.session.load();
        session.is_some().then(|| Active(session))
    }

    /// Initialises the device if that has not been done, on behalf of `construct`.
    #[inline]
    pub(crate) fn start(&'static self, site: Site, construct: Construct, reason: Reason) -> Result<Active> {
        loop {
            match self.running() {
                Some(active) if self.is_announced.load(Ordering::Acquire) => return Ok(active),
                _ => {
                    if let Some(early) = self.initialize(Context::new(site, self, construct), reason)? {
                        return Ok(early);
                    }
                }
            }
        }
    }

    /// Gives a session only to a callback that comes back here, which cannot wait for the announcement to end.
    #[cold]
    fn initialize(&self, context: Context, reason: Reason) -> Result<Option<Active>> {
        prof::load_tools();
        let announce = || -> Result<()> {
            if !self.is_announced.load(Ordering::Acquire) {
                context.around(Pair::DeviceInit, reason, || self.open(context.site))?;
                self.is_announced.store(true, Ordering::Release);
            }
            Ok(())
        };
        match self.gate.pass(IfStuck::GoWithout, announce) {
            Some(outcome) => outcome.map(|()| None),
            None => self.open(context.site).map(|()| self.running()),
        }
    }

    fn open(&self, site: Site) -> Result<()> {
        if self.running().is_none() {
            let lease = self.core.map(liboffload::Device::lease).transpose()?;
            let (queues, downloads, graphs, declared, members, unattached, lent, allocations) = Default::default();
            let code = lease.as_ref().and_then(Lease::native).map(|native| {
                if self.native.set(native).is_ok() {
                    runtime::finish_gpu_queues_at_exit();
                }
                Code::default()
            });
            let session =
                Session { queues, downloads, graphs, lease, declared, code, members, unattached, lent, allocations };
            session.notice(site)?;
            // A constructor may have got ahead of this thread.
            self.session.compare_and_swap(&None::<Arc<Session>>, Some(Arc::new(session)));
        }
        Ok(())
    }

    /// Gives back all that OpenACC holds on the device, even if queued work has failed. What another language holds stays.
    pub(crate) fn shut_down(&'static self, site: Site, construct: Construct, reason: Reason) -> Result<()> {
        let context = Context::new(site, self, construct);
        let shut_down = || {
            if !self.is_announced.swap(false, Ordering::AcqRel) {
                return Ok(());
            }
            let close = || context.with_listener(|listener| self.close(listener));
            let outcome = context.around(Pair::DeviceShutdown, reason, close);
            // A callback may have used the device meanwhile.
            outcome.and(self.close(Listener::NONE))
        };
        self.gate.pass(IfStuck::GoWithout, shut_down).unwrap_or(Ok(()))
    }

    fn close(&self, listener: ListenerRef<'_>) -> Result<()> {
        let Some(session) = self.session.swap(None) else { return Ok(()) };
        let outcome = session.queues.finish();
        session.graphs.destroy_all();
        session.code.iter().zip(&session.lease).for_each(|(code, lease)| code.withdraw(lease));
        if let Some(Ok(queue)) = session.lease.as_ref().map(Lease::borrow_queue) {
            let allocations = std::mem::take(&mut *lock(&session.allocations));
            for address in allocations.into_keys() {
                // SAFETY: the queues are idle, and OpenACC ends the life of device memory at a shutdown.
                _ = unsafe { queue.release(address, listener) };
            }
        }
        // If a call is still using it, the lease goes back unheard when that ends.
        if let Some(Session { lease: Some(lease), .. }) = Arc::into_inner(session) {
            lease.give_back(listener);
        }
        outcome
    }

    pub(crate) fn finish_queues(&self) -> Result<()> {
        self.running().map_or(Ok(()), |active| active.get().queues.finish())
    }

    /// At the end of the process, data is released only for a tool to hear of it.
    pub(crate) fn end(&'static self) -> Result<()> {
        if prof::is_wanted() {
            self.shut_down(Site::default(), Construct::Shutdown, Reason::Implicit)
        } else {
            self.finish_queues()
        }
    }
}

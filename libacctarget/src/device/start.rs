//! Initialising a device, which begins a session.

use super::{Device, SessionGuard, shutdown};
use crate::diagnostics::Result;
use crate::prof::{self, Construct, Context, EventPair, Reason};
use crate::session::Session;
use frontend::gate::IfStuck;
use frontend::plugin::host;
use gcc_abi::source::Site;
use liboffload::Lease;
use std::sync::Arc;
use std::sync::atomic::Ordering;

impl Device {
    /// Initialises the device if that has not been done, on behalf of `construct`.
    #[inline]
    pub(crate) fn start(&'static self, site: Site, construct: Construct, reason: Reason) -> Result<SessionGuard> {
        loop {
            if let Some(session) = self.session()
                && self.is_announced.load(Ordering::Acquire)
            {
                return Ok(session);
            }
            if let Some(unannounced) = self.initialize(&self.context(site, construct), reason)? {
                return Ok(unannounced);
            }
        }
    }

    /// Returns a session only to a callback that has come back here, and so cannot wait for `device_init_end`.
    #[cold]
    fn initialize(&self, context: &Context, reason: Reason) -> Result<Option<SessionGuard>> {
        prof::load_tools(shutdown::shut_down_at_exit);
        host::start(host::Language::OpenAcc);
        let announce = || -> Result<()> {
            if !self.is_announced.load(Ordering::Acquire) {
                context.around(EventPair::DeviceInit, reason, || self.open_session(context))?;
                self.is_announced.store(true, Ordering::Release);
            }
            Ok(())
        };
        match self.gate.pass(IfStuck::GoWithout, announce) {
            Some(outcome) => outcome.map(|()| None),
            None => self.open_session(context).map(|()| self.session()),
        }
    }

    fn open_session(&self, context: &Context) -> Result<()> {
        context.device.plugins.initialize();
        if self.session().is_some() {
            return Ok(());
        }
        let session = context.with_listener(|listener| Session::open(self.core, listener))?;
        if let Some(native) = session.lease.as_ref().and_then(Lease::native) {
            if self.identity.native().is_none() {
                shutdown::finish_gpu_queues_at_exit();
            }
            self.identity.set_native(native);
        }
        session.add_new_libraries(context)?;
        // A library's constructor may have opened one meanwhile.
        self.session.compare_and_swap(&None::<Arc<Session>>, Some(Arc::new(session)));
        Ok(())
    }
}

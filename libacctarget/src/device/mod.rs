//! A device as OpenACC sees it.

mod list;
mod selection;
mod shutdown;
mod start;
mod supervised;

pub(crate) use list::Devices;
pub(crate) use selection::select;
pub(crate) use shutdown::shut_down_at_exit;

use crate::device_type::DeviceType;
use crate::prof::{Construct, Context, DeviceIdentity};
use crate::session::Session;
use arc_swap::{ArcSwapOption, Guard};
use frontend::gate::Gate;
use frontend::plugin::host;
use gcc_abi::source::Site;
use liboffload::{DeviceInfo, NativeDevice};
use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub(crate) struct Device {
    /// `None` for the host.
    core: Option<&'static liboffload::Device>,
    identity: DeviceIdentity,
    /// Passed to start it or shut it down.
    gate: Gate,
    session: ArcSwapOption<Session>,
    /// Whether tools have heard the end of the session's initialisation.
    is_announced: AtomicBool,
}

/// Keeps a session alive, even if the device shuts down meanwhile.
pub(crate) struct SessionGuard(Guard<Option<Arc<Session>>>);

impl SessionGuard {
    #[inline]
    pub(crate) fn get(&self) -> &Arc<Session> {
        self.0.as_ref().expect("a guard is made only for a session that exists")
    }
}

impl Device {
    fn new(core: Option<&'static liboffload::Device>) -> Self {
        let kind = match core {
            Some(core) if core.info().gpu.is_some() => DeviceType::NVIDIA,
            Some(_) => DeviceType::CPU,
            None => DeviceType::HOST,
        };
        let number = core.map_or(0, |core| core.id().index() as c_int);
        let plugins = host::Device::new(host::Language::OpenAcc, number, core).before_exit(shut_down_at_exit);
        Self {
            core,
            identity: DeviceIdentity { kind, number, native: ArcSwapOption::empty(), plugins },
            gate: Gate::new(),
            session: ArcSwapOption::empty(),
            is_announced: AtomicBool::new(false),
        }
    }

    pub(crate) fn kind(&self) -> DeviceType {
        self.identity.kind
    }

    pub(crate) fn number(&self) -> c_int {
        self.identity.number
    }

    /// The driver's handles, for a GPU that has been initialised.
    pub(crate) fn native(&self) -> Option<&NativeDevice> {
        self.identity.native()
    }

    /// `None` for the host.
    pub(crate) fn info(&self) -> Option<&'static DeviceInfo> {
        self.core.map(liboffload::Device::info)
    }

    /// What tools are told about a call on this device.
    #[inline]
    pub(crate) fn context(&'static self, site: Site, construct: Construct) -> Context {
        Context::new(site, &self.identity, construct)
    }

    /// `None` unless the device has been started.
    #[inline]
    pub(crate) fn session(&self) -> Option<SessionGuard> {
        let session = self.session.load();
        session.is_some().then(|| SessionGuard(session))
    }
}

//! Shutting a device down, at `acc_shutdown` or at the end of the process.

use super::Device;
use super::list::Devices;
use crate::async_value::{Async, Waits};
use crate::device_type::DeviceType;
use crate::diagnostics::{Result, report_at_exit};
use crate::prof::{self, Construct, EventPair, Reason};
use frontend::driver_exit::before_driver_ends;
use frontend::gate::IfStuck;
use gcc_abi::source::Site;
use liboffload::{DeviceKind, Listener, ListenerRef};
use std::sync::atomic::Ordering;

impl Device {
    /// Releases all that OpenACC holds on the device, even if queued work has failed. What another language holds
    /// stays.
    pub(crate) fn shut_down(&'static self, site: Site, construct: Construct, reason: Reason) -> Result<()> {
        let context = self.context(site, construct);
        let shut_down = || {
            if !self.is_announced.swap(false, Ordering::AcqRel) {
                return Ok(());
            }
            let close = || context.with_listener(|listener| self.close_session(listener));
            let outcome = context.around(EventPair::DeviceShutdown, reason, close);
            self.identity.plugins.finalize();
            // A callback may have used the device meanwhile.
            outcome.and(self.close_session(Listener::NONE))
        };
        self.gate.pass(IfStuck::GoWithout, shut_down).unwrap_or(Ok(()))
    }

    fn close_session(&self, listener: ListenerRef<'_>) -> Result<()> {
        self.tell_wait(Waits::All, Async::SYNC);
        self.session.swap(None).map_or(Ok(()), |session| session.close(listener))
    }

    fn finish_queues(&self) -> Result<()> {
        self.session().map_or(Ok(()), |session| session.get().queues.finish().first())
    }
}

/// Finishes queued work, and gives the tools their last events.
pub(crate) fn shut_down_at_exit() {
    let Some(devices) = Devices::of_this_process() else { return };
    let _entered = frontend::plugin::Entered::now();
    for device in devices.known_gpus().iter().chain(devices.of_type(DeviceType::CPU)).chain([devices.host()]) {
        // The process is ending, so data is released only for a tool or plugin to hear of it.
        report_at_exit(if prof::is_wanted() || prof::has_plugins() {
            device.shut_down(Site::default(), Construct::Shutdown, Reason::Implicit)
        } else {
            device.finish_queues()
        });
    }
    let device = devices.preferred(DeviceType::CURRENT).unwrap_or(devices.host());
    device.context(Site::default(), Construct::Shutdown).raise_runtime_shutdown();
}

/// Queued work may use the program's globals, so it finishes before their destructors. Those may queue more.
pub(super) fn finish_gpu_queues_at_exit() {
    fn gpus() -> &'static [Device] {
        Devices::of_this_process().map(Devices::known_gpus).unwrap_or_default()
    }
    extern "C" fn finish_queues() {
        gpus().iter().for_each(|gpu| report_at_exit(gpu.finish_queues()));
    }
    // SAFETY: the library is never unloaded.
    unsafe { libc::atexit(finish_queues) };
    before_driver_ends(DeviceKind::Cuda, || {
        finish_queues();
        for session in gpus().iter().filter_map(Device::session) {
            if let Some(code) = &session.get().code {
                code.finish();
            }
        }
    });
}

//! Joins the load of gcc's PTX that a GPU has for all its users.

use crate::call::Call;
use crate::device::{Device, ReadyDevice, gcc_ptx};
use crate::error::{Error, Result};
use crate::invocation::Invocation;
use crate::runtime::Runtime;
use crate::site::Site;
use gcc_abi::ptx::{self, DeviceCode, DeviceSettings, OpenMpDevice};
use liboffload::DeviceKind;
use std::sync::Once;

/// Runs inside the device's gate: when it is initialised, and again after any registration.
pub(super) fn load_new(on: ReadyDevice, site: Site) -> Result<()> {
    let device = on.device;
    let is_wanted = match device.ptx() {
        Some(code) => !code.is_up_to_date(),
        None => device.id().kind() == DeviceKind::Cuda && ptx::has_openmp_kernels() && gcc_ptx::is_served(),
    };
    if !is_wanted {
        return Ok(());
    }
    Call::run(&Invocation::routine(site, on), |call| {
        let code = match device.ptx() {
            Some(code) => code,
            None => {
                let code = DeviceCode::open(device.core(), call.listener())?;
                code.use_for_openmp(OpenMpDevice {
                    settings: settings(device),
                    shares_memory: device.shares_memory(),
                })?;
                finish_at_exit();
                device.set_ptx(code)
            }
        };
        code.load_new(call.listener())
    })
    .map_err(|error| Error::Ptx(Box::new(error)))
}

/// As in libgomp, a variable applies to a GPU only with a suffix.
fn settings(device: &Device) -> DeviceSettings {
    let read = |name| crate::settings::of_device(name, device.number()).unwrap_or(0);
    DeviceSettings {
        device_number: device.number(),
        default_device: read("OMP_DEFAULT_DEVICE"),
        teams: read("OMP_NUM_TEAMS"),
        teams_thread_limit: read("OMP_TEAMS_THREAD_LIMIT"),
    }
}

/// The driver has registered its own exit handler by now, so it ends later.
fn finish_at_exit() {
    extern "C" fn finish() {
        Runtime::get().devices().iter().filter_map(Device::ptx).for_each(DeviceCode::finish);
    }
    static REGISTER: Once = Once::new();
    // SAFETY: this library is never unloaded.
    REGISTER.call_once(|| _ = unsafe { libc::atexit(finish) });
}

//! Joins the load of gcc's PTX that a GPU has for all its users.

use crate::call::Call;
use crate::device::{Device, ReadyDevice, gcc_ptx};
use crate::error::{Error, Result};
use crate::invocation::Invocation;
use crate::site::Site;
use frontend::driver_exit::before_driver_ends;
use gcc_abi::ptx::{self, DeviceCode, DeviceSettings, OpenMpDevice};
use liboffload::DeviceKind;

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
    // gcc's device library keeps a kernel's number of teams and thread limit in global variables. So its kernels must not
    // overlap, which libgomp too ensures by running all on the default stream.
    on.lease.order_with_default_stream();
    Call::run(&Invocation::routine(site, on), |call| {
        let code = match device.ptx() {
            Some(code) => code,
            None => {
                let code = DeviceCode::open(device.core(), call.listener())?;
                code.use_for_openmp(OpenMpDevice {
                    settings: settings(device),
                    shares_memory: device.shares_memory(),
                })?;
                let code = device.set_ptx(code);
                before_driver_ends(DeviceKind::Cuda, || code.finish());
                code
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

//! Keeps each device up to date with the registered libraries, from its first use on.

use super::{abort_report, gcc_loads, gcc_variables, image, ptx};
use crate::call::Call;
use crate::device::{Device, ReadyDevice, gcc_ptx};
use crate::error::{Error, Result};
use crate::invocation::Invocation;
use crate::library::{self, LIBRARIES, Library};
use crate::runtime::Runtime;
use crate::site::Site;
use crate::{ompt, stop, warning};
use frontend::gate::IfStuck;
use frontend::loader;
use frontend::plugin::host;
use liboffload::DeviceKind;

/// Initialises `device` and loads libraries on it, as far as that is still to be done.
#[inline]
pub(crate) fn ready(device: &'static Device, site: Site) -> Result<ReadyDevice> {
    match device.if_ready() {
        Some(ready) => Ok(ready),
        None => make_ready(device, site),
    }
}

/// A callback or constructor that comes back here goes on with what is loaded so far.
#[cold]
fn make_ready(device: &'static Device, site: Site) -> Result<ReadyDevice> {
    let ready = || ReadyDevice { device, lease: device.lease().expect("an initialised device has its lease") };
    ompt::start();
    host::start(host::Language::OpenMp);
    library::renew_exit_handler();
    let work = || -> Result<()> {
        if device.lease().is_none() {
            initialize(device)?;
        }
        load_new_libraries(ready(), site)
    };
    match device.gate.pass(IfStuck::Overtake, work).transpose() {
        // The load is shared, so it cannot be undone. libgomp stops here too.
        Err(error @ Error::Ptx(_)) => stop::with_error(site, "loading gcc's PTX", error),
        outcome => outcome.map(|_| ready()),
    }
}

fn initialize(device: &'static Device) -> Result<()> {
    let core = device.core();
    let lease = if gcc_ptx::shares_like_libgomp(core) { core.lease_in_current_context() } else { core.lease() }?;
    if let Some(bytes) = Runtime::get().pool_threshold() {
        lease.set_pool_threshold(bytes);
    }
    if let Some(gpu) = device.gpu() {
        gpu.set_limits(&lease)?;
    }
    // A constructor's thread may have overtaken this one.
    if device.set_lease(lease) {
        if library::requires_shared_memory() && !device.shares_memory() {
            warning::print(Error::NoSharedMemory(device.id()));
        }
        if device.id().kind() == DeviceKind::Hip {
            abort_report::install();
        }
        ompt::open_device(device);
        device.plugins.initialize();
    }
    Ok(())
}

fn load_new_libraries(on: ReadyDevice, site: Site) -> Result<()> {
    let mut generation = LIBRARIES.generation();
    if gcc_ptx::shares_like_libgomp(on.device.core()) {
        on.lease.order_with_default_stream();
    }
    for (library, _hold) in LIBRARIES.after(on.device.generation()) {
        // A constructor's thread may overtake this one and load it, before this test or during the load.
        if on.device.lacks(&library) {
            Call::run(&Invocation::routine(site, on), |call| {
                let loaded = image::load(call, &library);
                if on.device.lacks(&library) {
                    on.device.add_library(&library, loaded);
                } else {
                    loaded.unload(on.lease, call.listener());
                }
            });
        }
        generation = generation.max(library.generation);
    }
    gcc_variables::make_present(on, site)?;
    gcc_loads::announce(on.device);
    ptx::load_new(on, site)?;
    on.device.advance_generation(generation);
    Ok(())
}

/// Unloads `library` from every device.
///
/// It runs under the dynamic loader's lock, so it must not wait at a gate, whose occupant may need that lock.
pub(crate) fn unload(library: &Library) {
    for device in Runtime::get().devices() {
        let Some(lease) = device.lease() else { continue };
        if let Some(loaded) = device.remove_library(library) {
            let invocation = Invocation::routine(Site::UNKNOWN, ReadyDevice { device, lease });
            Call::run(&invocation, |call| loaded.unload(lease, call.listener()));
        }
        if let Some(object) = loader::object_at(library.address) {
            lease.data().forget_labels(object.extent());
        }
    }
    host::forget_names();
}

//! Makes the `declare target` variables of gcc's code present on a CPU or isolated device.

use crate::device::ReadyDevice;
use crate::error::Result;
use crate::site::Site;
use arc_swap::Guard;
use gcc_abi::declared::{Memory, Placement};
use liboffload::DeviceKind;
use std::sync::Arc;

/// Runs inside the device's gate: when it is initialised, and again after another object's first construct.
pub(super) fn make_present(on: ReadyDevice, site: Site) -> Result<()> {
    if matches!(on.device.id().kind(), DeviceKind::Cpu | DeviceKind::Isolated)
        && (on.device.declared.is_in_use() || gcc_abi::program::has_openmp_constructs())
    {
        update(on, site.return_address)?;
    }
    Ok(())
}

/// Where a CPU or isolated device has the variables and the regions, for a construct of the code at `caller`.
#[inline]
pub(crate) fn placement(on: ReadyDevice, caller: usize) -> Result<Guard<Arc<Placement>>> {
    let placement = on.device.declared.placement();
    if placement.knows(caller) { Ok(placement) } else { update(on, caller) }
}

/// For a call that may name a variable of a library that has had no construct yet, or that has gone.
#[inline]
pub(crate) fn catch_up(on: ReadyDevice, site: Site) -> Result<()> {
    if on.device.declared.is_in_use() && !on.device.declared.placement().is_latest() {
        update(on, site.return_address)?;
    }
    Ok(())
}

#[cold]
fn update(on: ReadyDevice, caller: usize) -> Result<Guard<Arc<Placement>>> {
    let memory = if on.device.shares_memory() { Memory::Unified } else { Memory::Separate };
    Ok(on.device.declared.update(caller, on.lease, memory)?)
}

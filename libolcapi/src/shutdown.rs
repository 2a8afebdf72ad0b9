//! The last `olShutDown`, which ends everything that the program has left.

use crate::call::Call;
use crate::devices::Device;
use crate::error::Result;
use crate::mapping::Lease;
use crate::registry;
use liboffload::Event;

/// Gives a failure of queued work that nobody has been told of.
pub(crate) fn shut_down(call: Call<'_>) -> Result {
    // Before anything is undone, since a callback cannot wait for the work behind it.
    let queues = registry::with(|registry| if registry.users == 1 { registry.queues() } else { Vec::new() })?;
    queues.into_iter().try_for_each(|queue| queue.core.record().try_wait())?;

    let Some(mut last) = registry::leave() else { return Ok(()) };
    let mut ends = std::mem::take(&mut last.failed);
    ends.extend(last.queues().iter().map(|queue| queue.core.record()));
    // Other threads may have queued more work meanwhile.
    ends.iter().try_for_each(Event::try_wait)?;
    // Dropping them would release them too, but with nobody listening.
    for lease in last.take_all::<Lease>() {
        lease.end(call);
    }
    for mut allocation in std::mem::take(&mut last.allocations).into_values() {
        call.during(allocation.extent.device, |listener| allocation.release(listener));
    }
    drop(last);
    Device::listed().iter().for_each(|device| device.plugins.finalize());
    Ok(ends.iter().find(|end| end.has_unreported_failure()).map_or(Ok(()), Event::outcome)?)
}

//! The state that exists while a device is started.

use crate::backend::Backend;
use crate::memory::Memory;
use crate::table::DeviceTable;
use crate::{DeviceId, Error, Result};
use std::sync::Arc;

/// Finds one of the shared devices, if it is started.
pub(crate) type FindStarted = fn(DeviceId) -> Result<Option<Arc<StartedDevice>>>;

/// A started device. Dropping it stops the device and frees its memory.
pub(crate) struct StartedDevice {
    pub(crate) id: DeviceId,
    pub(crate) backend: Arc<dyn Backend>,
    pub(crate) memory: Arc<Memory>,
    pub(crate) table: DeviceTable,
    /// For copies that go through the host to another device.
    pub(crate) find_started: FindStarted,
}

impl StartedDevice {
    #[inline]
    pub(crate) fn expect_same(&self, other: &Self) -> Result<()> {
        if std::ptr::eq(self, other) { Ok(()) } else { Err(Error::WrongDevice { expected: self.id, given: other.id }) }
    }
}

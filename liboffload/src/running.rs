//! The state that exists while a device is started.

use crate::backend::Backend;
use crate::memory::Memory;
use crate::table::DeviceTable;
use crate::{DeviceId, Error, Result};
use std::sync::Arc;

/// A started device. Dropping it stops the device and frees its memory.
pub(crate) struct Running {
    pub(crate) id: DeviceId,
    pub(crate) backend: Arc<dyn Backend>,
    pub(crate) memory: Arc<Memory>,
    pub(crate) table: DeviceTable,
}

impl Running {
    #[inline]
    pub(crate) fn expect_same(&self, other: &Self) -> Result<()> {
        if std::ptr::eq(self, other) { Ok(()) } else { Err(Error::WrongDevice { expected: self.id, given: other.id }) }
    }
}

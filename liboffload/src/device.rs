//! Devices, and the state that exists while one is started.

use crate::backend::{Backend, Driver};
use crate::mapping::Mappings;
use crate::memory::Memory;
use crate::sync::lock;
use crate::{Error, ImageFormat, Lease, Result};
use std::fmt;
use std::sync::{Arc, Mutex, Weak};

/// A device's position in its [`Platform`](crate::Platform).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DeviceId(pub usize);

impl fmt::Display for DeviceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The back end that drives a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceKind {
    /// The host's processors, with separate memory and a separate copy of each image.
    Cpu,
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Cpu => "cpu",
        })
    }
}

/// A device's constant properties.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// Its back end.
    pub kind: DeviceKind,
    /// The hardware's name.
    pub name: String,
    /// Tells this device from all others on the machine.
    pub uid: String,
    /// What its images are compiled for.
    pub architecture: String,
    /// How many processors it has.
    pub compute_units: usize,
    /// How much memory it draws on.
    pub memory_bytes: u64,
    /// Whether its kernels can use any host address.
    pub reaches_host_memory: bool,
}

/// A device, started or not.
pub struct Device {
    id: DeviceId,
    info: DeviceInfo,
    driver: Arc<dyn Driver>,
    running: Mutex<Weak<Running>>,
}

impl Device {
    pub(crate) fn new(id: DeviceId, info: DeviceInfo, driver: Arc<dyn Driver>) -> Self {
        Self { id, info, driver, running: Mutex::default() }
    }

    /// The device's number.
    pub fn id(&self) -> DeviceId {
        self.id
    }

    /// The device's properties.
    pub fn info(&self) -> &DeviceInfo {
        &self.info
    }

    /// Whether a lease, or a queue made from one, keeps the device started.
    pub fn is_started(&self) -> bool {
        lock(&self.running).strong_count() > 0
    }

    /// Says whether `image` is of a kind that this device runs, without starting the device.
    pub fn check_image(&self, image: &[u8]) -> Result<()> {
        let format = ImageFormat::of(image);
        if self.driver.runs(format) {
            return Ok(());
        }
        Err(Error::ForeignImage { device: self.id, format, needs: self.info.architecture.clone() })
    }

    /// Takes a lease, starting the device if it has none.
    pub fn lease(&self) -> Result<Lease> {
        let mut slot = lock(&self.running);
        let running = match slot.upgrade() {
            Some(running) => running,
            None => Arc::new(self.start()?),
        };
        *slot = Arc::downgrade(&running);
        drop(slot);
        Lease::take(running)
    }

    fn start(&self) -> Result<Running> {
        let backend = self.driver.start(self.id)?;
        let memory = Arc::new(Memory::new(Arc::clone(&backend), self.info.memory_bytes));
        Ok(Running { id: self.id, backend, memory, mappings: Mappings::new(self.id) })
    }
}

/// A started device. Dropping it stops the device and frees its memory.
pub(crate) struct Running {
    pub(crate) id: DeviceId,
    pub(crate) backend: Arc<dyn Backend>,
    pub(crate) memory: Arc<Memory>,
    pub(crate) mappings: Mappings,
}

impl Running {
    #[inline]
    pub(crate) fn expect_same(&self, other: &Self) -> Result<()> {
        if std::ptr::eq(self, other) { Ok(()) } else { Err(Error::WrongDevice { expected: self.id, given: other.id }) }
    }
}

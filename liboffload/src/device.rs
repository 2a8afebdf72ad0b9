//! A device, which starts at its first lease and stops after its last.

use crate::backend::{Backend, Driver, ImageMismatch};
use crate::memory::Memory;
use crate::started::{FindStarted, StartedDevice};
use crate::sync::{Mutex, MutexGuard, Rank, lock};
use crate::table::DeviceTable;
use crate::{DeviceId, DeviceInfo, Error, ImageFormat, Lease, Result};
use std::sync::{Arc, Weak};

/// A device, started or not.
pub struct Device {
    id: DeviceId,
    info: DeviceInfo,
    driver: Arc<dyn Driver>,
    started: Mutex<Weak<StartedDevice>>,
    find_started: FindStarted,
}

impl Device {
    pub(crate) fn new(id: DeviceId, info: DeviceInfo, driver: Arc<dyn Driver>, find_started: FindStarted) -> Self {
        Self { id, info, driver, started: Mutex::with_rank(Rank::DeviceStart, Weak::new()), find_started }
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
        lock(&self.started).strong_count() > 0
    }

    pub(crate) fn lock_started(&self) -> MutexGuard<'_, Weak<StartedDevice>> {
        lock(&self.started)
    }

    pub(crate) fn started_device(&self) -> Option<Arc<StartedDevice>> {
        lock(&self.started).upgrade()
    }

    /// Says whether this device runs `image`, without starting the device.
    pub fn check_image(&self, image: &[u8]) -> Result<()> {
        self.choose_image(&[image]).map(drop)
    }

    /// The one of `images` that suits this device best. If none runs on it, the error says what they were built for.
    pub fn choose_image<'a>(&self, images: &[&'a [u8]]) -> Result<&'a [u8]> {
        let (mut best, mut others) = (None, Vec::new());
        for &image in images {
            match self.driver.fit(image, &self.info.architecture) {
                Ok(rank) if best.is_none_or(|(best, _)| rank > best) => best = Some((rank, image)),
                Err(ImageMismatch::Architecture(target)) => others.push(target),
                Ok(_) | Err(ImageMismatch::Format) => {}
            }
        }
        best.map(|(_, image)| image).ok_or_else(|| {
            let (device, needs) = (self.id, self.info.architecture.clone());
            if !others.is_empty() {
                return Error::WrongArchitecture { device, built_for: others.join(" and "), needs };
            }
            Error::ForeignImage { device, format: ImageFormat::of(images.last().unwrap_or(&&[][..])), needs }
        })
    }

    /// Takes a lease, starting the device if it has none.
    pub fn lease(&self) -> Result<Lease> {
        self.lease_starting_with(|| self.driver.start(self.id))
    }

    /// Like [`Device::lease`]. But if that starts an NVIDIA GPU on which the program has created this thread's current
    /// context, the device uses that context, for all its leases. Its calls fail once the program has destroyed it.
    pub fn lease_in_current_context(&self) -> Result<Lease> {
        self.lease_starting_with(|| self.driver.start_in_current_context(self.id))
    }

    fn lease_starting_with(&self, start: impl FnOnce() -> Result<Arc<dyn Backend>>) -> Result<Lease> {
        let mut slot = lock(&self.started);
        let started = match slot.upgrade() {
            Some(started) => started,
            None => Arc::new(self.started_on(start()?)),
        };
        *slot = Arc::downgrade(&started);
        drop(slot);
        Lease::take(started)
    }

    fn started_on(&self, backend: Arc<dyn Backend>) -> StartedDevice {
        let memory = Arc::new(Memory::new(Arc::clone(&backend), self.info.memory_bytes));
        StartedDevice {
            id: self.id,
            backend,
            memory,
            table: DeviceTable::new(self.id),
            find_started: self.find_started,
        }
    }
}

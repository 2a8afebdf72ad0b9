//! Stands in for sharing the host's variables, which an isolated device cannot do.
//!
//! Where gcc leaves a doubt about declared variables that hold only numbers, the device has its own copies all the same.
//! Each side gets the other's changes at each call to the runtime, so a program cannot tell that there are two.

use super::placement::Placement;
use frontend::abi::slice;
use liboffload::{DevicePtr, HostRange, Label, Lease, Listener, Place, Queue, Result};
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};
use std::sync::{Mutex, PoisonError};

/// One such variable on one device.
pub(super) struct Mirror {
    address: DevicePtr,
    /// What both copies last had. Empty at first. No callback runs under its lock.
    agreed: Mutex<Vec<u8>>,
}

impl Mirror {
    pub(super) fn new(address: DevicePtr) -> Self {
        Self { address, agreed: Mutex::default() }
    }

    /// # Safety
    /// `host` must be the variable, and both copies be loaded.
    unsafe fn upload_changes(&self, host: HostRange, queue: &Queue) -> Result<()> {
        let agreed = &mut *self.agreed.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the caller vouches for the variable.
        let now = unsafe { slice::<u8>(with_exposed_provenance(host.start()), host.len()) };
        if now == &agreed[..] {
            return Ok(());
        }
        let differs = |&offset: &usize| agreed.get(offset) != Some(&now[offset]);
        let first = (0..now.len()).find(differs).unwrap_or(0);
        let changed = first..(first..now.len()).rfind(differs).unwrap_or(first) + 1;
        agreed.resize(now.len(), 0);
        agreed[changed.clone()].copy_from_slice(&now[changed.clone()]);
        // SAFETY: the device's copy is as large.
        unsafe { queue.write(self.address.offset(first), &agreed[changed], Label::NONE, Listener::NONE) }?;
        queue.synchronize(Listener::NONE)
    }

    /// # Safety
    /// As for [`Self::upload_changes`].
    unsafe fn download_changes(&self, host: HostRange, queue: &Queue) -> Result<()> {
        let agreed = &mut *self.agreed.lock().unwrap_or_else(PoisonError::into_inner);
        let mut now = vec![0_u8; agreed.len()];
        let (to, from) =
            (Place::Host(now.as_mut_ptr().expose_provenance()), Place::Device(queue.device(), self.address));
        // SAFETY: both have that many bytes, and `now` outlives the wait.
        unsafe { queue.copy(to, from, now.len(), Label::NONE, Listener::NONE) }?;
        queue.synchronize(Listener::NONE)?;
        if now != *agreed {
            // Another thread of the host may be changing the other bytes.
            for (offset, (&new, _)) in now.iter().zip(&*agreed).enumerate().filter(|(_, (new, old))| new != old) {
                // SAFETY: the caller vouches for the variable.
                unsafe { with_exposed_provenance_mut::<u8>(host.start() + offset).write(new) };
            }
            *agreed = now;
        }
        Ok(())
    }
}

impl Placement {
    /// Whether each call must start with [`Self::upload_mirrors`], finish its work, and end with
    /// [`Self::download_mirrors`].
    #[inline]
    pub fn has_mirrors(&self) -> bool {
        !self.helper.mirrors.is_empty()
    }

    /// Gives the device the host's changes to the mirrored variables.
    #[cold]
    pub fn upload_mirrors(&self, lease: &Lease) -> Result<()> {
        self.for_each_mirror(lease, Mirror::upload_changes)
    }

    /// Gives the host the device's changes to them.
    #[cold]
    pub fn download_mirrors(&self, lease: &Lease) -> Result<()> {
        self.for_each_mirror(lease, Mirror::download_changes)
    }

    fn for_each_mirror(&self, lease: &Lease, step: unsafe fn(&Mirror, HostRange, &Queue) -> Result<()>) -> Result<()> {
        let queue = lease.borrow_queue()?;
        // SAFETY: a placement forgets the variables of a library that has gone, and keeps the others' loads.
        self.helper.mirrors.entries().try_for_each(|(host, mirror)| unsafe { step(mirror, *host, &queue) })
    }
}

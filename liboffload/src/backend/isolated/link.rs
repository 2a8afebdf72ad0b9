//! Shares the slots of a helper process among the program's threads.

use crate::sync::{Condvar, Mutex, lock, wait};
use crate::{DeviceId, Embedding, Error, Result};
use host_process::fork::Generation;
use offload_isolated::protocol::{Message, Region, Slot};
use offload_isolated::{Crash, Helper};

pub(super) struct Link {
    pub(super) device: DeviceId,
    helper: Helper,
    generation: Generation,
    idle_slots: Mutex<Vec<usize>>,
    has_idle_slot: Condvar,
}

impl Link {
    pub(super) fn start(device: DeviceId) -> Result<Self> {
        let path = Helper::binary();
        let helper = Helper::start(&path, Embedding::current().helper_environment)
            .map_err(|error| Error::NoHelper { device, path: path.into(), reason: error.to_string().into() })?;
        let generation = Generation::current();
        Ok(Self { device, helper, generation, idle_slots: Mutex::default(), has_idle_slot: Condvar::new() })
    }

    pub(super) fn region(&self) -> &Region {
        self.helper.region()
    }

    /// A forked child shares its parent's device memory, and must not touch it.
    pub(super) fn refuse_if_forked(&self) -> Result<()> {
        if self.generation.is_current() { Ok(()) } else { Err(Error::Forked { device: self.device }) }
    }

    /// Gives `work` a slot of its own.
    pub(super) fn with_slot<T>(&self, work: impl FnOnce(&mut TakenSlot<'_>) -> Result<T>) -> Result<T> {
        self.refuse_if_forked()?;
        let index = self.take_slot();
        let slot = self.region().channel().slot(index);
        let outcome = work(&mut TakenSlot { link: self, slot });
        lock(&self.idle_slots).push(index);
        self.has_idle_slot.notify_one();
        outcome
    }

    fn take_slot(&self) -> usize {
        let mut idle = lock(&self.idle_slots);
        loop {
            if let Some(index) = idle.pop().or_else(|| self.region().channel().open_slot()) {
                return index;
            }
            idle = wait(&self.has_idle_slot, idle);
        }
    }
}

/// A slot whose turn is this thread's between calls.
pub(super) struct TakenSlot<'link> {
    link: &'link Link,
    slot: &'link Slot,
}

impl TakenSlot<'_> {
    /// The payload must fit a slot.
    pub(super) fn ask(&mut self, message: Message, payload: &[u8]) -> Result<Message> {
        let device = self.link.device;
        // SAFETY: the slot is the helper's, and this thread has taken it.
        unsafe { self.link.helper.ask(self.slot, message, payload) }.map_err(|crash| match crash {
            Crash::IllegalAddress(address) => Error::IllegalAddress { device, address },
            Crash::Other(cause) => Error::HelperEnded { device, cause },
        })
    }

    pub(super) fn payload(&self, bytes: usize) -> &[u8] {
        // SAFETY: the turn is ours until the next call of `ask`, which this borrow rules out.
        unsafe { self.slot.payload(bytes) }
    }
}

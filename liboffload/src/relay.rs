//! Copies that a queue's device cannot make itself, such as between two vendors' GPUs.

use crate::backend::{Command, Progress};
use crate::listener::Completion;
use crate::{DeviceId, Error, Listener, Place, Platform, Queue, Result, Timing};
use std::ptr::with_exposed_provenance_mut as at;

/// How much is on the host at a time.
const PIECE_BYTES: usize = 16 << 20;

impl Queue {
    /// Whether the device's own back end can make the copy.
    #[inline]
    pub(crate) fn reaches(&self, to: Place, from: Place) -> bool {
        let own = self.device();
        let is_near = |place: Place| place.is_in_process() || matches!(place, Place::Device(id, _) if id == own);
        match (to, from) {
            _ if to.is_in_process() && from.is_in_process() => own.kind().shares_addresses(),
            (Place::Device(first, _), Place::Device(second, _)) if !is_near(to) || !is_near(from) => {
                (first == own || second == own)
                    && self.running().backend.copies_with(if first == own { second } else { first })
            }
            _ => is_near(to) && is_near(from),
        }
    }

    /// Waits for the queue, and takes the bytes through the host on this thread.
    ///
    /// # Safety
    /// Both places must be valid for `bytes`.
    #[cold]
    pub(crate) unsafe fn relay(
        &self,
        to: Place,
        from: Place,
        bytes: usize,
        completion: Option<Completion>,
    ) -> Result<()> {
        self.synchronize(Listener::NONE)?;
        let start = Timing::now();
        // SAFETY: the caller vouches for both places.
        unsafe { through_host(to, from, bytes) }?;
        if let Some(completion) = completion {
            completion.deliver(Timing { start, end: Timing::now() });
        }
        Ok(())
    }
}

unsafe fn through_host(to: Place, from: Place, bytes: usize) -> Result<()> {
    let mut spare = Vec::<u8>::with_capacity(bytes.min(PIECE_BYTES));
    let middle = Place::Host(spare.as_mut_ptr().expose_provenance());
    let mut starts: Vec<_> = (0..bytes).step_by(PIECE_BYTES).collect();
    // The ranges may overlap.
    if to.address() > from.address() {
        starts.reverse();
    }
    starts.into_iter().try_for_each(|start| {
        let len = PIECE_BYTES.min(bytes - start);
        // SAFETY: the caller vouches for both places, and the spare memory has room for a piece.
        unsafe { leg(middle, from.offset(start), len).and_then(|()| leg(to.offset(start), middle, len)) }
    })
}

/// At most one of the places is on a GPU.
unsafe fn leg(to: Place, from: Place, bytes: usize) -> Result<()> {
    let Some(Place::Device(device, _)) = [to, from].into_iter().find(|place| !place.is_in_process()) else {
        // SAFETY: the caller vouches for both places.
        unsafe { std::ptr::copy::<u8>(at(from.address()), at(to.address()), bytes) };
        return Ok(());
    };
    let stream = started(device)?.backend.create_stream(Progress::WhenWaitedFor)?;
    // SAFETY: the caller vouches for both places, and dropping the stream waits for it too.
    unsafe { stream.submit(&Command::Copy { to, from, bytes, holes: (&[]).into() }, None) }?;
    stream.synchronize()
}

fn started(device: DeviceId) -> Result<std::sync::Arc<crate::running::Running>> {
    let known = Platform::of(device.kind())?.devices().get(device.index());
    known.and_then(crate::Device::running).ok_or(Error::NotStarted { device })
}

//! Copies that a queue's device cannot make itself, such as between two vendors' GPUs.

use crate::backend::{Command, StreamKind};
use crate::started::StartedDevice;
use crate::{Error, Place, Result};
use std::ptr::with_exposed_provenance_mut as at;

/// How much is on the host at a time.
const PIECE_BYTES: usize = 16 << 20;

/// Whether the back end of `device` can make the copy.
#[inline]
pub(crate) fn is_direct(device: &StartedDevice, to: Place, from: Place) -> bool {
    let own = device.id;
    let is_near = |place: Place| place.is_in_process() || matches!(place, Place::Device(id, _) if id == own);
    match (to, from) {
        _ if to.is_in_process() && from.is_in_process() => own.kind().shares_addresses(),
        (Place::Device(first, _), Place::Device(second, _)) if !is_near(to) || !is_near(from) => {
            (first == own || second == own) && device.backend.copies_with(if first == own { second } else { first })
        }
        _ => is_near(to) && is_near(from),
    }
}

/// Takes the bytes through the host, on this thread.
///
/// # Safety
/// Both places must be valid for `bytes`.
pub(crate) unsafe fn through_host(own: &StartedDevice, to: Place, from: Place, bytes: usize) -> Result<()> {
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
        unsafe {
            copy_piece(own, middle, from.offset(start), len)
                .and_then(|()| copy_piece(own, to.offset(start), middle, len))
        }
    })
}

/// At most one of the places is on a GPU.
unsafe fn copy_piece(own: &StartedDevice, to: Place, from: Place, bytes: usize) -> Result<()> {
    let Some(Place::Device(device, _)) = [to, from].into_iter().find(|place| !place.is_in_process()) else {
        // SAFETY: the caller vouches for both places.
        unsafe { std::ptr::copy::<u8>(at(from.address()), at(to.address()), bytes) };
        return Ok(());
    };
    let owner = (own.find_started)(device)?.ok_or(Error::NotStarted { device })?;
    let stream = owner.backend.create_stream(StreamKind::Blocking)?;
    // SAFETY: the caller vouches for both places, and dropping the stream waits for it too.
    unsafe { stream.submit(&Command::Copy { to, from, bytes, holes: (&[]).into() }, None) }?;
    stream.synchronize()
}

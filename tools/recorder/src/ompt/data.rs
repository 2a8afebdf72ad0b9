//! Translates a data operation, from a callback or from a buffer's record.

use super::abi::ASYNC_OPERATION;
use super::devices::is_device;
use offload_trace::{Activity, Event, Language, Phase};
use std::ffi::c_int;

/// The source or destination of a data operation: an address, and the device that it is on.
pub(super) type Side = (u64, c_int);

/// The event, without its ids and names. `kind` is an `ompt_target_data_op_t`, which says which side is the device's.
#[inline(always)]
pub(super) fn data_event(phase: Phase, kind: c_int, from: Side, to: Side, bytes: u64) -> Option<Event> {
    let (activity, (address, device), (host, peer)) = match kind & !ASYNC_OPERATION {
        1 => (Activity::Allocate, to, from),
        2 | 3 if is_device(from.1) && is_device(to.1) => (Activity::PeerCopy, from, to),
        2 => (Activity::Upload, to, from),
        3 => (Activity::Download, from, to),
        4 => (Activity::Free, from, to),
        5 => (Activity::Associate, to, from),
        6 => (Activity::Disassociate, to, from),
        8 => (Activity::Fill, to, from),
        _ => return None,
    };
    let peer = if activity == Activity::PeerCopy { peer } else { 0 };
    Some(Event { address, host, bytes, peer, ..Event::new(phase, Language::OpenMp, activity, device) })
}

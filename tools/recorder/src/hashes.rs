//! Hashes of the bytes that transfers move, for advice. Only the host's end is ever read.
//!
//! An upload's source is hashed as it is submitted. A download may finish long after its callbacks, so it is hashed at
//! a later callback: one that comes after the data has arrived, and before the program can have touched it.

use crate::local::Local;
use crate::thread::record;
use crate::{recording, settings};
use frontend::lock;
use offload_trace::{Activity, Event, Flags, Language, Phase};
use twox_hash::XxHash3_64;

/// Whether `event` is a transfer to hash, with [`record_transfer`].
#[inline]
pub(crate) fn should_hash(event: &Event) -> bool {
    settings::wants_hashes() && matches!(event.activity, Activity::Upload | Activity::Download) && event.host != 0
}

/// When the recorder learns that a download's data has reached the host.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Notice {
    /// Before the program can know of it.
    InTime,
    /// Perhaps after the program has changed or freed the destination.
    Late,
    /// Never, but the data is there when the call returns.
    Never,
}

/// # Safety
/// The transfer's host range must be readable.
unsafe fn hash(transfer: &Event) -> Event {
    let start = std::ptr::with_exposed_provenance(transfer.host as usize);
    // SAFETY: the caller guarantees it.
    let hash = XxHash3_64::oneshot(unsafe { std::slice::from_raw_parts(start, transfer.bytes as usize) });
    Event { hash, ..Event::new(Phase::Hashed, transfer.language, transfer.activity, transfer.device) }
}

/// Records the begin that `describe` makes of `transfer`, and its hash now or later. `notice` matters only for a download.
///
/// # Safety
/// The runtime must be about to do the transfer, and `notice` must describe the later call of [`downloads_finished`].
#[cold]
pub(crate) unsafe fn record_transfer(transfer: &Event, notice: Notice, describe: impl FnOnce(&mut Local) -> Event) {
    let Some(recording) = recording::current() else { return record(describe) };
    let is_upload = transfer.activity == Activity::Upload;
    // This comes first, so that it is not part of the upload's time.
    // SAFETY: the runtime is about to read the same bytes.
    let known = (is_upload && !lock(&recording.downloads).overlap(transfer)).then(|| unsafe { hash(transfer) });
    let mut begin = *transfer;
    record(|local| {
        begin = describe(local);
        begin.flags.set(Flags::HASHED, if is_upload { known.is_some() } else { notice == Notice::InTime });
        begin
    });
    if let Some(known) = known {
        record(|_| Event { id: begin.id, ..known });
    } else if !is_upload && notice != Notice::Never {
        lock(&recording.downloads).add(begin);
    }
}

/// The download with the id `owner` has finished, or all those of the construct with that id.
#[cold]
pub(crate) fn downloads_finished(language: Language, owner: u64) {
    let Some(recording) = recording::current() else { return };
    let downloads = lock(&recording.downloads).take(language, owner);
    for download in downloads.iter().filter(|download| download.flags.contains(Flags::HASHED)) {
        // SAFETY: with `Notice::InTime`, the program has not been able to free or change the destination yet.
        let known = unsafe { hash(download) };
        record(|_| Event { id: download.id, ..known });
    }
}

//! Hashes of the bytes that transfers move, for advice. A device's memory is read only if it is this process's own.
//!
//! An upload's source is hashed as it is submitted. A download may finish long after its callbacks, so it is hashed at
//! a later callback: one that comes after the data has arrived, and before the program can have touched it.
//!
//! The bytes that an operation replaces are hashed too, since equal transfers may each undo a write between them.

use crate::local::Local;
use crate::thread::{annotate, record};
use crate::{recording, settings};
use frontend::lock;
use offload_trace::{Activity, Annotation, Event, Flags, Language, Phase};
use std::sync::LazyLock;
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
/// The range must be readable.
unsafe fn hash_at(start: u64, bytes: u64) -> u64 {
    let start = std::ptr::with_exposed_provenance(start as usize);
    // SAFETY: the caller guarantees it.
    XxHash3_64::oneshot(unsafe { std::slice::from_raw_parts(start, bytes as usize) })
}

/// Before the begin of an upload, or of the release of a mapping, records the hash of its bytes on the device.
///
/// # Safety
/// The runtime must be about to do the operation, on this thread, and on a CPU device or an isolated one.
#[cold]
pub(crate) unsafe fn record_device_bytes(operation: &Event) {
    // OpenACC has one type for both, and an isolated device's memory is another process's.
    static MAY_BE_ISOLATED: LazyLock<bool> = LazyLock::new(|| {
        let kinds = std::env::var_os("OFFLOAD_DEVICE_KINDS").unwrap_or_default();
        kinds.to_string_lossy().to_lowercase().contains("isolated")
    });
    let Event { activity, address, bytes, host, parent, .. } = *operation;
    let is_wanted = activity == Activity::Upload || activity == Activity::Free && (host != 0 || parent != 0);
    if is_wanted && address != 0 && !*MAY_BE_ISOLATED {
        // SAFETY: a CPU device's memory is in this process, and the runtime is about to write or release these bytes.
        annotate(Annotation::Replaced { address, hash: unsafe { hash_at(address, bytes) } });
    }
}

/// # Safety
/// The transfer's host range must be readable.
unsafe fn hash(transfer: &Event) -> Event {
    // SAFETY: the caller guarantees it.
    let hash = unsafe { hash_at(transfer.host, transfer.bytes) };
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
    // On a queue of the C interface, a host function ahead of a download may still write its destination.
    let is_wanted =
        is_upload || notice == Notice::InTime && (transfer.language != Language::Core || transfer.queue.is_none());
    // This comes first, so that it is not part of the transfer's time.
    // SAFETY: the runtime is about to read or write the same bytes.
    let mut known = (is_wanted && !lock(&recording.downloads).overlap(transfer)).then(|| unsafe { hash(transfer) });
    if let Some(Event { hash, .. }) = known.take_if(|_| !is_upload) {
        annotate(Annotation::Replaced { address: transfer.address, hash });
    }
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

//! Hashes of the bytes that transfers move, for advice. Only the host's end is ever read.
//!
//! An upload's source is hashed as it is submitted. A download may land long after its callbacks have ended, so it is
//! hashed at a later callback, by which it must have landed and before which the program cannot have touched it.

use crate::local::{Local, record};
use crate::recording;
use frontend::lock;
use offload_trace::{Activity, Event, Flags, Language, Phase, family};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use twox_hash::XxHash3_64;

static ARE_WANTED: AtomicBool = AtomicBool::new(false);

pub(crate) fn read_setting() {
    ARE_WANTED.store(std::env::var_os(family::ADVISE_VARIABLE).is_some_and(|value| value == "1"), Ordering::Relaxed);
}

#[inline(always)]
pub(crate) fn are_wanted() -> bool {
    ARE_WANTED.load(Ordering::Relaxed)
}

/// Whether `event` is for [`record_transfer`].
#[inline(always)]
pub(crate) fn concern(event: &Event) -> bool {
    are_wanted() && matches!(event.activity, Activity::Upload | Activity::Download) && event.host != 0
}

/// When a download's landing is heard of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Landing {
    /// Before the program can know of it.
    InTime,
    /// Perhaps after the program has changed or freed the destination.
    Late,
    /// Not at all, but it has landed when the call returns.
    Unheard,
}

/// Those that may not have landed.
#[derive(Default)]
pub(crate) struct Downloads {
    /// By the id of their construct, or their own if they name none.
    by_owner: FxHashMap<(Language, u64), Vec<Event>>,
    /// Their sizes, by destination.
    by_host: BTreeMap<(u64, Language, u64), u64>,
    /// At least the size of the largest.
    longest: u64,
}

impl Downloads {
    fn add(&mut self, download: Event) {
        let Event { language, id, parent, host, bytes, .. } = download;
        self.by_owner.entry((language, if parent == 0 { id } else { parent })).or_default().push(download);
        self.by_host.insert((host, language, id), bytes);
        self.longest = self.longest.max(bytes);
    }

    fn take(&mut self, language: Language, owner: u64) -> Vec<Event> {
        let downloads = self.by_owner.remove(&(language, owner)).unwrap_or_default();
        downloads.iter().for_each(|download| _ = self.by_host.remove(&(download.host, language, download.id)));
        if self.by_host.is_empty() {
            self.longest = 0;
        }
        downloads
    }

    /// Whether one of them may yet change what `upload` reads.
    fn feed(&self, upload: &Event) -> bool {
        let key = |host| (host, Language::OpenMp, 0);
        let near = key(upload.host.saturating_sub(self.longest))..key(upload.host.saturating_add(upload.bytes));
        self.by_host.range(near).rev().any(|(&(host, ..), &bytes)| host.saturating_add(bytes) > upload.host)
    }
}

/// # Safety
/// The transfer's host range must be readable.
unsafe fn hash(transfer: &Event) -> Event {
    let start = std::ptr::with_exposed_provenance(transfer.host as usize);
    // SAFETY: the caller vouches for it.
    let hash = XxHash3_64::oneshot(unsafe { std::slice::from_raw_parts(start, transfer.bytes as usize) });
    Event { hash, ..Event::new(Phase::Hashed, transfer.language, transfer.activity, transfer.device) }
}

/// Records the begin that `describe` makes of `transfer`, and sees to its hash. `landing` matters only for a download.
///
/// # Safety
/// The runtime must be about to do the transfer, and `landing` must be true of the later call of [`landed`].
#[cold]
pub(crate) unsafe fn record_transfer(transfer: &Event, landing: Landing, describe: impl FnOnce(&mut Local) -> Event) {
    let Some(recording) = recording::current() else { return record(describe) };
    let is_upload = transfer.activity == Activity::Upload;
    // This comes first, so that it is not part of the upload's time.
    // SAFETY: the runtime is about to read the same bytes.
    let known = (is_upload && !lock(&recording.downloads).feed(transfer)).then(|| unsafe { hash(transfer) });
    let mut begin = *transfer;
    record(|local| {
        begin = describe(local);
        begin.flags.set(Flags::HASHED, if is_upload { known.is_some() } else { landing == Landing::InTime });
        begin
    });
    if let Some(known) = known {
        record(|_| Event { id: begin.id, ..known });
    } else if !is_upload && landing != Landing::Unheard {
        lock(&recording.downloads).add(begin);
    }
}

/// The download with the id `owner` has landed, or all those of the construct with that id.
#[cold]
pub(crate) fn landed(language: Language, owner: u64) {
    let Some(recording) = recording::current() else { return };
    let downloads = lock(&recording.downloads).take(language, owner);
    for download in downloads.iter().filter(|download| download.flags.contains(Flags::HASHED)) {
        // SAFETY: `record_transfer` was promised that the program has not yet got the destination back.
        let known = unsafe { hash(download) };
        record(|_| Event { id: download.id, ..known });
    }
}

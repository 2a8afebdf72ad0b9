//! The downloads whose data may not have reached the host yet.

use offload_trace::{Event, Language};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

#[derive(Default)]
pub(crate) struct Downloads {
    /// By the id of their OpenMP construct, whose end is the only sign that they have arrived, or else by their own.
    by_owner: FxHashMap<(Language, u64), Vec<Event>>,
    /// Their sizes, by destination.
    by_host: BTreeMap<(u64, Language, u64), u64>,
    /// At least the size of the largest.
    longest: u64,
}

impl Downloads {
    pub(crate) fn add(&mut self, download: Event) {
        let Event { language, id, parent, host, bytes, .. } = download;
        let owner = if language == Language::OpenMp && parent != 0 { parent } else { id };
        self.by_owner.entry((language, owner)).or_default().push(download);
        self.by_host.insert((host, language, id), bytes);
        self.longest = self.longest.max(bytes);
    }

    pub(crate) fn take(&mut self, language: Language, owner: u64) -> Vec<Event> {
        let downloads = self.by_owner.remove(&(language, owner)).unwrap_or_default();
        for download in &downloads {
            self.by_host.remove(&(download.host, language, download.id));
        }
        if self.by_host.is_empty() {
            self.longest = 0;
        }
        downloads
    }

    /// Whether one of them may still change the host's end of `transfer`.
    pub(crate) fn overlap(&self, transfer: &Event) -> bool {
        let key = |host| (host, Language::OpenMp, 0);
        let near = key(transfer.host.saturating_sub(self.longest))..key(transfer.host.saturating_add(transfer.bytes));
        self.by_host.range(near).rev().any(|(&(host, ..), &bytes)| host.saturating_add(bytes) > transfer.host)
    }
}

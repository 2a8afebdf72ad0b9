//! One numbering of a process's devices. Each language has its own, and they differ when it has several kinds.

use offload_trace::{Activity, Event, Language, Name, Phase};
use rustc_hash::FxHashMap;

/// If another language's device has taken a number, the language goes into the bits from here up.
const LANGUAGE_SHIFT: u32 = 20;

/// A device's number in its language, and that language if the number alone would be ambiguous.
pub(crate) fn split(device: i32) -> (i32, Option<Language>) {
    let language = Language::from_code(((device >> LANGUAGE_SHIFT) - 1) as u64);
    (if language.is_some() { device & ((1 << LANGUAGE_SHIFT) - 1) } else { device }, language)
}

/// A device keeps the number that it had in the first language to use it.
#[derive(Default)]
pub(crate) struct Numbering {
    /// By kind, and index within the kind.
    known: FxHashMap<(String, u64), i32>,
    owners: FxHashMap<i32, Language>,
    changed: FxHashMap<(Language, i32), i32>,
}

impl Numbering {
    #[inline]
    pub(crate) fn apply(&mut self, names: &[Name], event: &mut Event) {
        if event.activity == Activity::Initialize && event.phase != Phase::End && event.device >= 0 {
            self.learn(names, event);
        }
        if !self.changed.is_empty() {
            (event.device, event.peer) =
                (self.number(event.language, event.device), self.number(event.language, event.peer));
        }
    }

    /// The number of what `language` calls `device`.
    #[inline]
    pub(crate) fn number(&self, language: Language, device: i32) -> i32 {
        self.changed.get(&(language, device)).copied().unwrap_or(device)
    }

    #[cold]
    fn learn(&mut self, names: &[Name], initialize: &Event) {
        let Event { language, device, name, bytes: index, .. } = *initialize;
        let name = (name.0 as usize).checked_sub(1).and_then(|position| names.get(position));
        let kind = name.and_then(|name| name.text.split(' ').next()).unwrap_or_default();
        let choose = || match *self.owners.entry(device).or_insert(language) {
            owner if owner == language => device,
            _ => device | (language as i32 + 1) << LANGUAGE_SHIFT,
        };
        let number = *self.known.entry((kind.to_owned(), index)).or_insert_with(choose);
        if number != device {
            self.changed.insert((language, device), number);
        }
    }
}

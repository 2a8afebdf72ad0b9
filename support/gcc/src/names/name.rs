//! Names that last as long as the process. A label's word is the address of one.

use frontend::sync::Mutex;
use frontend::{intern, lock};
use host_process::cache::{CacheKey, DirectMapped};
use liboffload::{Label, Variable};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::CStr;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Name {
    text: &'static CStr,
    declared_at: Option<&'static CStr>,
}

struct Names {
    all: BTreeSet<&'static Name>,
    by_word: BTreeMap<usize, &'static CStr>,
}

static NAMES: Mutex<Names> = Mutex::new(Names { all: BTreeSet::new(), by_word: BTreeMap::new() });

/// The same arguments always give the same word.
pub(super) fn label(text: &str, declared_at: Option<&str>) -> Label {
    let name = Name { text: intern(text), declared_at: declared_at.map(intern) };
    let mut names = lock(&NAMES);
    let kept = names.all.get(&name).copied().unwrap_or_else(|| Box::leak(Box::new(name)));
    let word = std::ptr::from_ref(kept).expose_provenance();
    names.all.insert(kept);
    names.by_word.insert(word, kept.text);
    Label::new(word, decode)
}

fn decode(word: usize) -> Option<Variable> {
    // SAFETY: a label passes only its own word, and no name is ever freed.
    let name = unsafe { &*std::ptr::with_exposed_provenance::<Name>(word) };
    let text = |text: &CStr| text.to_string_lossy().into_owned();
    Some(Variable { name: text(name.text), declared_at: name.declared_at.map(text) })
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Word(usize);

impl CacheKey for Word {
    fn slot(self) -> usize {
        self.0 / size_of::<Name>()
    }
}

/// The name in any front end's label, as a C string that lasts as long as the process.
pub fn c_name(label: Label) -> Option<&'static CStr> {
    thread_local! {
        static RECENT: DirectMapped<Word, Option<&'static CStr>, 64> = const { DirectMapped::filled_with(Word(0), None) };
    }
    let word = Word(label.word());
    RECENT.with(|recent| recent.get(word)).unwrap_or_else(|| {
        let own = lock(&NAMES).by_word.get(&word.0).copied();
        // Another front end's word may stand for something else later, so it is not remembered.
        let Some(own) = own else { return label.variable().map(|variable| intern(&variable.name)) };
        RECENT.with(|recent| recent.insert(word, Some(own)));
        Some(own)
    })
}

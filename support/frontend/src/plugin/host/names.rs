//! Names as C strings that last. Decoding one takes longer than most operations, so each thread caches them.

use crate::intern::intern;
use crate::sync::{Mutex, lock};
use host_process::cache::{CacheKey, DirectMapped};
use liboffload::Label;
use offload_plugin::Text;
use std::collections::BTreeMap;
use std::ffi::CStr;
use std::sync::atomic::{AtomicU64, Ordering};

/// A variable's name, and where it is declared.
type Names = [Text; 2];

/// How often [`forget_names`] has been called.
static GENERATION: AtomicU64 = AtomicU64::new(0);
static VARIABLES: Mutex<BTreeMap<[usize; 2], Names>> = Mutex::new(BTreeMap::new());

/// To be called when a library that labels point into is unloaded, since another may take its place.
pub fn forget_names() {
    let mut variables = lock(&VARIABLES);
    variables.clear();
    GENERATION.fetch_add(1, Ordering::Release);
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct LabelKey {
    identity: [usize; 2],
    generation: u64,
}

impl CacheKey for LabelKey {
    #[inline]
    fn slot(self) -> usize {
        let [word, _] = self.identity;
        word ^ word >> 4 ^ word >> 10
    }
}

#[inline]
pub(super) fn variable(label: Label) -> Names {
    const UNUSED: LabelKey = LabelKey { identity: [0; 2], generation: 0 };
    thread_local! {
        static RECENT: DirectMapped<LabelKey, Names, 64> = const { DirectMapped::filled_with(UNUSED, [Text::NONE; 2]) };
    }
    let key = LabelKey { identity: label.identity(), generation: GENERATION.load(Ordering::Acquire) };
    RECENT.with(|recent| recent.get_or_insert_with(key, || shared_variable(label)))
}

#[inline(never)]
fn shared_variable(label: Label) -> Names {
    if let Some(&known) = lock(&VARIABLES).get(&label.identity()) {
        return known;
    }
    let names = label.variable().map_or([Text::NONE; 2], |variable| {
        [Text::new(intern(&variable.name)), variable.declared_at.as_deref().map(intern).into()]
    });
    lock(&VARIABLES).insert(label.identity(), names);
    names
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Address(usize);

impl CacheKey for Address {
    #[inline]
    fn slot(self) -> usize {
        self.0 ^ self.0 >> 4 ^ self.0 >> 9
    }
}

/// A lasting copy of the name of a kernel or construct, or none if it is empty.
pub fn text(name: &str) -> Text {
    thread_local! {
        static RECENT: DirectMapped<Address, &'static CStr, 32> = const { DirectMapped::filled_with(Address(0), c"") };
    }
    if name.is_empty() {
        return Text::NONE;
    }
    let address = Address(name.as_ptr().addr());
    Text::new(RECENT.with(|recent| {
        // The address may have been another name's.
        recent.get(address).filter(|known| known.to_bytes() == name.as_bytes()).unwrap_or_else(|| {
            let interned = intern(name);
            recent.insert(address, interned);
            interned
        })
    }))
}

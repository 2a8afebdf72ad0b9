//! Names as C strings that last. Decoding one takes longer than most operations, so they are cached.

use crate::intern::intern;
use crate::sync::{Mutex, lock};
use host_process::cache::{CacheKey, DirectMapped};
use liboffload::Label;
use offload_plugin::Text;
use std::collections::BTreeMap;
use std::ffi::CStr;
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};

/// A variable's name, and where it is declared.
type Names = [Text; 2];

/// A label's identity, and what it decodes to.
struct Decoded([usize; 2], Names);

const SLOTS: usize = 1 << 11;
/// How many slots, from its own on, a label may be in.
const PROBES: usize = 4;

/// In front of `VARIABLES`, and written only under its lock. All threads share it, which spares them a thread-local's look-up.
static RECENT_VARIABLES: [AtomicPtr<Decoded>; SLOTS] = [const { AtomicPtr::new(ptr::null_mut()) }; _];
static VARIABLES: Mutex<Variables> = Mutex::new(Variables { current: BTreeMap::new(), kept: BTreeMap::new() });

struct Variables {
    current: BTreeMap<[usize; 2], &'static Decoded>,
    /// All that there have been, by their contents, so that loading a library again and again takes no more memory.
    kept: BTreeMap<[[usize; 2]; 2], &'static Decoded>,
}

/// To be called when a library that labels point into is unloaded, since another may take its place.
pub fn forget_names() {
    let mut variables = lock(&VARIABLES);
    for identity in std::mem::take(&mut variables.current).into_keys() {
        (0..PROBES).for_each(|probe| slot(identity, probe).store(ptr::null_mut(), Ordering::Release));
    }
}

#[inline]
fn slot([word, _]: [usize; 2], probe: usize) -> &'static AtomicPtr<Decoded> {
    // Words are addresses of strings, or of small structures.
    &RECENT_VARIABLES[(word / 8 + probe) % SLOTS]
}

#[inline]
fn recent(identity: [usize; 2], probe: usize) -> Option<&'static Decoded> {
    // SAFETY: a slot is null or has a `&'static Decoded`.
    let decoded = unsafe { slot(identity, probe).load(Ordering::Acquire).as_ref() }?;
    (decoded.0[0] == identity[0] && decoded.0[1] == identity[1]).then_some(decoded)
}

/// The name of a label's variable, and where that is declared. Equal strings have the same address.
#[inline]
pub fn variable(label: Label) -> Names {
    recent(label.identity(), 0).unwrap_or_else(|| look_up(label)).1
}

#[cold]
#[inline(never)]
fn look_up(label: Label) -> &'static Decoded {
    let identity = label.identity();
    if let Some(decoded) = (1..PROBES).find_map(|probe| recent(identity, probe)) {
        return decoded;
    }
    let known = lock(&VARIABLES).current.get(&identity).map(|decoded| decoded.1);
    let names = known.unwrap_or_else(|| {
        label.variable().map_or([Text::NONE; 2], |variable| {
            [Text::new(intern(&variable.name)), variable.declared_at.as_deref().map(intern).into()]
        })
    });
    let mut variables = lock(&VARIABLES);
    let contents = [identity, names.map(|name| name.as_ptr().addr())];
    let decoded = *variables.kept.entry(contents).or_insert_with(|| Box::leak(Box::new(Decoded(identity, names))));
    variables.current.insert(identity, decoded);
    let free = (0..PROBES).find(|&probe| slot(identity, probe).load(Ordering::Relaxed).is_null());
    slot(identity, free.unwrap_or(0)).store(ptr::from_ref(decoded).cast_mut(), Ordering::Release);
    decoded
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

//! What each thread has to itself: its stream, and the numbers of the names and places that it has met.

use crate::recording::{self, Recording};
use frontend::lock;
use host_process::cache::{CacheKey, DirectMapped};
use host_process::without_cancellation;
use offload_trace::{Event, NameId, Site, SiteId, Stream};
use rustc_hash::FxHashMap;
use std::cell::Cell;
use std::ffi::{c_char, c_void};
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

// Without a destructor, so that it still works while the process ends.
thread_local!(static CURRENT: Cell<*mut Local> = const { Cell::new(ptr::null_mut()) });

/// Counts loads of device code, after which a code address may mean another place.
static LOADS: AtomicU64 = AtomicU64::new(0);

/// A runtime's C string, or null. It is known by its address, so it must last and not change.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub(crate) struct Text(*const c_char);

// SAFETY: it points at constant data.
unsafe impl Send for Text {}

impl Text {
    pub(crate) const NONE: Self = Self(ptr::null());

    pub(crate) fn read(self) -> String {
        // SAFETY: only a runtime makes one that is not null, and it passes a C string.
        unsafe { frontend::abi::string(self.0) }.unwrap_or_default().to_string_lossy().into_owned()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct NameKey {
    text: Text,
    declared_at: Text,
}

impl CacheKey for NameKey {
    /// The allocator's addresses are multiples of 16.
    #[inline]
    fn slot(self) -> usize {
        self.text.0.addr() / 16
    }
}

pub(crate) struct Local {
    stream: Stream,
    recording: &'static Recording,
    last_id: u64,
    names: FxHashMap<NameKey, NameId>,
    /// Takes half as long as `names`.
    recent_names: DirectMapped<NameKey, NameId, 256>,
    sites: FxHashMap<(Text, u32, Text), SiteId>,
    callers: FxHashMap<(usize, u64), SiteId>,
}

/// Records the event that `describe` gives. That must not call anything that raises events.
#[inline(always)]
pub(crate) fn record(describe: impl FnOnce(&mut Local) -> Event) {
    // SAFETY: it is this thread's alone, and no other borrow is live, since `describe` does not come back here.
    if let Some(local) = unsafe { CURRENT.get().as_mut() }.or_else(attach) {
        let event = describe(local);
        local.stream.write(&event);
    }
}

pub(crate) fn notice_load() {
    LOADS.fetch_add(1, Ordering::Relaxed);
}

pub(crate) fn forget() {
    CURRENT.set(ptr::null_mut());
}

#[cold]
fn attach() -> Option<&'static mut Local> {
    static KEY: OnceLock<libc::pthread_key_t> = OnceLock::new();
    let recording = without_cancellation(recording::begin)?;
    let mut spare = lock(&recording.spare).pop();
    spare.iter_mut().for_each(|local| local.stream.adopt());
    CURRENT.set(spare.unwrap_or_else(|| Box::leak(Box::new(Local::new(recording)))));
    // SAFETY: the key's value only has to be non-null for `detach` to run, and the local was just given to this thread.
    unsafe {
        let key = KEY.get_or_init(|| {
            let mut key = libc::pthread_key_t::MAX;
            libc::pthread_key_create(&raw mut key, Some(detach));
            key
        });
        libc::pthread_setspecific(*key, ptr::dangling());
        CURRENT.get().as_mut()
    }
}

/// Passes an ending thread's stream on, so that a trace's size does not grow with the threads that came and went.
extern "C" fn detach(_: *mut c_void) {
    // SAFETY: it was this thread's, which gives it up here.
    if let Some(local) = unsafe { CURRENT.replace(ptr::null_mut()).as_mut() } {
        lock(&local.recording.spare).push(local);
    }
}

impl Local {
    fn new(recording: &'static Recording) -> Self {
        let (names, sites, callers) = Default::default();
        let recent_names =
            DirectMapped::filled_with(NameKey { text: Text::NONE, declared_at: Text::NONE }, NameId::NONE);
        Self { stream: recording.writer.stream(), recording, last_id: 0, names, recent_names, sites, callers }
    }

    /// An id that nothing else has. Threads take them in blocks, so as not to share a counter.
    #[inline(always)]
    pub(crate) fn new_id(&mut self) -> u64 {
        const BLOCK: u64 = 1 << 16;
        static NEXT_BLOCK: AtomicU64 = AtomicU64::new(0);
        if self.last_id.is_multiple_of(BLOCK) {
            self.last_id = NEXT_BLOCK.fetch_add(BLOCK, Ordering::Relaxed);
        }
        self.last_id += 1;
        self.last_id
    }

    /// For a text that is gone after the callback.
    pub(crate) fn passing_name(&self, text: &str) -> NameId {
        if text.is_empty() { NameId::NONE } else { self.recording.writer.name(text, "") }
    }

    #[inline(always)]
    pub(crate) fn name(&mut self, text: Text, declared_at: Text) -> NameId {
        if text == Text::NONE {
            return NameId::NONE;
        }
        let key = NameKey { text, declared_at };
        self.recent_names.get(key).unwrap_or_else(|| self.look_up_name(key))
    }

    #[inline(never)]
    fn look_up_name(&mut self, key: NameKey) -> NameId {
        let define = || self.recording.writer.name(&key.text.read(), &key.declared_at.read());
        let name = *self.names.entry(key).or_insert_with(define);
        self.recent_names.insert(key, name);
        name
    }

    /// The runtime's name for a variable, or else that of the static one at `host`.
    #[inline(always)]
    pub(crate) fn variable(&mut self, text: Text, declared_at: Text, host: usize) -> NameId {
        match self.name(text, declared_at) {
            NameId::NONE => self.recording.symbols.variable(host, &self.recording.writer),
            name => name,
        }
    }

    #[inline(always)]
    pub(crate) fn site(&mut self, file: Text, line: u32, function: Text) -> SiteId {
        if (file, function) == (Text::NONE, Text::NONE) {
            return SiteId::NONE;
        }
        let define = || self.recording.site(Site { file: file.read(), line, function: function.read() });
        *self.sites.entry((file, line, function)).or_insert_with(define)
    }

    /// The place of the call that returns to `address`.
    pub(crate) fn caller(&mut self, address: usize) -> SiteId {
        if address == 0 {
            return SiteId::NONE;
        }
        let define = || self.recording.site(self.recording.symbols.caller(address));
        *self.callers.entry((address, LOADS.load(Ordering::Relaxed))).or_insert_with(define)
    }
}

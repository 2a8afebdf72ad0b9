//! One thread's state: its stream, and its caches of the trace's numbers for names and places.

use crate::callers::Walker;
use crate::conditions;
use crate::output::Output;
use crate::text::Text;
use host_process::cache::{CacheKey, DirectMapped};
use offload_trace::{Annotation, NameId, Site, SiteId, Stream};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::atomic::{AtomicU64, Ordering};

/// Counts loads of device code, after which a code address may mean another place.
static LOADS: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct NameKey {
    text: Text,
    declared_at: Text,
}

impl CacheKey for NameKey {
    /// The allocator's addresses are multiples of 16.
    #[inline]
    fn slot(self) -> usize {
        self.text.address() / 16
    }
}

pub(crate) struct Local {
    pub(crate) stream: Stream,
    output: &'static Output,
    last_id: u64,
    names: FxHashMap<NameKey, NameId>,
    /// In front of `names`, whose look-up takes twice as long.
    recent_names: DirectMapped<NameKey, NameId, 256>,
    sites: FxHashMap<(Text, u32, Text), SiteId>,
    callers: FxHashMap<(usize, u64), SiteId>,
    /// The places whose directives have been looked for.
    directives: FxHashSet<SiteId>,
    walker: Walker,
    /// The last task that has started on this thread, and its place.
    task: (u64, SiteId),
}

pub(crate) fn invalidate_callers() {
    LOADS.fetch_add(1, Ordering::Relaxed);
}

impl Local {
    pub(crate) fn new(output: &'static Output) -> Self {
        let recent_names =
            DirectMapped::filled_with(NameKey { text: Text::NONE, declared_at: Text::NONE }, NameId::NONE);
        Self {
            stream: output.writer.stream(),
            output,
            last_id: 0,
            names: FxHashMap::default(),
            recent_names,
            sites: FxHashMap::default(),
            callers: FxHashMap::default(),
            directives: FxHashSet::default(),
            walker: Walker::default(),
            task: (0, SiteId::NONE),
        }
    }

    /// An id that nothing else has. Threads take them in blocks, so as not to share a counter.
    #[inline]
    pub(crate) fn new_id(&mut self) -> u64 {
        const BLOCK: u64 = 1 << 16;
        static NEXT_BLOCK: AtomicU64 = AtomicU64::new(0);
        if self.last_id.is_multiple_of(BLOCK) {
            self.last_id = NEXT_BLOCK.fetch_add(BLOCK, Ordering::Relaxed);
        }
        self.last_id += 1;
        self.last_id
    }

    /// For a string that does not outlast the callback, and so cannot be cached by its address.
    pub(crate) fn uncached_name(&self, text: &str) -> NameId {
        if text.is_empty() { NameId::NONE } else { self.output.writer.name(text, "") }
    }

    #[inline]
    pub(crate) fn name(&mut self, text: Text, declared_at: Text) -> NameId {
        if text == Text::NONE {
            return NameId::NONE;
        }
        let key = NameKey { text, declared_at };
        self.recent_names.get(key).unwrap_or_else(|| self.look_up_name(key))
    }

    #[cold]
    #[inline(never)]
    fn look_up_name(&mut self, key: NameKey) -> NameId {
        let define = || self.output.writer.name(&key.text.read(), &key.declared_at.read());
        let name = *self.names.entry(key).or_insert_with(define);
        self.recent_names.insert(key, name);
        name
    }

    /// The runtime's name for a variable, or else that of the static one at `host`.
    #[inline(always)]
    pub(crate) fn variable(&mut self, text: Text, declared_at: Text, host: usize) -> NameId {
        match self.name(text, declared_at) {
            NameId::NONE => self.output.symbols.variable(host, &self.output.writer),
            name => name,
        }
    }

    #[inline(always)]
    pub(crate) fn site(&mut self, file: Text, line: u32, function: Text) -> SiteId {
        if (file, function) == (Text::NONE, Text::NONE) {
            return SiteId::NONE;
        }
        let define = || self.output.site(Site { file: file.read(), line, function: function.read() });
        *self.sites.entry((file, line, function)).or_insert_with(define)
    }

    /// Notes the condition of the directive at `id`, whose call returns to `code` unless that is 0.
    #[cold]
    pub(crate) fn note_directive(&mut self, id: SiteId, file: Text, line: u32, code: usize) {
        if id == SiteId::NONE || !self.directives.insert(id) {
            return;
        }
        let site = if file == Text::NONE && code != 0 {
            self.output.symbols.caller(code)
        } else {
            Site { file: file.read(), line, function: String::new() }
        };
        if let Some(condition) = conditions::at(&site, code, &self.output.symbols) {
            self.output.writer.condition(id, condition);
        }
    }

    /// The place of a construct or routine that this thread has called itself, with its callers if those are recorded.
    #[inline(always)]
    pub(crate) fn with_callers(&mut self, site: SiteId) -> SiteId {
        self.output.callers.as_ref().map_or(site, |callers| callers.of_this_thread(site, &mut self.walker, self.output))
    }

    /// This thread issues a deferred construct or routine.
    pub(crate) fn create_task(&mut self, id: u64) {
        if let Some(callers) = &self.output.callers {
            callers.note_task(id, &mut self.walker);
        }
        self.stream.annotate(&Annotation::TaskCreated { id });
    }

    /// Like [`Self::with_callers`], just before an event of that task. A routine's task may have several.
    pub(crate) fn start_task(&mut self, id: u64, site: SiteId) -> SiteId {
        if self.task.0 != id {
            self.task = (id, self.output.callers.as_ref().map_or(site, |own| own.of_task(site, id, self.output)));
            self.stream.annotate(&Annotation::TaskStarted { id });
        }
        self.task.1
    }

    /// The place of the call that returns to `address`.
    pub(crate) fn caller(&mut self, address: usize) -> SiteId {
        if address == 0 {
            return SiteId::NONE;
        }
        let define = || self.output.site(self.output.symbols.caller(address));
        *self.callers.entry((address, LOADS.load(Ordering::Relaxed))).or_insert_with(define)
    }
}

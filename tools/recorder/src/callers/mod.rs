//! Call paths, for `offload record --callers`. Each path of calls to a construct or routine is a place of its own.

mod frames;
mod walk;

pub(crate) use walk::Walker;

use crate::output::Output;
use crate::settings;
use frontend::{line, lock};
use offload_trace::{Site, SiteId};
use rustc_hash::FxHashMap;
use std::sync::Mutex;
use walk::Stack;

/// It bounds the trace and the memory of a program whose paths multiply.
const MOST_PATHS: usize = 1 << 16;

/// The paths that all threads have met.
pub(crate) struct Callers {
    /// The most callers that a path has.
    depth: usize,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    /// The places without callers.
    sites: FxHashMap<SiteId, Site>,
    paths: FxHashMap<SiteId, FxHashMap<Stack, SiteId>>,
    count: usize,
    has_warned: bool,
    /// Where each task was issued, until it starts.
    tasks: FxHashMap<u64, Stack>,
}

impl Callers {
    /// `None` unless the user has asked for them.
    pub(crate) fn if_wanted() -> Option<Self> {
        let depth = Some(settings::callers()).filter(|&depth| depth > 0)?;
        Some(Self { depth, known: Mutex::default() })
    }

    pub(crate) fn note_site(&self, id: SiteId, site: Site) {
        lock(&self.known).sites.insert(id, site);
    }

    /// Keeps this thread's calls for a task that it issues.
    pub(crate) fn note_task(&self, id: u64, walker: &mut Walker) {
        let stack = walker.walk(self.depth).clone();
        lock(&self.known).tasks.insert(id, stack);
    }

    /// `site`, with the calls that this thread is in.
    #[inline(never)]
    pub(crate) fn of_this_thread(&self, site: SiteId, walker: &mut Walker, output: &Output) -> SiteId {
        self.path(site, walker.walk(self.depth), output)
    }

    /// `site`, with the calls that issued the task.
    #[inline(never)]
    pub(crate) fn of_task(&self, site: SiteId, id: u64, output: &Output) -> SiteId {
        let stack = lock(&self.known).tasks.remove(&id);
        stack.map_or(site, |stack| self.path(site, &stack, output))
    }

    fn path(&self, site: SiteId, stack: &Stack, output: &Output) -> SiteId {
        let mut known = lock(&self.known);
        if let Some(&path) = known.paths.get(&site).and_then(|paths| paths.get(stack)) {
            return path;
        }
        if known.count >= MOST_PATHS {
            let has_warned = std::mem::replace(&mut known.has_warned, true);
            drop(known);
            if !has_warned {
                line(format_args!(
                    "warning: there are over {MOST_PATHS} call paths, and later ones are recorded without callers; \
                     give --callers a smaller depth"
                ));
            }
            return site;
        }
        let own = known.sites.get(&site).cloned();
        // Reading debug information takes the loader's lock, under which a constructor may be offloading.
        drop(known);
        let path = frames::define(own, &stack.return_addresses, self.depth, output);
        let mut known = lock(&self.known);
        known.count += 1;
        known.paths.entry(site).or_default().insert(stack.clone(), path);
        path
    }
}

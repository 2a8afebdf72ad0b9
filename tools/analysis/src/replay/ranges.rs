//! The program's own ranges: which are open, and which of them a construct is issued in.

use super::{Observer, Range, RangeKind, Stack};
use crate::Result;
use offload_trace::NameId;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// No program has more open at once, in a thread or for the process, unless it forgets to end them.
pub(crate) const MAX_OPEN_RANGES: usize = 250;

/// A set of names of ranges. The default is the empty one.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Scope {
    number: u32,
    is_selected: bool,
}

impl Scope {
    /// Whether one of its names is of a range that the user has asked for.
    pub(super) fn is_selected(self) -> bool {
        self.is_selected
    }
}

/// Each scope is an earlier one, with one more name.
#[derive(Default)]
pub(crate) struct Scopes {
    parts: Vec<(Scope, NameId)>,
    known: FxHashMap<(Scope, NameId), Scope>,
    selected: FxHashSet<NameId>,
}

impl Scopes {
    /// `None` for the empty scope.
    fn split(&self, scope: Scope) -> Option<(Scope, NameId)> {
        self.parts.get((scope.number as usize).checked_sub(1)?).copied()
    }

    pub(crate) fn names(&self, scope: Scope) -> impl Iterator<Item = NameId> {
        std::iter::successors(self.split(scope), |&(outer, _)| self.split(outer)).map(|(_, name)| name)
    }

    fn with(&mut self, outer: Scope, name: NameId) -> Scope {
        if let Some(&known) = self.known.get(&(outer, name)) {
            return known;
        }
        let scope = if self.names(outer).any(|known| known == name) {
            outer
        } else {
            self.parts.push((outer, name));
            Scope { number: self.parts.len() as u32, is_selected: outer.is_selected || self.selected.contains(&name) }
        };
        self.known.insert((outer, name), scope);
        scope
    }
}

#[derive(Default)]
struct ThreadRanges {
    open: Vec<Range>,
    /// By domain, the pushes beyond the limit that are still to be popped.
    excess: FxHashMap<u32, u64>,
}

#[derive(Default)]
pub(super) struct Ranges {
    main_thread: u32,
    threads: BTreeMap<u32, ThreadRanges>,
    /// The process's ranges, each with its id, by the number of its stack.
    shared: Vec<Option<(u64, Range)>>,
    /// The last thread that was asked about, and its answer, unless a range has begun or ended since.
    last: Option<(u32, Scope)>,
    pub(super) scopes: Scopes,
    /// How many were left out because too many were open.
    pub(super) dropped: u64,
}

impl Ranges {
    pub(super) fn new(main_thread: u32, selected: FxHashSet<NameId>) -> Self {
        Self { main_thread, scopes: Scopes { selected, ..Scopes::default() }, ..Self::default() }
    }

    /// A thread that is in no range of its own works for the main thread, as those of a parallel region do.
    #[inline]
    pub(super) fn scope(&mut self, thread: u32) -> Scope {
        if self.threads.is_empty() && self.shared.is_empty() {
            return Scope::default();
        }
        if let Some((_, scope)) = self.last.filter(|&(last, _)| last == thread) {
            return scope;
        }
        let own = self.threads.get(&thread).or_else(|| self.threads.get(&self.main_thread));
        let open =
            self.shared.iter().flatten().map(|(_, range)| range).chain(own.into_iter().flat_map(|own| &own.open));
        let scope = open.fold(Scope::default(), |scope, range| self.scopes.with(scope, range.name));
        self.last = Some((thread, scope));
        scope
    }

    /// `None` if it is left out.
    pub(super) fn push(
        &mut self,
        thread: u32,
        domain: u32,
        kind: RangeKind,
        name: NameId,
        begin: u64,
    ) -> Option<Range> {
        let (own, stack) = (self.threads.entry(thread).or_default(), Stack::Thread { id: thread, domain });
        if own.open.len() == MAX_OPEN_RANGES || own.excess.contains_key(&domain) {
            *own.excess.entry(domain).or_default() += 1;
            self.dropped += 1;
            return None;
        }
        let depth = own.open.iter().filter(|range| range.stack == stack).count() as u8;
        own.open.push(Range { kind, name, stack, depth, begin });
        self.last = None;
        own.open.last().copied()
    }

    pub(super) fn pop(&mut self, thread: u32, domain: u32) -> Option<Range> {
        let own = self.threads.get_mut(&thread)?;
        if let Some(excess) = own.excess.remove(&domain) {
            own.excess.extend((excess > 1).then_some((domain, excess - 1)));
            return None;
        }
        let position = own.open.iter().rposition(|range| range.stack == Stack::Thread { id: thread, domain })?;
        let range = own.open.remove(position);
        if own.open.is_empty() && own.excess.is_empty() {
            self.threads.remove(&thread);
        }
        self.last = None;
        Some(range)
    }

    pub(super) fn start(&mut self, id: u64, name: NameId, begin: u64) -> Option<Range> {
        let slot = self.shared.iter().position(Option::is_none).unwrap_or(self.shared.len());
        if slot == MAX_OPEN_RANGES {
            self.dropped += 1;
            return None;
        }
        let range = Range { kind: RangeKind::Range, name, stack: Stack::Process(slot), depth: 0, begin };
        self.shared.resize(self.shared.len().max(slot + 1), None);
        (self.shared[slot], self.last) = (Some((id, range)), None);
        Some(range)
    }

    pub(super) fn end(&mut self, id: u64) -> Option<Range> {
        self.last = None;
        self.shared.iter_mut().find_map(|slot| slot.take_if(|(own, _)| *own == id)).map(|(_, range)| range)
    }

    pub(super) fn close_all(&mut self, end: u64, observer: &mut impl Observer) -> Result<()> {
        let of_threads = std::mem::take(&mut self.threads).into_values().flat_map(|own| own.open.into_iter().rev());
        let shared = self.shared.drain(..).flatten().map(|(_, range)| range);
        of_threads.chain(shared).try_for_each(|range| observer.close_range(&range, end))
    }
}

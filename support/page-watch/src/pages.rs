//! The watched pages. Each is closed, or else open for a while.

use crate::mappings::{Mappings, Rights};
use crate::Memory;
use crate::runs::Runs;
use host_process::arch::{SystemCall, page_floor, page_size};
use std::ops::Range;

pub(crate) const EVERYTHING: Range<usize> = 0..usize::MAX;

/// The pages that have any of these bytes.
pub(crate) fn pages_of(bytes: Range<usize>) -> Range<usize> {
    if bytes.is_empty() { 0..0 } else { page_floor(bytes.start)..page_floor(bytes.end.saturating_add(page_size() - 1)) }
}

pub(crate) struct Pages {
    closed: Runs<Rights>,
    open: Runs<Rights>,
    /// Those that have been open while another thread ran, since they were last asked for.
    exposed: Runs<()>,
    mappings: Mappings,
    /// How many times pages have been opened.
    pub(crate) openings: u64,
    /// Whether a page that was asked for has gone unwatched.
    pub(crate) has_lost_any: bool,
}

fn protect(pages: Range<usize>, rights: Rights) -> bool {
    // SAFETY: the pages are watched ones, whose faults are handled, and they get back the rights that they had.
    unsafe { SystemCall::new(libc::SYS_mprotect, [pages.start, pages.len(), rights.0 as usize]).make_directly() == 0 }
}

impl Pages {
    pub(crate) const fn new() -> Self {
        Self {
            closed: Runs::new(),
            open: Runs::new(),
            exposed: Runs::new(),
            mappings: Mappings::new(),
            openings: 0,
            has_lost_any: false,
        }
    }

    pub(crate) fn is_any_watched(&self, pages: Range<usize>) -> bool {
        self.closed.within(pages.clone()).chain(self.open.within(pages)).next().is_some()
    }

    pub(crate) fn is_any_open(&self) -> bool {
        self.open.within(EVERYTHING).next().is_some()
    }

    /// New ones start open.
    pub(crate) fn watch(&mut self, pages: Range<usize>, memory: Memory) {
        if memory == Memory::Program && !self.mappings.knows(pages.clone()) {
            self.open(EVERYTHING);
            self.mappings.read();
        }
        self.exposed.remove(pages.clone());
        let Self { closed, open, mappings, .. } = self;
        let mut watched = 0;
        let mut add = |part: Range<usize>, rights| {
            // The other half is for the runs that get split.
            if closed.is_half_full() || open.is_half_full() {
                return watched += closed.within(part).map(|(part, _)| part.len()).sum::<usize>();
            }
            watched += part.len();
            let mut start = part.start;
            for (next, _) in closed.within(part.clone()) {
                _ = open.set(start..next.start, Some(rights));
                start = next.end;
            }
            _ = open.set(start..part.end, Some(rights));
        };
        match memory {
            Memory::Program => mappings.watchable(pages.clone()).for_each(|(part, rights)| add(part, rights)),
            Memory::Own => add(pages.clone(), Rights::DATA),
        }
        self.has_lost_any |= watched < pages.len();
    }

    pub(crate) fn expose(&mut self, pages: Range<usize>) {
        for (part, _) in self.open.within(pages) {
            if self.exposed.set(part, Some(())).is_err() {
                _ = self.exposed.set(EVERYTHING, Some(()));
            }
        }
    }

    pub(crate) fn was_exposed(&self, pages: Range<usize>) -> bool {
        self.exposed.within(pages).next().is_some()
    }

    pub(crate) fn unwatch(&mut self, pages: Range<usize>) {
        self.open(pages.clone());
        self.has_lost_any |= self.open.remove(pages.clone()) != pages;
    }

    /// The program is about to unmap them, or to change their protection.
    pub(crate) fn forget(&mut self, pages: Range<usize>) {
        self.unwatch(pages.clone());
        self.mappings.forget(pages);
    }

    pub(crate) fn open(&mut self, pages: Range<usize>) {
        while let Some((part, rights)) = { self.closed.within(pages.clone()).next() } {
            let part = self.closed.remove(part);
            self.openings += 1;
            // Splitting a mapping fails if the process has too many. Opening whole runs joins some again.
            if !protect(part.clone(), rights) && pages != EVERYTHING {
                self.open(EVERYTHING);
                protect(part.clone(), rights);
            }
            self.has_lost_any |= self.open.set(part, Some(rights)).is_err();
        }
    }

    /// Opens the closed pages that lie in one run with `address`, and within `reach` bytes of it.
    pub(crate) fn open_around(&mut self, address: usize, reach: usize) {
        let near = pages_of(address.saturating_sub(reach)..address.saturating_add(reach));
        if let Some((run, _)) = { self.closed.within(near).find(|(run, _)| run.contains(&address)) } {
            self.open(run);
        }
    }

    /// Closes all that are open. `first_in_use` gives the lowest range of pages that must stay so, among those it gets.
    pub(crate) fn close(&mut self, first_in_use: impl Fn(&Range<usize>) -> Option<Range<usize>>) {
        let mut from = 0;
        while let Some((run, rights)) = { self.open.within(from..usize::MAX).next() } {
            let in_use = first_in_use(&run).unwrap_or(run.end..run.end);
            from = in_use.end.min(run.end);
            let part = run.start..in_use.start;
            self.expose(in_use);
            if part.is_empty() {
                continue;
            }
            self.has_lost_any |= self.open.remove(part.clone()) != part;
            if self.closed.set(part.clone(), Some(rights)).is_err() || !protect(part.clone(), Rights::NONE) {
                protect(self.closed.remove(part), rights);
                self.has_lost_any = true;
            }
        }
    }
}

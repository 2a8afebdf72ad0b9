//! Decides, for one kernel and one block, which pages to open: to unprotect for the rest of the launch.
//!
//! A page on which no access could be wrong is opened at once, with such pages around it. The others are
//! single-stepped for a while, and then opened in ever larger runs, which bounds the cost. Only pages near those that
//! the kernel touches are looked at, so a small kernel costs little however large the block is.

use crate::block::Block;
use crate::range_set::RangeSet;
use host_process::arch::page_size;
use liboffload::isolated::{Access, Effect, Verdict};
use rustc_hash::FxHashMap;
use std::cell::OnceCell;
use std::ops::Range;

/// Enough to read and write each `int` of a page once.
fn steps_on_a_page() -> u32 {
    2 * page_size() as u32 / 4 + 64
}

/// Filling fresh memory is the usual case, and tells little.
const STEPS_FOR_A_FIRST_WRITE: u32 = 16;
/// The runs that are opened double in length after this many.
const RUNS_OF_ONE_LENGTH: u32 = 16;
/// How many valid pages are opened on each side, at the least.
const NEIGHBOURS: usize = 4;

/// How many instructions of one kernel may still be stepped, on partly used pages and on whole ones.
pub(crate) struct StepBudget {
    edges: u32,
    inner: u32,
}

impl StepBudget {
    /// A kernel in a loop is followed closely the first, second, fourth time and so on.
    pub(crate) fn for_launch(number: u64) -> Self {
        if number.is_power_of_two() { Self { edges: 10_000, inner: 3000 } } else { Self { edges: 0, inner: 0 } }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum PageState {
    /// No read of it can be wrong.
    Valid,
    Unwritten,
    /// The host has changed some of it.
    Stale,
}

/// Pages are counted from the block's first.
#[derive(Default)]
pub(crate) struct Pages {
    /// As they were before the kernel could write the page.
    states: FxHashMap<usize, PageState>,
    steps: FxHashMap<usize, u32>,
    opened: RangeSet,
    /// How many runs have been opened, in all and at a page that is not valid.
    runs: u32,
    suspect_runs: u32,
}

impl Pages {
    /// At the kernel's first touch of the block.
    pub(crate) fn new(block: &mut Block) -> Self {
        block.mark_unwritten();
        Self::default()
    }

    /// Finds the state of those pages that have none yet.
    fn classify(&mut self, block: &mut Block, pages: Range<usize>) {
        let (host, mut written) = (OnceCell::new(), Vec::new());
        let mut state_of = |page: usize| {
            let start = block.info.pages().start + page * page_size();
            let range = block.offsets(start..start + page_size());
            if host
                .get_or_init(|| block.on_host())
                .is_some_and(|host| block.first_change(host, range.clone()).is_some())
            {
                return PageState::Stale;
            }
            if block.first_unwritten::<4>(range.clone()).is_some() {
                return PageState::Unwritten;
            }
            written.extend(block.unwritten.within(range).filter(|part| part.len() >= 4));
            PageState::Valid
        };
        for page in pages {
            self.states.entry(page).or_insert_with(|| state_of(page));
        }
        written.into_iter().for_each(|part| block.unwritten.remove(part));
    }

    pub(crate) fn decide(&mut self, block: &mut Block, access: &Access, budget: &mut StepBudget) -> Verdict {
        let (first, count) = (block.info.pages().start, block.info.pages().len() / page_size());
        let page = (access.fault - first) / page_size();
        let addresses = |pages: Range<usize>| first + pages.start * page_size()..first + pages.end * page_size();
        let own = block.info.addresses.clone();
        let is_edge = |page: usize| addresses(page..page).start < own.start || addresses(page..page + 1).end > own.end;
        // One instruction can reach into the next page.
        self.classify(block, page..count.min(page + 2));
        let (left, cost) = match (self.states[&page], access.effect) {
            _ if is_edge(page) => (&mut budget.edges, 1),
            (PageState::Unwritten, Effect::Write) => (&mut budget.inner, STEPS_FOR_A_FIRST_WRITE),
            (PageState::Unwritten | PageState::Stale, _) => (&mut budget.inner, 1),
            (PageState::Valid, _) => (&mut 0, 1),
        };
        let taken = self.steps.entry(page).or_default();
        if access.can_step
            && *left >= cost
            && *taken < steps_on_a_page()
            && (access.bytes > 0 || access.effect == Effect::Read)
        {
            (*left, *taken) = (*left - cost, *taken + cost);
            if access.effect != Effect::Read {
                let written = block.offsets(access.address..access.address + access.bytes);
                block.unwritten.remove(written.clone());
                if block.on_host().is_some_and(|host| block.first_change(host, written.clone()).is_some()) {
                    block.copied.remove(written);
                }
            }
            return Verdict::Step;
        }

        // As in reading ahead, a kernel that goes on from what is open gets as much again.
        let length = |runs: u32| 1usize << (runs / RUNS_OF_ONE_LENGTH).min(30);
        let window = length(self.runs).max(NEIGHBOURS).max(self.opened.longest_beside(page));
        let near = page.saturating_sub(window)..count.min(page + 1 + window);
        self.classify(block, near.clone());
        let is_plain = |page: &usize| self.states[page] == PageState::Valid && !is_edge(*page);
        let reach = page + length(self.suspect_runs);
        let start = page - (near.start..page).rev().take_while(is_plain).count();
        let later = (page + 1..near.end).take_while(|later| is_plain(later) || *later < reach && !is_edge(*later));
        let run = start..page + 1 + later.count();
        self.suspect_runs += u32::from(!is_plain(&page));
        self.runs += 1;
        self.opened.insert(run.clone());
        let Range { start, end } = addresses(run.clone());
        if access.effect == Effect::Read {
            return Verdict::OpenForReading { start, end };
        }
        // From now on the device's bytes may be the newer ones, even where they look as they did.
        for stale in run.filter(|&page| self.states[&page] == PageState::Stale) {
            block.copied.remove(block.offsets(addresses(stale..stale + 1)));
        }
        Verdict::Open { start, end }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Caller;
    use liboffload::Platform;

    const PAGES: usize = 4096;

    /// Reads these pages of a block that has been uploaded. Gives how many faults it took, and how many pages were looked at.
    fn cost(reads: Range<usize>) -> (usize, usize) {
        let memory = vec![0u8; (PAGES + 1) * page_size()];
        let start = memory.as_ptr().expose_provenance().next_multiple_of(page_size());
        let origin = Caller { construct: "", site: &"", fix: |_, _| String::new() }.to_origin();
        let device = Platform::of(liboffload::DeviceKind::Isolated).unwrap().devices()[0].id();
        // SAFETY: the memory outlasts the block, and stands for both its sides.
        let mut block = unsafe { Block::new(device, start..start + PAGES * page_size(), Some(start), None, origin) };
        block.unwritten.remove(block.all());
        block.take_snapshot(block.all());
        let (mut pages, mut faults) = (Pages::new(&mut block), 0);
        for page in reads {
            if !pages.opened.covers(page..page + 1) {
                let (fault, effect) = (start + page * page_size(), Effect::Read);
                let access = Access { fault, address: fault, bytes: 8, effect, instruction: 0, can_step: true };
                pages.decide(&mut block, &access, &mut StepBudget::for_launch(1));
                faults += 1;
            }
        }
        (faults, pages.states.len())
    }

    #[test]
    fn a_kernel_costs_by_what_it_touches_and_not_by_the_size_of_the_block() {
        assert_eq!(cost(2000..2001), (1, 2 * NEIGHBOURS + 1));
        assert!(cost(2000..2100).1 < 400);
        assert!(cost(0..PAGES).0 <= PAGES.ilog2() as usize);
    }
}

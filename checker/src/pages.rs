//! Decides, for one kernel and one block, which pages to open.
//!
//! A page on which no access could be wrong is opened at once, with all like it around. The others are followed one
//! instruction at a time for a while, and then opened in ever larger runs, which bounds the cost.

use crate::block::{Block, PAGE};
use liboffload::isolated::{Access, Effect, Verdict};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// Enough to read and write each `int` of a page once.
const STEPS_ON_A_PAGE: u32 = 2 * PAGE as u32 / 4 + 64;
/// Filling fresh memory is the usual case, and tells little.
const STEPS_FOR_A_FIRST_WRITE: u32 = 16;
/// The runs that are opened double in length after this many.
const RUNS_OF_ONE_LENGTH: u32 = 16;

/// How many instructions of one kernel may still be stepped, on partly used pages and on whole ones.
pub(crate) struct Allowance {
    edges: u32,
    inner: u32,
}

impl Allowance {
    /// A kernel in a loop is followed closely the first, second, fourth time and so on.
    pub(crate) fn for_launch(number: u64) -> Self {
        if number.is_power_of_two() { Self { edges: 10_000, inner: 3000 } } else { Self { edges: 0, inner: 0 } }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Doubt {
    None,
    Unwritten,
    /// The host has changed some of it.
    Stale,
}

pub(crate) struct Pages {
    doubts: Vec<Doubt>,
    steps: FxHashMap<usize, u32>,
    runs: u32,
}

impl Pages {
    /// At the kernel's first touch of the block.
    pub(crate) fn survey(block: &mut Block) -> Self {
        block.mark_unwritten();
        let (host, mut written) = (block.on_host(), Vec::new());
        let doubt = |page: usize| {
            let range = block.offsets(page..page + PAGE);
            if host.is_some_and(|host| block.first_change(host, range.clone()).is_some()) {
                return Doubt::Stale;
            }
            if block.first_unwritten::<4>(range.clone()).is_some() {
                return Doubt::Unwritten;
            }
            written.extend(block.unwritten.within(range).filter(|part| part.len() >= 4));
            Doubt::None
        };
        let doubts = block.is.pages().step_by(PAGE).map(doubt).collect();
        written.into_iter().for_each(|part| block.unwritten.remove(part));
        Self { doubts, steps: FxHashMap::default(), runs: 0 }
    }

    pub(crate) fn decide(&mut self, block: &mut Block, access: &Access, allowance: &mut Allowance) -> Verdict {
        let first = block.is.pages().start;
        let page = (access.fault - first) / PAGE;
        let addresses = |pages: Range<usize>| first + pages.start * PAGE..first + pages.end * PAGE;
        let is_edge = |page: usize| block.offsets(addresses(page..page + 1)).len() < PAGE;
        let (left, cost) = match (self.doubts[page], access.effect) {
            _ if is_edge(page) => (&mut allowance.edges, 1),
            (Doubt::Unwritten, Effect::Write) => (&mut allowance.inner, STEPS_FOR_A_FIRST_WRITE),
            (Doubt::Unwritten | Doubt::Stale, _) => (&mut allowance.inner, 1),
            (Doubt::None, _) => (&mut 0, 1),
        };
        let taken = self.steps.entry(page).or_default();
        if access.can_step
            && *left >= cost
            && *taken < STEPS_ON_A_PAGE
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

        let is_plain = |&page: &usize| self.doubts[page] == Doubt::None && !is_edge(page);
        let reach = page + (1 << (self.runs / RUNS_OF_ONE_LENGTH).min(30));
        let start = page - (0..page).rev().take_while(is_plain).count();
        let later =
            (page + 1..self.doubts.len()).take_while(|later| is_plain(later) || *later < reach && !is_edge(*later));
        let run = start..page + 1 + later.count();
        self.runs += 1;
        let Range { start, end } = addresses(run.clone());
        if access.effect == Effect::Read {
            return Verdict::OpenForReading { start, end };
        }
        // From now on the device's bytes may be the newer ones, even where they look as they did.
        for stale in run.filter(|&page| self.doubts[page] == Doubt::Stale) {
            block.copied.remove(block.offsets(addresses(stale..stale + 1)));
        }
        Verdict::Open { start, end }
    }
}

//! Decides, for one launch and one block, which pages to open: to unprotect for the rest of the launch.
//!
//! A page on which no access could be wrong is opened at once, with such pages around it. The others are
//! single-stepped as far as the [budget](crate::budget) goes, and then opened in ever larger runs. Only pages near those
//! that the kernel touches are looked at, so a small kernel costs little however large the block is.

use crate::block::{Block, WORD};
use crate::budget::{Budget, DULL_STEP, Doubt, History, Key, Pursuit, Thoroughness, Usage};
use crate::finding::Kind;
use crate::range_set::RangeSet;
use host_process::arch::page_size;
use liboffload::isolated::{Access, Effect};
use rustc_hash::FxHashMap;
use std::cell::OnceCell;
use std::ops::Range;

/// A small table is read over and over. Its page is opened after this many steps that reach no further in it.
const STEPS_WITHOUT_PROGRESS: u32 = 128;
/// The runs that are opened double in length after this many.
const RUNS_OF_ONE_LENGTH: u32 = 16;
/// How many valid pages are opened on each side, at the least.
const NEIGHBOURS: usize = 4;
/// How far on each side pages are opened because an earlier launch touched them.
const MOST_EXPECTED: usize = 1024;
/// The most that an instruction of unknown extent writes around its fault.
const WIDEST_ACCESS: usize = 64;

/// A set of doubts.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Doubts(u8);

impl Doubts {
    pub(crate) fn add(&mut self, doubt: Doubt) {
        self.0 |= 1 << doubt as u8;
    }

    pub(crate) fn has(self, doubt: Doubt) -> bool {
        self.0 & 1 << doubt as u8 != 0
    }

    pub(crate) fn iter(self) -> impl Iterator<Item = Doubt> {
        Doubt::ALL.into_iter().filter(move |&doubt| self.has(doubt))
    }
}

/// A page that is being stepped through.
struct Followed {
    pursuit: Pursuit,
    /// From the lowest to the highest address that has been touched, and the steps since that grew.
    reached: Range<usize>,
    idle_steps: u32,
}

/// Pages are counted from the block's first.
pub(crate) struct Pages {
    usage: Usage,
    /// As they were before the kernel could write the page.
    doubts: FxHashMap<usize, Doubts>,
    /// The pages that have an entry there.
    classified: RangeSet,
    /// `None` for a page that is not to be followed.
    followed: FxHashMap<usize, Option<Followed>>,
    /// The doubts that need no further look, and those of the pages that it has opened.
    settled: Doubts,
    unfollowed: Doubts,
    is_read: bool,
    opened: RangeSet,
    /// What an earlier launch opened.
    expected: Option<RangeSet>,
    /// How many runs have been opened, in all and at a page that is in doubt.
    runs: u32,
    doubtful_runs: u32,
}

fn addresses(block: &Block, pages: Range<usize>) -> Range<usize> {
    let first = block.info.pages().start;
    first + pages.start * page_size()..first + pages.end * page_size()
}

fn offsets(block: &Block, page: usize) -> Range<usize> {
    block.offsets(addresses(block, page..page + 1))
}

fn page_of(block: &Block, access: &Access) -> usize {
    (access.fault - block.info.pages().start) / page_size()
}

fn count(block: &Block) -> usize {
    block.info.pages().len() / page_size()
}

/// Whether other variables may be on the page.
fn is_shared(block: &Block, page: usize) -> bool {
    block.is_declared() && offsets(block, page).len() < page_size()
}

impl Pages {
    /// At the kernel's first touch of the block.
    pub(crate) fn new(block: &Block, kernel: Key, history: &mut History) -> Self {
        let variable = Key::of((kernel, &block.info.name, &block.info.origin.site));
        let data = block.info.host.unwrap_or(block.info.addresses.start);
        let usage = Usage { variable, block: Key::of((variable, data, block.info.len())) };
        Self {
            usage,
            doubts: FxHashMap::default(),
            classified: RangeSet::default(),
            followed: FxHashMap::default(),
            settled: Doubts::default(),
            unfollowed: Doubts::default(),
            is_read: false,
            opened: RangeSet::default(),
            expected: history.begin_usage(usage),
            runs: 0,
            doubtful_runs: 0,
        }
    }

    /// Finds the doubts of those pages that have not been looked at yet.
    fn classify(&mut self, block: &mut Block, pages: Range<usize>) {
        let (host, mut written) = (OnceCell::new(), Vec::new());
        let mut doubts_of = |page: usize| {
            let (range, mut doubts) = (offsets(block, page), Doubts::default());
            let host = block.copied.within(range.clone()).next().and_then(|_| *host.get_or_init(|| block.on_host()));
            if host.is_some_and(|host| block.first_change(host, range.clone()).is_some()) {
                doubts.add(Doubt::Stale);
            }
            if range.len() < page_size() && !block.is_declared() {
                doubts.add(Doubt::Edge);
            }
            if block.first_unwritten::<4>(range.clone()).is_some() {
                doubts.add(Doubt::Unwritten);
                written.extend(block.found_written(range));
            } else {
                written.extend(block.unwritten.within(range).filter(|part| part.len() >= 4));
            }
            doubts
        };
        for page in self.classified.gaps(pages.clone()).flatten() {
            self.doubts.insert(page, doubts_of(page));
        }
        self.classified.insert(pages);
        written.into_iter().for_each(|part| block.unwritten.remove(part));
    }

    /// The doubts of the pages that the access is on.
    pub(crate) fn doubts_at(&mut self, block: &mut Block, access: &Access) -> Doubts {
        let page = page_of(block, access);
        self.is_read |= access.effect != Effect::Write;
        // One instruction can reach into the next page, or come from the one before.
        let before = usize::from(page > 0 && access.address < addresses(block, page..page).start);
        let after = usize::from(access.address + access.bytes.max(1) > addresses(block, page..page + 1).end);
        let pages = page - before..count(block).min(page + 1 + after);
        self.classify(block, pages.clone());
        Doubts(pages.fold(0, |all, page| all | self.doubts[&page].0))
    }

    /// There is no need to look for this kind: the launch has such an error already, or the user does not ask for it.
    pub(crate) fn settle(&mut self, kind: Kind) {
        Doubt::ALL.into_iter().filter(|doubt| doubt.kind() == kind).for_each(|doubt| self.settled.add(doubt));
    }

    fn open_doubt(&self, page: usize) -> Option<Doubt> {
        self.doubts[&page].iter().find(|&doubt| !self.settled.has(doubt))
    }

    /// Decides, once for each page, whether to follow it.
    fn follow(&mut self, block: &Block, page: usize, budget: &Budget, history: &mut History) -> Option<&mut Followed> {
        let (doubts, usage) = (self.doubts[&page], self.usage);
        // What has been reported must not hide a new doubt on the same page.
        let is_news = |&doubt: &Doubt| !self.settled.has(doubt) && !history.is_reported(usage, doubt);
        let doubt = doubts.iter().find(is_news).filter(|&doubt| doubt != Doubt::Edge).or(self.open_doubt(page))?;
        let words = || {
            let range = offsets(block, page);
            let host = doubts.has(Doubt::Stale).then(|| block.on_host()).flatten();
            let stale = host.map(|host| block.changed_words(host, range.clone()));
            Key::of((page, stale, doubts.has(Doubt::Unwritten).then(|| block.unwritten_words(range))))
        };
        let begin =
            || Some(Followed { pursuit: budget.pursue(history, usage, doubt, words)?, reached: 0..0, idle_steps: 0 });
        self.followed.entry(page).or_insert_with(begin).as_mut()
    }

    /// Whether the page is to stay protected after this access. [`Self::doubts_at`] must have seen it.
    pub(crate) fn wants_step(
        &mut self,
        block: &Block,
        access: &Access,
        budget: &mut Budget,
        history: &mut History,
    ) -> bool {
        let page = page_of(block, access);
        if budget.thoroughness == Thoroughness::Exhaustive {
            return self.doubts[&page] != Doubts::default();
        }
        let Some(doubt) = self.open_doubt(page) else { return false };
        let Some(followed) = self.follow(block, page, budget, history) else { return false };
        let Range { start, end } = if followed.reached.is_empty() { access.fault..0 } else { followed.reached.clone() };
        let reached = start.min(access.fault)..end.max(access.fault + WORD);
        followed.idle_steps = if reached == followed.reached { followed.idle_steps + 1 } else { 0 };
        followed.reached = reached;
        let is_dull = access.bytes == 0 || (doubt, access.effect) == (Doubt::Unwritten, Effect::Write);
        (doubt != Doubt::Edge || followed.idle_steps < STEPS_WITHOUT_PROGRESS)
            && budget.spend(history, &mut followed.pursuit, doubt, if is_dull { DULL_STEP } else { 1 })
    }

    /// Gives the addresses to open for this access. [`Self::doubts_at`] must have seen it.
    pub(crate) fn open(
        &mut self,
        block: &mut Block,
        access: &Access,
        budget: &Budget,
        history: &mut History,
    ) -> Range<usize> {
        let page = page_of(block, access);
        let run = if is_shared(block, page) { page..page + 1 } else { self.run_around(block, page, budget, history) };
        self.doubtful_runs += u32::from(self.doubts[&page] != Doubts::default());
        self.runs += 1;
        self.opened.insert(run.clone());
        for page in run.clone() {
            let doubts = self.doubts[&page];
            // Nobody indexes a scalar, so its ends are not worth a mention.
            let is_worth_saying = |&doubt: &Doubt| doubt != Doubt::Edge || !block.info.is_scalar();
            doubts.iter().filter(is_worth_saying).for_each(|doubt| self.unfollowed.add(doubt));
            // From now on the device's bytes may be the newer ones, even where they look as they did.
            if doubts.has(Doubt::Stale) && access.effect != Effect::Read {
                block.copied.remove(offsets(block, page));
            }
        }
        addresses(block, run)
    }

    fn run_around(&mut self, block: &mut Block, page: usize, budget: &Budget, history: &mut History) -> Range<usize> {
        let around = |window: usize| page.saturating_sub(window)..count(block).min(page + 1 + window);
        let length = |runs: u32| 1usize << (runs / RUNS_OF_ONE_LENGTH).min(30);
        // As in reading ahead, a kernel that goes on from what is open gets as much again.
        let window = length(self.runs).max(NEIGHBOURS).max(self.opened.longest_beside(page));
        let likely = around(window.max(MOST_EXPECTED));
        let expected = self.expected.as_ref().and_then(|pages| pages.within(likely).find(|run| run.contains(&page)));
        let near = expected.clone().unwrap_or(around(window));
        self.classify(block, near.clone());

        let reach = page..page + length(self.doubtful_runs);
        let mut can_open = |&other: &usize| {
            let doubts = self.doubts[&other];
            if doubts == Doubts::default() {
                return !is_shared(block, other);
            }
            // The first access to a page is judged in any case, which is worth a fault where a mistake is likely.
            let is_likely_wrong =
                || doubts.iter().any(|doubt| doubt == Doubt::Stale || history.is_reported(self.usage, doubt));
            budget.thoroughness == Thoroughness::Budgeted
                && !is_shared(block, other)
                && (reach.contains(&other) || expected.is_some() && !is_likely_wrong())
                && (self.opened.covers(other..other + 1) || self.follow(block, other, budget, history).is_none())
        };
        let start = page - (near.start..page).rev().take_while(&mut can_open).count();
        start..page + 1 + (page + 1..near.end).take_while(can_open).count()
    }

    /// When the kernel has ended. Gives the doubts that it leaves.
    pub(crate) fn end(self, history: &mut History) -> impl Iterator<Item = Doubt> + use<> {
        self.settled.iter().for_each(|doubt| history.note_reported(self.usage, doubt));
        self.followed.into_values().flatten().for_each(|followed| followed.pursuit.end(history));
        if self.expected.is_none() {
            history.learn_opened(self.usage, self.opened);
        }
        // A kernel that was only seen to write the block is filling it, and its stray writes are found in any case.
        let is_left =
            |&doubt: &Doubt| (self.is_read || doubt == Doubt::Stale) && !history.is_reported(self.usage, doubt);
        let mut left = Doubts::default();
        self.unfollowed.iter().filter(is_left).for_each(|doubt| left.add(doubt));
        left.iter()
    }
}

/// For an access that is stepped, and so leaves the page protected.
pub(crate) fn note_write(block: &mut Block, access: &Access, doubts: Doubts) {
    let mut written = block.offsets(access.address..access.address + access.bytes);
    block.unwritten.remove(written.clone());
    if access.bytes == 0 {
        written = block.offsets(access.fault.saturating_sub(WIDEST_ACCESS)..access.fault + WIDEST_ACCESS);
    }
    if doubts.has(Doubt::Stale)
        && block.on_host().is_some_and(|host| block.first_change(host, written.clone()).is_some())
    {
        block.copied.remove(written);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Caller;
    use liboffload::Platform;

    const PAGES: usize = 4096;

    fn cost(reads: Range<usize>, launches: usize) -> (Vec<usize>, usize) {
        cost_of(Effect::Read, reads, launches)
    }

    /// Reads each word of these pages of an uploaded block, or writes those of a fresh one, in so many launches. Its last
    /// page is partly used. Gives how many faults each launch took, and how many pages the last looked at.
    fn cost_of(effect: Effect, reads: Range<usize>, launches: usize) -> (Vec<usize>, usize) {
        let memory = vec![0u8; (PAGES + 1) * page_size()];
        let start = memory.as_ptr().expose_provenance().next_multiple_of(page_size());
        let end = start + PAGES * page_size() - WORD;
        let origin = Caller { construct: "", site: &"", fix: |_, _| String::new() }.to_origin();
        let device = Platform::of(liboffload::DeviceKind::Isolated).unwrap().devices()[0].id();
        // SAFETY: the memory outlasts the block, and stands for both its sides.
        let mut block = unsafe { Block::new(device, start..end, Some(start), None, origin) };
        if effect == Effect::Read {
            block.unwritten.remove(block.all());
            block.take_snapshot(block.all());
        }
        let (history, mut looked_at) = (&mut History::default(), 0);
        let launch = |_| {
            history.begin_launch();
            let (mut pages, budget) =
                (Pages::new(&block, Key::of(0), history), &mut Budget::new(Thoroughness::Budgeted));
            let (mut fault, mut faults) = (start + reads.start * page_size(), 0);
            while fault < end.min(start + reads.end * page_size()) {
                let access = Access { fault, address: fault, bytes: WORD, effect, instruction: 0, can_step: true };
                pages.doubts_at(&mut block, &access);
                let is_stepped = pages.wants_step(&block, &access, budget, history);
                fault = if is_stepped { fault + WORD } else { pages.open(&mut block, &access, budget, history).end };
                faults += 1;
            }
            looked_at = pages.doubts.len();
            _ = pages.end(history);
            faults
        };
        ((0..launches).map(launch).collect(), looked_at)
    }

    #[test]
    fn a_kernel_costs_by_what_it_touches_and_not_by_the_size_of_the_block() {
        assert_eq!(cost(2000..2001, 3), (vec![1; 3], 2 * NEIGHBOURS + 1));
        assert!(cost(2000..2100, 3).1 < 400);
        assert!(cost(0..PAGES - 1, 1).0[0] <= PAGES.ilog2() as usize);
    }

    #[test]
    fn filling_fresh_memory_takes_no_fault_for_each_page() {
        assert!(cost_of(Effect::Write, 0..PAGES - 1, 1).0[0] < PAGES / 8);
    }

    #[test]
    fn a_steady_launch_takes_one_fault_for_a_block() {
        let faults = cost(PAGES - 200..PAGES, 50).0;
        assert!(faults[0] > page_size() / WORD && faults[40..] == [1; 10], "{faults:?}");
    }
}

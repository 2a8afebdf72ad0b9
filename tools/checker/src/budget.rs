//! Decides which doubtful pages are worth stepping through, since a step costs as much as thousands of instructions.
//!
//! What a kernel meets for the first time is followed, at whichever launch that is. What it has met before, with the
//! same words in doubt, is followed again only with steps that the whole run can spare.

use crate::finding::Kind;
use crate::range_set::RangeSet;
use host_process::arch::page_size;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::hash::{BuildHasher, Hash};

/// Why an access to a page could be wrong, from the most telling to the least.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Doubt {
    /// The host has changed some of it.
    Stale,
    /// Nothing has written some of it.
    Unwritten,
    /// Some of it is outside the block.
    Edge,
}

/// How many steps a doubt is worth.
struct Limits {
    on_a_page: u32,
    in_a_launch: u32,
    /// For all that is new to one kernel in one variable, at first and with each launch.
    at_first: u32,
    per_launch: u32,
}

impl Doubt {
    pub(crate) const ALL: [Self; 3] = [Self::Stale, Self::Unwritten, Self::Edge];

    /// The kind of finding that settles it.
    pub(crate) fn kind(self) -> Kind {
        match self {
            Self::Stale => Kind::StaleRead,
            Self::Unwritten => Kind::UnwrittenRead,
            Self::Edge => Kind::OutsideSection,
        }
    }

    fn limits(self) -> Limits {
        // Enough to read and write each `int` of a page once.
        let one_pass = 2 * page_size() as u32 / 4 + 64;
        match self {
            Self::Stale => Limits { on_a_page: 4 * one_pass, in_a_launch: 20_000, at_first: 50_000, per_launch: 8 },
            Self::Unwritten => Limits { on_a_page: one_pass, in_a_launch: 3000, at_first: 9000, per_launch: 1 },
            Self::Edge => Limits { on_a_page: one_pass, in_a_launch: 10_000, at_first: 6000, per_launch: 1 },
        }
    }

    /// What the summary says of the launches in which it was left open.
    pub(crate) fn sampled(self) -> &'static str {
        match self {
            Self::Stale => {
                "launches in which not every read near data that the host has changed was checked (--exhaustive checks all)"
            }
            Self::Unwritten => {
                "launches in which not every read near unwritten device memory was checked (--exhaustive checks all)"
            }
            Self::Edge => {
                "launches in which not every read near a section's ends was checked (--exhaustive checks all)"
            }
        }
    }
}

/// The steps that a run can spare for what it has followed before, at first and with each launch.
const SPARE_AT_FIRST: u32 = 4000;
const SPARE_PER_LAUNCH: u32 = 2;
/// After this many meetings, a page is due only at the 16th, the 32nd and so on.
const EARLY_MEETINGS: u32 = 8;
/// What a step counts as if it tells little, as filling fresh memory does.
pub(crate) const DULL_STEP: u32 = 16;
/// So few steps cost little more than opening the page, and are always taken.
const FREE_STEPS: u32 = 8;
/// Following a new page is not begun with fewer.
const USEFUL_STEPS: u32 = 256;
/// What a kernel opened is learnt again after this many launches, since it may have come to touch less.
const LAUNCHES_PER_LESSON: u32 = 32;
/// The history starts afresh when it has this many entries.
const MOST_ENTRIES: usize = 1 << 18;

/// Stands for something in the history. If two things share one, a page is at worst sampled.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Key(u64);

impl Key {
    pub(crate) fn of(parts: impl Hash) -> Self {
        Self(FxBuildHasher.hash_one(parts))
    }
}

/// One kernel's use of one block, across launches and across mappings of the same data.
#[derive(Clone, Copy)]
pub(crate) struct Usage {
    /// The same for all data that is mapped under one name at one site.
    pub(crate) variable: Key,
    pub(crate) block: Key,
}

#[derive(Default)]
struct Followed {
    meetings: u32,
    /// What it took the last time.
    steps: u32,
}

/// What earlier launches have met.
#[derive(Default)]
pub(crate) struct History {
    pages: FxHashMap<Key, Followed>,
    /// The steps for new pages that each variable has used, less what launches have given back.
    used: FxHashMap<(Key, Doubt), u32>,
    spare_used: u32,
    reported: FxHashSet<(Key, Doubt)>,
    /// The pages that were opened in a block, and how many launches have relied on that since.
    opened: FxHashMap<Key, (RangeSet, u32)>,
}

impl History {
    /// Each launch calls it once.
    pub(crate) fn begin_launch(&mut self) {
        self.spare_used = self.spare_used.saturating_sub(SPARE_PER_LAUNCH);
        if self.pages.len() + self.opened.len() + self.reported.len() > MOST_ENTRIES {
            (self.pages, self.opened, self.reported) = Default::default();
        }
    }

    /// At a launch's first touch of a block. Gives the pages that it is likely to touch, unless it is to learn them.
    pub(crate) fn begin_usage(&mut self, usage: Usage) -> Option<RangeSet> {
        for doubt in Doubt::ALL {
            let used = self.used.entry((usage.variable, doubt));
            used.and_modify(|used| *used = used.saturating_sub(doubt.limits().per_launch));
        }
        let (pages, launches) = self.opened.get_mut(&usage.block)?;
        *launches += 1;
        (*launches < LAUNCHES_PER_LESSON).then(|| pages.clone())
    }

    pub(crate) fn learn_opened(&mut self, usage: Usage, pages: RangeSet) {
        self.opened.insert(usage.block, (pages, 0));
    }

    pub(crate) fn note_reported(&mut self, usage: Usage, doubt: Doubt) {
        self.reported.insert((usage.block, doubt));
    }

    pub(crate) fn is_reported(&self, usage: Usage, doubt: Doubt) -> bool {
        self.reported.contains(&(usage.block, doubt))
    }
}

/// How closely a launch is followed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Thoroughness {
    Budgeted,
    Exhaustive,
}

/// Who pays for the steps on a page.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Account {
    Variable(Key),
    Spare,
    /// The page gets only the steps that are free.
    Free,
}

/// A launch's following of one page.
pub(crate) struct Pursuit {
    page: Key,
    account: Account,
    steps: u32,
}

impl Pursuit {
    pub(crate) fn end(self, history: &mut History) {
        if self.steps > 0 {
            history.pages.entry(self.page).or_default().steps = self.steps;
        }
    }
}

/// What one launch has left.
pub(crate) struct Budget {
    pub(crate) thoroughness: Thoroughness,
    left: [u32; Doubt::ALL.len()],
}

impl Budget {
    pub(crate) fn new(thoroughness: Thoroughness) -> Self {
        Self { thoroughness, left: Doubt::ALL.map(|doubt| doubt.limits().in_a_launch) }
    }

    /// `None` if the page is not to be followed. `words` stands for which page it is, and for its words in doubt.
    pub(crate) fn pursue(
        &self,
        history: &mut History,
        usage: Usage,
        doubt: Doubt,
        words: impl FnOnce() -> Key,
    ) -> Option<Pursuit> {
        // A page that is followed costs a fault, which is wasted if its first step cannot be paid.
        if self.left[doubt as usize] < DULL_STEP {
            return None;
        }
        // A mistake that has been reported is no news, wherever in the block it is.
        let is_reported = history.is_reported(usage, doubt);
        let page = Key::of((usage.block, doubt, (!is_reported).then(words)));
        let known =
            if is_reported { Some(history.pages.entry(page).or_default()) } else { history.pages.get_mut(&page) };
        let account = match known {
            Some(Followed { meetings, steps }) => {
                *meetings = meetings.saturating_add(1);
                let is_due = *meetings < EARLY_MEETINGS || (*meetings + 1).is_power_of_two();
                if is_due && history.spare_used + *steps <= SPARE_AT_FIRST {
                    Account::Spare
                } else if *steps <= FREE_STEPS {
                    Account::Free
                } else {
                    return None;
                }
            }
            None => {
                let used = history.used.get(&(usage.variable, doubt)).copied().unwrap_or(0);
                (used + USEFUL_STEPS <= doubt.limits().at_first).then_some(Account::Variable(usage.variable))?
            }
        };
        Some(Pursuit { page, account, steps: 0 })
    }

    /// Takes `cost` steps, if they are to be had.
    pub(crate) fn spend(&mut self, history: &mut History, pursuit: &mut Pursuit, doubt: Doubt, cost: u32) -> bool {
        let (limits, left) = (doubt.limits(), &mut self.left[doubt as usize]);
        pursuit.steps += cost;
        if pursuit.steps <= FREE_STEPS && cost <= *left {
            *left -= cost;
            return true;
        }
        let (used, most) = match pursuit.account {
            Account::Variable(variable) => (history.used.entry((variable, doubt)).or_default(), limits.at_first),
            Account::Spare => (&mut history.spare_used, SPARE_AT_FIRST),
            Account::Free => return false,
        };
        let is_affordable = pursuit.steps <= limits.on_a_page && cost <= *left && *used + cost <= most;
        if is_affordable {
            (*left, *used) = (*left - cost, *used + cost);
        }
        is_affordable
    }
}

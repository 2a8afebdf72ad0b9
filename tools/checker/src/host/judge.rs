//! Decides, at an access by the host, whether its page stays watched.

use super::addresses::Addresses;
use super::budget;
use super::code::{self, Code};
use super::state::{Blocks, HostSide, page_of};
use super::uses::Use;
use crate::checker::Checker;
use crate::memory::DeviceMemory;
use frontend::lock;
use host_process::arch::{FaultKind, page_floor, page_size};
use liboffload::isolated::Effect;
use offload_isolated::decode;
use page_watch::{Access, Verdict};
use std::ops::Range;

/// A write ends a byte's need to be watched, and most go on to the rest of the page.
const STEPS_FOR_A_WRITE: u32 = 16;
/// How many further pages are looked at when one needs no watching.
const LOOK_AHEAD: usize = 64;

/// The most that one instruction writes.
const WIDEST_WRITE: usize = 64;

/// What has happened in code in which nothing can be allocated: writes to followed bytes, and pages that were given up.
static WRITTEN: Addresses = Addresses::new();
static ABANDONED: Addresses = Addresses::new();

/// The [`page_watch::Judge`].
pub(super) fn judge(access: &Access<'_>) -> Verdict {
    let page = page_of(access.bytes.start);
    let (code, Some(checker)) = (code::of(access), Checker::get()) else { return Verdict::Step };
    if code == Code::Untouchable {
        return judge_without_allocating(checker, access, page);
    }
    let effect = if access.kind == FaultKind::Write { Effect::Write } else { Effect::Read };
    let mut used = Use {
        bytes: access.bytes.clone(),
        effect,
        code,
        instruction: Some(access.instruction),
        construct: "host code",
    };
    let mut is_repeated = false;
    if let Some(registers) = access.registers {
        // SAFETY: the registers are those of this thread's fault.
        unsafe {
            if let Some(bytes) = decode::repeated_at(registers, access.bytes.start) {
                (used.bytes, used.code, is_repeated) = (bytes, Code::Bulk, true);
            } else if let Some(found) = decode::instruction_at(registers, access.bytes.start) {
                (used.bytes, used.effect) = (found.address..found.address + found.bytes.max(1), found.effect);
            }
        }
    }
    if let Some(pages) = checker.judge_device_address(&used, &page) {
        return Verdict::Unwatch(pages);
    }
    let is_overwriting = used.effect != Effect::Read && lock(&checker.memory).host.follows_any(&used.bytes);
    checker.judge_host_use(&used);
    if access.registers.is_none() {
        return Verdict::Step;
    }
    let mut memory = lock(&checker.memory);
    let DeviceMemory { blocks, host, .. } = &mut *memory;
    let mut pages = page.clone();
    if is_repeated && used.bytes.len() >= page_size() {
        // Each of its bytes would be a step.
        pages.end = page_floor(used.bytes.end);
    } else if !host.is_suspect(blocks, &page) {
        let next = |count: usize| page.start + count * page_size()..page.end + count * page_size();
        let further = (1..LOOK_AHEAD).take_while(|&count| !host.is_suspect(blocks, &next(count))).count();
        pages.end += further * page_size();
    } else if budget::take(page.start, if is_overwriting { STEPS_FOR_A_WRITE } else { 1 }) {
        return Verdict::Step;
    }
    // A host that is writing its own values is likely to go on with the rest.
    if is_overwriting && !is_repeated {
        host.mirrors.forget(&page);
    }
    let is_sampled = host.give_up(blocks, &pages);
    drop(memory);
    if is_sampled {
        checker.note_busy_page();
    }
    Verdict::Unwatch(pages)
}

fn judge_without_allocating(checker: &Checker, access: &Access<'_>, page: Range<usize>) -> Verdict {
    let is_overwriting = access.kind == FaultKind::Write
        && checker.memory.try_lock().is_ok_and(|mut memory| memory.host.follows_any(&access.bytes));
    let is_noted = !is_overwriting || WRITTEN.add(access.bytes.start);
    let goes_on = is_noted && budget::take(page.start, 1) || !ABANDONED.add(page.start);
    if goes_on { Verdict::Step } else { Verdict::Unwatch(page) }
}

impl HostSide {
    /// Whether an access to these addresses could be wrong.
    fn is_suspect(&mut self, blocks: &Blocks, addresses: &Range<usize>) -> bool {
        self.has_transfer(addresses)
            || self.mirrors.within(addresses).any(|mirror| {
                blocks.get(&mirror.block).is_some_and(|block| mirror.first_newer(block, addresses).is_some())
            })
    }

    /// The host's writes to these pages will go unseen. Gives whether a finding could be lost.
    fn give_up(&mut self, blocks: &Blocks, pages: &Range<usize>) -> bool {
        let is_suspect = self.is_suspect(blocks, pages);
        self.lose_sight_of(pages);
        is_suspect
    }
}

impl Checker {
    /// Takes in what has been put aside.
    pub(super) fn catch_up(&self) {
        for address in WRITTEN.take() {
            lock(&self.memory).host.mirrors.forget(&(address..address + WIDEST_WRITE));
        }
        for page in ABANDONED.take() {
            let is_sampled = {
                let DeviceMemory { blocks, host, .. } = &mut *lock(&self.memory);
                host.give_up(blocks, &page_of(page))
            };
            if is_sampled {
                self.note_busy_page();
            }
        }
    }

    fn note_busy_page(&self) {
        self.note_sampled(
            "times that a busy page of host memory was left unwatched until the device next wrote to it \
             (see --exhaustive)",
        );
    }
}

//! Judges the accesses of one kernel.

use crate::block::{Block, WORD};
use crate::budget::{Budget, Doubt, Key};
use crate::caller::{Caller, Origin};
use crate::checker::Checker;
use crate::exhaustive;
use crate::finding::{Kind, Problem, Severity};
use crate::illegal_access::{self, IllegalAccess};
use crate::log::Entry;
use crate::members;
use crate::memory::DeviceMemory;
use crate::pages::{self, Doubts, Pages};
use frontend::lock;
use frontend::plugin::Pointer;
use host_process::arch::{CAN_SINGLE_STEP, page_floor, page_size};
use liboffload::DeviceId;
use liboffload::isolated::{Access, CodePlace, Effect, Verdict};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

const SAMPLED_BY_LIBRARY: &str = "launches in which a routine such as memcpy, or a masked load, may have read stale or \
    unwritten data, which is not checked (building with -O0 avoids most)";
const SAMPLED_BY_PAGES: &str = "launches whose reads of stale or unwritten data, and reads just outside a section, were not \
    looked for, since on this processor only whole pages can be watched";
const SAMPLED_FOR_SIZE: &str = "launches that used a block of over 1 GiB, in which unwritten reads are not looked for";

/// One launch on an isolated device. Dropping it, once the kernel has ended, reports what was found.
pub struct Watch<'a> {
    checker: &'a Checker,
    device: DeviceId,
    origin: Arc<Origin>,
    pointers: &'a [Pointer],
    /// The site and the first instruction that faulted, which tells apart the kernels of one template.
    kernel: Option<Key>,
    budget: Budget,
    /// By the block's address.
    touched: BTreeMap<usize, Pages>,
    /// The surest of each kind for each block, by its address.
    problems: Vec<(Option<usize>, Problem)>,
    /// Whether a read that may be wrong could not be judged.
    has_unjudged_read: bool,
}

impl Checker {
    /// Begins to watch a kernel that gets these pointers.
    pub fn watch<'a>(&'a self, caller: Caller<'_>, device: DeviceId, pointers: &'a [Pointer]) -> Watch<'a> {
        let origin = caller.to_origin();
        lock(&self.log).count(Entry::WatchedKernel);
        lock(&self.memory).history.begin_launch();
        Watch {
            checker: self,
            device,
            budget: Budget::new(exhaustive::thoroughness_at(&origin.site)),
            origin,
            pointers,
            kernel: None,
            touched: BTreeMap::new(),
            problems: Vec::new(),
            has_unjudged_read: false,
        }
    }
}

/// A problem, and the address of the block that it is about.
type Found = Vec<(Option<usize>, Problem)>;

impl Watch<'_> {
    /// The [`liboffload::isolated::Watcher`] for the launch.
    pub fn judge(&mut self, access: &Access, place: Option<CodePlace<'_>>) -> Verdict {
        let (mut memory, mut found) = (lock(&self.checker.memory), Found::new());
        let verdict = self.decide(&mut memory, access, place, &mut found).unwrap_or_else(|| {
            let illegal = IllegalAccess { memory: &memory, device: self.device, pointers: self.pointers, access };
            found.push(illegal.explain(self.touched.keys().copied()));
            Verdict::Stop
        });
        drop(memory);
        for (block, problem) in found {
            self.keep(block, members::name_pointer(problem), place);
        }
        let stops = self.checker.stops_kernel(&self.origin, self.problems.iter().map(|(_, problem)| problem));
        if stops { Verdict::DEBUG } else { verdict }
    }

    /// `None` for an access outside the device's memory.
    fn decide(
        &mut self,
        memory: &mut DeviceMemory,
        access: &Access,
        place: Option<CodePlace<'_>>,
        found: &mut Found,
    ) -> Option<Verdict> {
        let page = page_floor(access.fault)..page_floor(access.fault).saturating_add(page_size());
        let own = memory.on_pages(page.clone()).filter(|block| block.info.device == self.device);
        // Only declared variables share a page.
        let starts = Vec::from_iter(own.map(|block| block.info.addresses.start));
        let had_variables = || memory.variable_pages.get(&self.device).is_some_and(|pages| pages.covers(page.clone()));
        if !access.can_step || starts.is_empty() && !had_variables() {
            return None;
        }
        let kernel = *self.kernel.get_or_insert_with(|| Key::of((&self.origin.site, access.instruction)));
        let (DeviceMemory { blocks, history, .. }, mut is_stepped) = (memory, false);
        for &start in &starts {
            let block = blocks.get_mut(&start)?;
            let pages = self.touched.entry(start).or_insert_with(|| {
                let mut pages = Pages::new(block, kernel, history);
                Doubt::ALL
                    .map(Doubt::kind)
                    .into_iter()
                    .filter(|&kind| !self.checker.wants(kind))
                    .for_each(|kind| pages.settle(kind));
                pages
            });
            let doubts = pages.doubts_at(block, access);
            let is_hit =
                !block.is_declared() || !block.offsets(access.address..access.address + access.bytes.max(1)).is_empty();
            if is_hit && access.bytes == 0 {
                self.has_unjudged_read |=
                    access.effect != Effect::Write && doubts.iter().any(|doubt| doubt != Doubt::Edge);
            } else if is_hit && let Some(problem) = examine(block, access, doubts) {
                // A library's routines read more than they use, and copy bytes without minding what is in them.
                if place.is_none() {
                    self.has_unjudged_read |= problem.kind != Kind::OutsideSection;
                } else {
                    if problem.severity == Severity::Error {
                        pages.settle(problem.kind);
                    }
                    found.push((Some(start), problem));
                }
            }
            if is_hit && access.effect != Effect::Read {
                block.writer = Some(Arc::clone(&self.origin));
                pages::note_write(block, access, doubts);
            }
            is_stepped = is_stepped || pages.wants_step(block, access, &mut self.budget, history);
        }
        if is_stepped && CAN_SINGLE_STEP && !crate::debugger::may_trace_helper() {
            return Some(Verdict::Step);
        }
        let mut run = page;
        for start in &starts {
            run = self.touched.get_mut(start)?.open(blocks.get_mut(start)?, access, &self.budget, history);
        }
        let Range { start, end } = run;
        Some(if access.effect == Effect::Read {
            Verdict::OpenForReading { start, end }
        } else {
            Verdict::Open { start, end }
        })
    }

    /// The access that ends a kernel is often the last of a series, which is one problem.
    fn keep(&mut self, block: Option<usize>, problem: Problem, place: Option<CodePlace<'_>>) {
        let is_same = |known: &(Option<usize>, Problem)| (known.0, known.1.kind) == (block, problem.kind);
        self.problems.retain(|known| !is_same(known) || known.1.severity <= problem.severity);
        if !self.problems.iter().any(is_same) {
            let accessed_at = place.map(|place| self.checker.lines.of(place)).unwrap_or_default();
            self.problems.push((block, Problem { accessed_at, ..problem }));
        }
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        let (mut memory, mut found, mut left) = (lock(&self.checker.memory), Found::new(), Doubts::default());
        let is_too_large = |start| memory.blocks.get(start).is_some_and(Block::is_too_large_to_tell);
        let for_size = self.touched.keys().any(is_too_large).then_some(SAMPLED_FOR_SIZE);
        for (start, pages) in std::mem::take(&mut self.touched) {
            pages.end(&mut memory.history).for_each(|doubt| left.add(doubt));
            if let Some(block) = memory.blocks.get_mut(&start)
                && let Some(address) = block.take_stray_write()
            {
                found.push((Some(start), block.info.outside("writes", address, Severity::Error)));
            }
        }
        drop(memory);
        for (block, problem) in found {
            self.keep(block, problem, None);
        }
        self.problems.drain(..).for_each(|(_, problem)| self.checker.report(&self.origin, problem));
        if !CAN_SINGLE_STEP {
            return self.checker.note_sampled(SAMPLED_BY_PAGES);
        }
        let sampled = left.iter().map(Doubt::sampled).chain(self.has_unjudged_read.then_some(SAMPLED_BY_LIBRARY));
        sampled.chain(for_size).for_each(|what| self.checker.note_sampled(what));
    }
}

/// A compiler may load a whole vector to use a part of it, so such a load is surely wrong only if each word of it is.
fn examine(block: &Block, access: &Access, doubts: Doubts) -> Option<Problem> {
    let addresses = access.address..access.address + access.bytes;
    let (range, info) = (block.offsets(addresses.clone()), &block.info);
    let is_inside = range.len() == addresses.len();
    if !is_inside && !block.is_declared() {
        let is_sure = range.is_empty() || access.effect != Effect::Read;
        let first = if addresses.start < info.addresses.start {
            addresses.start
        } else {
            addresses.start.max(info.addresses.end)
        };
        let (verb, severity) =
            if is_sure { (illegal_access::verb(access), Severity::Error) } else { ("may read", Severity::Warning) };
        return Some(info.outside(verb, first, severity));
    }
    if access.effect == Effect::Write {
        return None;
    }
    let words = || range.clone().step_by(WORD).map(|start| start..range.end.min(start + WORD));
    let test = |kind, what: &str, is_wrong: &dyn Fn(&Range<usize>) -> bool| {
        let offset = words().find(is_wrong)?.start;
        let (verb, severity) = if is_inside && words().all(|word| is_wrong(&word)) {
            ("reads", Severity::Error)
        } else {
            ("may read", Severity::Warning)
        };
        Some(info.problem(kind, severity, format!("the kernel {verb} byte {offset} of {info}, which {what}")))
    };
    test(Kind::UnwrittenRead, "nothing has written on the device", &|word| block.is_unwritten(word.clone())).or_else(
        || {
            let host = doubts.has(Doubt::Stale).then(|| block.on_host())??;
            let is_stale = |word: &Range<usize>| {
                block.first_change(host, word.clone()).is_some() && block.is_unchanged_on_device(word.clone())
            };
            let what = if block.is_declared() {
                "the host has changed, with no update since"
            } else {
                "the host has changed since it was last copied"
            };
            test(Kind::StaleRead, what, &is_stale).map(|problem| block.host_change(problem))
        },
    )
}

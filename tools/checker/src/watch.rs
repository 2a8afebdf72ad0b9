//! Judges the accesses of one kernel.

use crate::block::{Block, WORD};
use crate::caller::{Caller, Origin};
use crate::checker::Checker;
use crate::finding::{Kind, Problem, Severity};
use crate::illegal_access::{self, IllegalAccess};
use crate::log::Entry;
use crate::pages::{Pages, StepBudget};
use frontend::lock;
use frontend::plugin::Pointer;
use liboffload::DeviceId;
use liboffload::isolated::{Access, CodePlace, Effect, Verdict};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

/// One launch on an isolated device. Dropping it, once the kernel has ended, reports what was found.
pub struct Watch<'a> {
    checker: &'a Checker,
    device: DeviceId,
    origin: Arc<Origin>,
    pointers: &'a [Pointer],
    budget: StepBudget,
    /// By the block's address.
    touched: BTreeMap<usize, Pages>,
    /// The surest of each kind for each block.
    problems: Vec<(usize, Problem)>,
}

impl Checker {
    /// Begins to watch a kernel that gets these pointers.
    pub fn watch<'a>(&'a self, caller: Caller<'_>, device: DeviceId, pointers: &'a [Pointer]) -> Watch<'a> {
        let origin = caller.to_origin();
        lock(&self.log).count(Entry::WatchedKernel);
        let number =
            *lock(&self.memory).launches.entry(origin.site.clone()).and_modify(|count| *count += 1).or_insert(1);
        let budget = StepBudget::for_launch(number);
        Watch { checker: self, device, origin, pointers, budget, touched: BTreeMap::new(), problems: Vec::new() }
    }
}

impl Watch<'_> {
    /// The [`liboffload::isolated::Watcher`] for the launch.
    pub fn judge(&mut self, access: &Access, place: Option<CodePlace<'_>>) -> Verdict {
        let mut memory = lock(&self.checker.memory);
        let candidate = memory.blocks.range_mut(..=access.fault | (host_process::arch::page_size() - 1)).next_back();
        let found = candidate
            .filter(|(_, block)| block.info.device == self.device && block.info.pages().contains(&access.fault));
        let (key, problem, verdict) = match found {
            Some((&key, block)) => {
                let pages = self.touched.entry(key).or_insert_with(|| Pages::new(block));
                // A library's routines read more than they use, and copy bytes without minding what is in them.
                let problem = (access.bytes > 0 && place.is_some()).then(|| examine(block, access)).flatten();
                if access.effect != Effect::Read {
                    block.writer = Some(Arc::clone(&self.origin));
                }
                (key, problem, pages.decide(block, access, &mut self.budget))
            }
            None => {
                let illegal = IllegalAccess { memory: &memory, device: self.device, pointers: self.pointers, access };
                (0, Some(illegal.explain(self.touched.keys().copied())), Verdict::Stop)
            }
        };
        drop(memory);
        if let Some(problem) = problem.filter(|problem| self.is_new(key, problem)) {
            let accessed_at = place.map(|place| self.checker.lines.of(place)).unwrap_or_default();
            self.keep(key, Problem { accessed_at, ..problem });
        }
        verdict
    }

    fn is_new(&self, key: usize, problem: &Problem) -> bool {
        !self
            .problems
            .iter()
            .any(|(block, known)| (*block, known.kind) == (key, problem.kind) && known.severity <= problem.severity)
    }

    fn keep(&mut self, key: usize, problem: Problem) {
        // The access that ends a kernel is often the last of a series.
        let is_same = |block: usize, known: &Problem| {
            known.kind == problem.kind
                && (block == key || (&known.variable, &known.mapped_at) == (&problem.variable, &problem.mapped_at))
        };
        self.problems.retain(|(block, known)| !is_same(*block, known) || known.severity <= problem.severity);
        if !self.problems.iter().any(|(block, known)| is_same(*block, known)) {
            self.problems.push((key, problem));
        }
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        for key in std::mem::take(&mut self.touched).into_keys() {
            let stray_write = lock(&self.checker.memory).blocks.get_mut(&key).and_then(|block| {
                let address = block.take_stray_write()?;
                Some(block.info.outside("writes", address, Severity::Error))
            });
            if let Some(problem) = stray_write {
                self.keep(key, problem);
            }
        }
        self.problems.drain(..).for_each(|(_, problem)| self.checker.report(&self.origin, problem));
    }
}

/// A compiler may load a whole vector to use a part of it, so such a load is surely wrong only if each word of it is.
fn examine(block: &Block, access: &Access) -> Option<Problem> {
    let addresses = access.address..access.address + access.bytes;
    let (range, info) = (block.offsets(addresses.clone()), &block.info);
    if range.len() < addresses.len() {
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
        let (verb, severity) = if words().all(|word| is_wrong(&word)) {
            ("reads", Severity::Error)
        } else {
            ("may read", Severity::Warning)
        };
        Some(info.problem(kind, severity, format!("the kernel {verb} byte {offset} of {info}, which {what}")))
    };
    test(Kind::UnwrittenRead, "nothing has written on the device", &|word| block.is_unwritten(word.clone())).or_else(
        || {
            let host = block.on_host()?;
            let is_stale = |word: &Range<usize>| {
                block.first_change(host, word.clone()).is_some() && block.is_unchanged_on_device(word.clone())
            };
            test(Kind::StaleRead, "the host has changed since it was last copied", &is_stale)
        },
    )
}

//! Finds what is wrong with one use of memory by the host.

use super::code::{self, Code};
use super::state::{Blocks, Exposure, HostSide, SCALAR_BYTES, page_of};
use super::supervisor::is_in_dependent_task;
use crate::block::WORD;
use crate::callers;
use crate::checker::Checker;
use crate::finding::{Finding, Frame, Kind, Severity};
use crate::memory::DeviceMemory;
use crate::order::Direction;
use frontend::lock;
use liboffload::isolated::Effect;
use std::ops::Range;

/// What the host does with some bytes.
pub(super) struct Use {
    pub(super) bytes: Range<usize>,
    pub(super) effect: Effect,
    pub(super) code: Code,
    /// Where the thread was interrupted, if it was.
    pub(super) instruction: Option<usize>,
    pub(super) construct: &'static str,
}

impl Use {
    fn verb(&self) -> &'static str {
        if self.effect == Effect::Read { "reads" } else { "writes" }
    }
}

impl HostSide {
    fn unwaited_transfer(&mut self, used: &Use) -> Option<Finding> {
        let running = |direction| self.transfers.running(direction, used.bytes.clone(), &self.timeline.host);
        let transfer = running(Direction::Download)
            .or_else(|| running(Direction::Upload).filter(|_| used.effect != Effect::Read))?
            .clone();
        let is_inside = transfer.bytes.start <= used.bytes.start && used.bytes.end <= transfer.bytes.end;
        if used.effect == Effect::Read && used.code != Code::Bulk && !is_inside && used.bytes.len() > WORD {
            return None;
        }
        self.transfers.forget(transfer.direction, transfer.bytes.clone());
        if used.effect == Effect::Write && transfer.bytes.len() <= SCALAR_BYTES {
            return None;
        }
        Some(transfer.finding(Kind::UnwaitedTransfer, Severity::Error, &format!("the host {}", used.verb())))
    }

    /// A compiler may load a whole vector to use a part of it, so such a load is surely wrong only if each word of it is.
    fn stale_read(&mut self, blocks: &Blocks, used: &Use) -> Option<Finding> {
        self.mirrors.within(&used.bytes).filter(|_| used.effect != Effect::Write).find_map(|mirror| {
            let block = blocks.get(&mirror.block)?;
            let newer = mirror.first_newer(block, &used.bytes)?;
            self.windows.within(used.bytes.clone()).for_each(|part| mirror.lose_sight_of(&part));
            let surely_newer = loop {
                let offset = mirror.first_surely_newer(block, &used.bytes);
                match offset.zip(block.info.host).map(|(offset, start)| page_of(start + offset)) {
                    Some(page) if page_watch::was_exposed(page.clone()) => mirror.lose_sight_of(&page),
                    _ => break offset,
                }
            };
            let newer = surely_newer.unwrap_or(newer);
            let offset = newer - (newer - mirror.offsets(&used.bytes).start) % WORD;
            let mut words = used.bytes.clone().step_by(WORD).map(|start| start..used.bytes.end.min(start + WORD));
            let is_used = used.code == Code::Bulk || words.all(|word| mirror.first_newer(block, &word).is_some());
            let verb = if is_used { "reads" } else { "may read" };
            let caveat = if surely_newer.is_some() { "" } else { ", unless the host has written its old value again" };
            let severity = if is_used && surely_newer.is_some() { Severity::Error } else { Severity::Warning };
            if severity == Severity::Error {
                mirror.forget(&(0..usize::MAX));
            }
            let (info, writer) = (&block.info, &mirror.writer);
            let text = format!(
                "the host {verb} byte {offset} of {info}, which is newer on the device since {}{caveat}",
                writer.site
            );
            Some(writer.finding(info.problem(Kind::StaleHostRead, severity, text)))
        })
    }
}

impl Checker {
    pub(super) fn judge_host_use(&self, used: &Use) {
        self.catch_up();
        // The body of a target task with dependences is running on the host, so those have been met.
        if is_in_dependent_task() && lock(&self.memory).host.has_transfer(&used.bytes) {
            self.wait_for_tasks();
        }
        let mut memory = lock(&self.memory);
        let DeviceMemory { blocks, host, .. } = &mut *memory;
        let finding = host.unwaited_transfer(used).or_else(|| host.stale_read(blocks, used));
        if used.effect != Effect::Read && host.follows_any(&used.bytes) {
            host.mirrors.forget(&used.bytes);
            // Threads that share a loop write their parts of the page while it is open for this one.
            if used.code == Code::Other && page_watch::has_threads() {
                host.lose_sight_of(&page_of(used.bytes.start));
            }
        }
        let Some(finding) = finding else { return };
        let data = (finding.variable.clone(), finding.mapped_at.clone());
        let is_same = |doubt: &Finding| (&doubt.variable, &doubt.mapped_at) == (&data.0, &data.1);
        if finding.severity == Severity::Error {
            host.doubts.retain(|(doubt, _)| !is_same(doubt));
            host.blamed.insert(data);
        } else if host.blamed.contains(&data) || host.doubts.iter().any(|(doubt, _)| is_same(doubt)) {
            return;
        }
        drop(memory);
        self.report_use(finding, used);
    }

    /// Gives the block's pages, if the access is to one whose address the program has.
    pub(super) fn judge_device_address(&self, used: &Use, page: &Range<usize>) -> Option<Range<usize>> {
        let info = {
            let DeviceMemory { blocks, host, .. } = &mut *lock(&self.memory);
            let key = *host.exposed.range(..page.end).next_back()?.0;
            let block = blocks.get(&key).filter(|block| block.info.addresses.end > page.start)?;
            host.expose(block, Exposure::Lent, &block.info.origin);
            block.info.clone()
        };
        self.watch_host();
        if used.instruction.is_some_and(code::is_programs) {
            let (verb, offset) = (used.verb(), used.bytes.start.wrapping_sub(info.addresses.start) as isize);
            let text = format!("the host {verb} byte {offset} of {info} through its device address");
            self.report_use(info.origin.finding(info.problem(Kind::DevicePointerOnHost, Severity::Error, text)), used);
        }
        Some(info.pages())
    }

    fn report_use(&self, mut finding: Finding, used: &Use) {
        let Some(stack) = callers::of_access(used.instruction) else { return };
        finding.construct = used.construct.into();
        let is_users = |frame: &&Frame| !frame.site.starts_with("/usr/") && !frame.site.contains("/include/c++/");
        let users = stack.frames.iter().find(is_users).or(stack.frames.first());
        finding.site = users.map_or_else(|| finding.mapped_at.clone(), |frame| frame.site.clone());
        // MPI may fill a receive buffer as soon as it has it, so this finding comes and goes with the ranks' timing.
        if stack.is_in_mpi && used.effect == Effect::Write {
            finding.severity = Severity::Warning;
        }
        if finding.kind == Kind::StaleHostRead && finding.severity == Severity::Warning {
            return lock(&self.memory).host.doubts.push((finding, stack.frames));
        }
        self.report_called(finding, stack.frames);
    }

    pub(super) fn report_doubts(&self) {
        let doubts = std::mem::take(&mut lock(&self.memory).host.doubts);
        doubts.into_iter().for_each(|(finding, callers)| self.report_called(finding, callers));
    }
}

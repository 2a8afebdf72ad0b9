//! What the host's side, and the order of queues, make of each operation.

use super::mirrors::Mirrors;
use super::start::Watching;
use super::supervisor::current_call;
use crate::block::Block;
use crate::caller::{Caller, Origin};
use crate::checker::Checker;
use crate::finding::{Finding, Frame, Kind, Problem, Severity};
use crate::memory::DeviceMemory;
use crate::order::{Direction, Moment, Results, ResultsWatch, Timeline, Transfer, Transfers, is_atomic_update};
use crate::range_set::RangeSet;
use frontend::lock;
use host_process::arch::{page_ceil, page_floor, page_size};
use liboffload::isolated::{Access, CodePlace, Effect, Verdict};
use liboffload::{Label, Operation, Place};
use page_watch::Memory;
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

/// gcc copies scalars that the program does not know to be copied, such as a loop's counter.
pub(super) const SCALAR_BYTES: usize = 16;

/// What the program may do with a block's device address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Exposure {
    /// Its own code must not follow it.
    Guarded,
    /// A library has it.
    Lent,
}

#[derive(Default)]
pub(crate) struct HostSide {
    pub(super) mirrors: Mirrors,
    pub(super) timeline: Timeline,
    pub(super) transfers: Transfers,
    results: Results,
    /// By the block's address.
    pub(super) exposed: BTreeMap<usize, Exposure>,
    /// Host addresses that are to be watched when the program goes on.
    pub(super) to_watch: RangeSet,
    /// Host addresses that other processes may write at any time.
    pub(super) windows: RangeSet,
    /// Warnings that an error about the same data may yet replace.
    pub(super) doubts: Vec<(Finding, Vec<Frame>)>,
    /// The data that has had an error, by its name and where it was mapped.
    pub(super) blamed: FxHashSet<(String, String)>,
}

fn block_at(blocks: &BTreeMap<usize, Block>, address: usize) -> Option<&Block> {
    blocks.range(..=address).next_back().map(|(_, block)| block).filter(|block| address < block.info.addresses.end)
}

impl HostSide {
    /// Whether any of these host addresses is being followed.
    pub(super) fn follows_any(&mut self, addresses: &Range<usize>) -> bool {
        self.has_transfer(addresses) || self.mirrors.within(addresses).any(|mirror| mirror.follows_any(addresses))
    }

    /// Whether the device has written the data at this host address, or a copy of it is running.
    pub(super) fn knows(&mut self, address: usize) -> bool {
        let byte = address..address.saturating_add(1);
        !byte.is_empty() && (self.has_transfer(&byte) || self.mirrors.within(&byte).next().is_some())
    }

    pub(super) fn has_transfer(&self, addresses: &Range<usize>) -> bool {
        let running = |direction| self.transfers.running(direction, addresses.clone(), &self.timeline.host).is_some();
        running(Direction::Download) || running(Direction::Upload)
    }

    /// Saves the faults that would show that these addresses need no watching.
    fn unwatch_unless_followed(&mut self, addresses: Range<usize>) {
        let (outer, inner) = (
            page_floor(addresses.start)..page_ceil(addresses.end),
            page_ceil(addresses.start)..page_floor(addresses.end),
        );
        if let Some(pages) = [outer, inner].into_iter().find(|pages| !pages.is_empty() && !self.follows_any(pages)) {
            self.to_watch.remove(pages.clone());
            page_watch::unwatch(pages);
        }
    }

    /// The host has waited for some queues.
    pub(super) fn after_wait(&mut self) {
        if self.timeline.is_idle() {
            self.transfers.take_all().for_each(|bytes| self.unwatch_unless_followed(bytes));
        }
    }

    /// Something other than an upload is about to write these offsets of the block.
    pub(super) fn before_new_data(&mut self, block: &Block, range: Range<usize>, origin: &Arc<Origin>) {
        if block.is_watched() && Watching::wants(Kind::StaleHostRead) {
            let addresses = self.mirrors.before_write(block, range, origin);
            self.to_watch.insert(addresses.unwrap_or_default());
        }
    }

    fn before_copy(
        &mut self,
        blocks: &BTreeMap<usize, Block>,
        copy: &CopyOperation,
        origin: &Arc<Origin>,
    ) -> Vec<Finding> {
        let (now, mut findings) = (self.timeline.next(current_call().queue), Vec::new());
        let span = |place: Place| place.address()..place.address() + copy.bytes;
        let on_device = |place| match place {
            Place::Device(_, address) => block_at(blocks, address.0).map(|block| (block, block.offsets(span(place)))),
            Place::Host(_) => None,
        };
        let (target, source) = (on_device(copy.to), on_device(copy.from));
        if let Some((block, range)) = source.clone() {
            let problem = self.results.before_copy_from(block, range, &now, &self.timeline.host);
            findings.extend(problem.map(|problem| origin.finding(problem)));
        }
        if let Some((block, range)) = target.clone() {
            self.results.before_write(block, range.clone(), &now, &self.timeline.host, origin);
            match (copy.from, block.info.host) {
                (Place::Host(_), Some(host)) => self.mirrors.forget(&(host + range.start..host + range.end)),
                _ => self.before_new_data(block, range, origin),
            }
        }
        let (direction, host, (block, range)) = match (copy.to, copy.from, target, source) {
            (Place::Host(_), _, _, Some(source)) => (Direction::Download, span(copy.to), source),
            (_, Place::Host(_), Some(target), _) => (Direction::Upload, span(copy.from), target),
            _ => return findings,
        };
        if direction == Direction::Download {
            self.mirrors.forget(&host);
        } else if let Some(download) = self.transfers.running(Direction::Download, host.clone(), &now.clock) {
            let finding = download.finding(Kind::UnwaitedResult, Severity::Error, "the upload reads");
            findings.push(Finding { construct: origin.construct.into(), site: origin.site.clone(), ..finding });
        }
        // SAFETY: the copy is about to use these bytes of the host's.
        let changes_host = || unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance::<u8>(host.start), range.len()) } != block.on_device(range.clone());
        let call = current_call();
        let is_followed = || match direction {
            // The runtime also copies from buffers of its own, which it is free to use again.
            _ if !block.info.mirrors(host.start) && !call.has_programs_buffer => false,
            Direction::Upload => host.len() > SCALAR_BYTES && !call.may_upload_private_copies,
            Direction::Download => host.len() > SCALAR_BYTES || !call.returns_temporaries && changes_host(),
        };
        match now.ticket.filter(|_| is_followed()) {
            Some(ticket) => {
                let name = copy.label.variable().map(|variable| variable.name);
                let (name, mapped_at) = (name.or_else(|| block.info.name.clone()), block.info.origin.site.clone());
                self.transfers.add(Transfer {
                    direction,
                    ticket,
                    origin: Arc::clone(origin),
                    bytes: host.clone(),
                    name,
                    mapped_at,
                });
                if Watching::wants(Kind::UnwaitedTransfer) {
                    self.to_watch.insert(host);
                }
            }
            _ => self.unwatch_unless_followed(host),
        }
        findings
    }

    fn release(&mut self, block: &Block) {
        self.results.release(block.info.addresses.start);
        if self.exposed.remove(&block.info.addresses.start) == Some(Exposure::Guarded) {
            page_watch::unwatch(block.info.addresses.clone());
        }
        if let Some(host) = block.info.host {
            self.mirrors.release(block.info.device, host);
            self.unwatch_unless_followed(host..host + block.info.len());
        }
    }

    pub(super) fn expose(&mut self, block: &Block, exposure: Exposure, origin: &Arc<Origin>) {
        if !block.is_watched() {
            return;
        }
        let before = self.exposed.get(&block.info.addresses.start).copied();
        if exposure == Exposure::Lent {
            self.before_new_data(block, block.all(), origin);
            if before == Some(Exposure::Guarded) {
                page_watch::unwatch(block.info.addresses.clone());
            }
        } else if before.is_some() || block.is_declared() || !Watching::wants(Kind::DevicePointerOnHost) {
            return;
        } else {
            page_watch::watch(block.info.addresses.clone(), Memory::Own);
        }
        self.exposed.insert(block.info.addresses.start, exposure);
    }
}

struct CopyOperation {
    to: Place,
    from: Place,
    bytes: usize,
    label: Label,
}

impl Checker {
    /// An operation is about to be done.
    pub(crate) fn begin_on_host(&self, caller: Caller<'_>, operation: &Operation<'_>) {
        let findings = match *operation {
            Operation::Copy { to, from, bytes, label, .. } if bytes > 0 => {
                let copy = CopyOperation { to, from, bytes, label };
                let origin = caller.to_origin();
                let DeviceMemory { blocks, host, .. } = &mut *lock(&self.memory);
                host.before_copy(blocks, &copy, &origin)
            }
            Operation::Fill { to, bytes, .. } => {
                let origin = caller.to_origin();
                let DeviceMemory { blocks, host, .. } = &mut *lock(&self.memory);
                let Some(block) = block_at(blocks, to.0) else { return };
                let (now, range) = (host.timeline.next(current_call().queue), block.offsets(to.0..to.0 + bytes));
                host.results.before_write(block, range.clone(), &now, &host.timeline.host, &origin);
                return host.before_new_data(block, range, &origin);
            }
            Operation::Release { address, .. } => {
                let DeviceMemory { blocks, host, .. } = &mut *lock(&self.memory);
                return blocks.get(&address.0).into_iter().for_each(|block| host.release(block));
            }
            _ => return,
        };
        for finding in findings {
            self.report_called(finding, crate::callers::of_this_thread());
        }
    }
}

/// One launch on an isolated device. Dropping it reports what was found.
pub(crate) struct Launch<'a> {
    checker: &'a Checker,
    origin: Arc<Origin>,
    now: Moment,
    watch: ResultsWatch,
    problems: Vec<Problem>,
}

impl<'a> Launch<'a> {
    pub(crate) fn new(checker: &'a Checker, caller: Caller<'_>) -> Self {
        let origin = caller.to_origin();
        let now = lock(&checker.memory).host.timeline.next(current_call().queue);
        Self { checker, origin, now, watch: ResultsWatch::default(), problems: Vec::new() }
    }

    /// Sees an access and its verdict before the kernel goes on, and may narrow that.
    pub(crate) fn review(&mut self, access: &Access, place: Option<CodePlace<'_>>, mut verdict: Verdict) -> Verdict {
        if verdict == Verdict::DEBUG {
            return verdict;
        }
        let mut memory = lock(&self.checker.memory);
        let DeviceMemory { blocks, host, .. } = &mut *memory;
        let overlapping = |addresses: Range<usize>| {
            let before = blocks.range(..addresses.end).rev().map(|(_, block)| block);
            before.take_while(move |block| block.info.addresses.end > addresses.start)
        };
        let page = page_floor(access.fault)..page_floor(access.fault) + page_size();
        let problem = overlapping(page).next().filter(|_| place.is_some()).and_then(|block| {
            self.watch.judge(&mut host.results, block, access, (&self.now, &host.timeline.host), &mut verdict)
        });
        let written = match verdict {
            Verdict::Open { start, end } => start..end,
            // The whole page, since the instruction's width may be unknown.
            Verdict::Step if access.effect != Effect::Read => {
                page_floor(access.address)..page_ceil(access.address + access.bytes.max(1))
            }
            _ => 0..0,
        };
        for block in overlapping(written.clone()) {
            let range = block.offsets(written.clone());
            host.results.before_write(block, range.clone(), &self.now, &host.timeline.host, &self.origin);
            host.before_new_data(block, range, &self.origin);
        }
        drop(memory);
        // Work on several queues may well update one sum.
        if let Some(problem) = problem.filter(|_| !place.is_some_and(is_atomic_update)) {
            let accessed_at = place.map(|place| self.checker.lines.of(place)).unwrap_or_default();
            self.problems.push(Problem { accessed_at, ..problem });
        }
        verdict
    }
}

impl Drop for Launch<'_> {
    fn drop(&mut self) {
        self.problems.drain(..).for_each(|problem| self.checker.report(&self.origin, problem));
        if std::mem::take(&mut lock(&self.checker.memory).host.results.has_forgotten) || self.watch.is_sampled {
            self.checker.note_sampled("launches whose use of other queues' results was followed only in part");
        }
    }
}

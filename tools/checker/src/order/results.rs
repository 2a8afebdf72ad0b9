//! The bytes of device memory that queued work has changed, until the host has waited for it.
//!
//! Queues often work on different parts of one array, so this is exact to the byte. While one queue has a block to
//! itself, only a copy of the earlier bytes is kept. They are compared when other work comes to the block.

use super::timeline::{Clock, Moment, Ticket};
use crate::before_image::BeforeImage;
use crate::block::{Block, WORD};
use crate::caller::Origin;
use crate::finding::{Kind, Problem, Severity};
use crate::range_set::RangeSet;
use host_process::arch::{CAN_SINGLE_STEP, page_floor, page_size};
use liboffload::isolated::{Access, Effect, Verdict};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

/// How many operations' changes are remembered for a block.
const REMEMBERED: usize = 64;
/// How many instructions of one kernel are stepped on pages that have another queue's results.
const STEPS: u32 = 3000;
const CHUNK: usize = 4096;

#[derive(Clone)]
struct Writer {
    ticket: Ticket,
    origin: Arc<Origin>,
    /// How many waits there had been.
    waits: u64,
}

/// A bit for each byte, by the chunk's number.
type Bits = BTreeMap<usize, Box<[u8; CHUNK / 8]>>;

struct BlockResults {
    /// The last one of the writes that `image` is from.
    writer: Option<Writer>,
    image: BeforeImage,
    earlier: VecDeque<(Writer, Bits)>,
}

/// By the block's address.
#[derive(Default)]
pub(crate) struct Results {
    blocks: FxHashMap<usize, BlockResults>,
    /// Whether changes have been forgotten too early.
    pub(crate) has_forgotten: bool,
}

impl BlockResults {
    fn unordered(&self, clock: &Clock) -> impl Iterator<Item = &(Writer, Bits)> {
        self.earlier.iter().filter(|(writer, _)| !clock.covers(writer.ticket))
    }

    fn first_in(&self, range: Range<usize>, clock: &Clock) -> Option<(usize, &Writer)> {
        self.unordered(clock).find_map(|(writer, chunks)| {
            let near = chunks.range(range.start / CHUNK..range.end.div_ceil(CHUNK));
            let offsets = near.flat_map(|(&chunk, bits)| {
                let part = range.start.max(chunk * CHUNK)..range.end.min((chunk + 1) * CHUNK);
                part.filter(|offset| bits[offset % CHUNK / 8] >> (offset % 8) & 1 == 1)
            });
            Some(({ offsets }.next()?, writer))
        })
    }
}

fn problem(block: &Block, user: &str, offset: usize, writer: &Writer) -> Problem {
    let (info, site, queue) = (&block.info, &writer.origin.site, writer.ticket.name);
    let text =
        format!("{user} byte {offset} of {info}, which was written at {site}, {queue}, and has not been waited for");
    info.problem(Kind::UnwaitedResult, Severity::Error, text)
}

impl Results {
    /// Brings the block's record up to date for work at `now`.
    fn settle(&mut self, block: &Block, now: &Moment, host: &Clock) -> Option<&mut BlockResults> {
        let results = self.blocks.get_mut(&block.info.addresses.start)?;
        // After a wait, another queue may be ordered with the earlier writes and not with the next.
        let goes_on = |writer: &mut Writer| {
            now.ticket.is_some_and(|own| own.queue == writer.ticket.queue) && writer.waits == now.waits
        };
        if let Some(writer) = results.writer.take_if(|writer| !goes_on(writer)) {
            results.earlier.retain(|(writer, _)| !host.covers(writer.ticket));
            if !host.covers(writer.ticket) {
                let mut bits = Bits::new();
                let mut changes = results.image.changes(block.on_device(block.all()), block.all()).peekable();
                while let Some(chunk) = changes.peek().map(|offset| offset / CHUNK) {
                    let own = bits.entry(chunk).or_insert_with(|| Box::new([0; _]));
                    while let Some(offset) = changes.next_if(|offset| offset / CHUNK == chunk) {
                        own[offset % CHUNK / 8] |= 1 << (offset % 8);
                    }
                }
                results.earlier.push_front((writer, bits));
                self.has_forgotten |= results.earlier.len() > REMEMBERED;
                results.earlier.truncate(REMEMBERED);
            }
            results.image.valid = RangeSet::default();
        }
        Some(results)
    }

    pub(crate) fn before_write(
        &mut self,
        block: &Block,
        range: Range<usize>,
        now: &Moment,
        host: &Clock,
        origin: &Arc<Origin>,
    ) {
        self.settle(block, now, host);
        let Some(ticket) = now.ticket else { return };
        let fresh =
            || BlockResults { writer: None, image: BeforeImage::new(block.info.len()), earlier: VecDeque::new() };
        let results = self.blocks.entry(block.info.addresses.start).or_insert_with(fresh);
        results.writer = Some(Writer { ticket, origin: Arc::clone(origin), waits: now.waits });
        results.image.capture(block.on_device(block.all()), range);
    }

    pub(crate) fn before_copy_from(
        &mut self,
        block: &Block,
        range: Range<usize>,
        now: &Moment,
        host: &Clock,
    ) -> Option<Problem> {
        let (offset, writer) = self.settle(block, now, host)?.first_in(range, &now.clock)?;
        Some(problem(block, "the copy reads", offset, writer))
    }

    pub(crate) fn release(&mut self, address: usize) {
        self.blocks.remove(&address);
    }
}

/// Follows one kernel on the pages that have another queue's results.
#[derive(Default)]
pub(crate) struct ResultsWatch {
    steps: u32,
    /// The blocks in which it has found a read of one.
    done: FxHashSet<usize>,
    pub(crate) is_sampled: bool,
}

impl ResultsWatch {
    /// Narrows `verdict`, so that such pages stay protected.
    pub(crate) fn judge(
        &mut self,
        results: &mut Results,
        block: &Block,
        access: &Access,
        (now, host): (&Moment, &Clock),
        verdict: &mut Verdict,
    ) -> Option<Problem> {
        let key = block.info.addresses.start;
        let results =
            results.settle(block, now, host).filter(|results| results.unordered(&now.clock).next().is_some())?;
        if self.done.contains(&key) {
            return None;
        }
        let first_in = |addresses: Range<usize>| results.first_in(block.offsets(addresses), &now.clock);
        // A vector may be loaded for a part of it, so each of its words must be such a result.
        let end = access.address + access.bytes;
        let mut words = (access.address..end).step_by(WORD).map(|start| first_in(start..end.min(start + WORD)));
        if access.effect != Effect::Write
            && let Some((offset, writer)) = words.next().flatten()
            && words.all(|word| word.is_some())
        {
            self.done.insert(key);
            return Some(problem(block, "the kernel reads", offset, writer));
        }
        let (Verdict::Open { start, end } | Verdict::OpenForReading { start, end }) = verdict else { return None };
        let page = page_floor(access.fault);
        let has_results = |page: &usize| first_in(*page..page + page_size()).is_some();
        if has_results(&page) && CAN_SINGLE_STEP && access.can_step && self.steps < STEPS {
            self.steps += 1;
            *verdict = Verdict::Step;
            return None;
        }
        self.is_sampled |= has_results(&page);
        *end = (page + page_size()..*end).step_by(page_size()).find(has_results).unwrap_or(*end);
        *start = (*start..page).step_by(page_size()).rfind(has_results).map_or(*start, |page| page + page_size());
        None
    }
}

//! The rules on device memory. All languages share it, so one may free what another allocated.

use super::findings::Findings;
use super::rules::{ALLOCATIONS_PAIRED, COPIES_INSIDE};
use offload_trace::{Activity, Flags, Phase, Timed, UNKNOWN_DEVICE};
use std::collections::BTreeMap;
use std::ops::Range;

/// A runtime attaches a pointer with a copy from a temporary, wherever the pointer is.
const POINTER_BYTES: u64 = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
enum BlockState {
    Allocated,
    /// The program has associated memory that it got elsewhere.
    Associated,
    Freed,
}

struct Block {
    end: u64,
    state: BlockState,
    /// The event that gave it that state.
    since: Timed,
}

/// A device's blocks, by their starts. They do not overlap.
#[derive(Default)]
struct Blocks(BTreeMap<u64, Block>);

impl Blocks {
    fn last_in(&self, range: &Range<u64>) -> Option<(u64, &Block)> {
        let last = self.0.range(..range.end).next_back().filter(|(_, block)| block.end > range.start);
        last.map(|(&start, block)| (start, block))
    }
}

#[derive(Default)]
pub(super) struct Memory {
    devices: BTreeMap<i32, Blocks>,
}

fn is_replay(call: &Timed) -> bool {
    call.event.activity == Activity::Compute && call.event.flags.contains(Flags::IMPLICIT)
}

/// Even an empty allocation has an address of its own.
fn extent(start: u64, bytes: u64) -> Range<u64> {
    start..start.saturating_add(bytes.max(1))
}

impl Memory {
    /// For an end event, `begin` is its begin. `around` has the calls that the event is inside.
    pub(super) fn check(
        &mut self,
        timed: &Timed,
        begin: Option<&Timed>,
        around: &[Timed],
        findings: &mut Findings<'_>,
    ) {
        let event = &timed.event;
        let is_first = matches!(event.phase, Phase::Begin | Phase::Instant);
        match event.activity {
            Activity::Allocate if event.address != 0 && matches!(event.phase, Phase::End | Phase::Instant) => {
                let mut allocation = *begin.unwrap_or(timed);
                (allocation.event.address, allocation.event.phase) = (event.address, Phase::Instant);
                self.allocate(&allocation, findings);
            }
            Activity::Free if is_first => self.free(timed, findings),
            Activity::Associate if is_first => {
                let blocks = self.devices.entry(event.device).or_default();
                let range = extent(event.address, event.bytes);
                // The program's own allocator may have got addresses that the runtime gave back.
                while let Some((start, Block { state: BlockState::Freed, .. })) = blocks.last_in(&range) {
                    blocks.0.remove(&start);
                }
                if blocks.last_in(&range).is_none() {
                    blocks
                        .0
                        .insert(range.start, Block { end: range.end, state: BlockState::Associated, since: *timed });
                }
            }
            Activity::Disassociate if is_first => {
                let blocks = &mut self.devices.entry(event.device).or_default().0;
                if blocks.get(&event.address).is_some_and(|block| block.state == BlockState::Associated) {
                    blocks.remove(&event.address);
                }
            }
            Activity::Load => {
                // Its variables may be where freed memory was.
                self.devices.entry(event.device).or_default().0.retain(|_, block| block.state != BlockState::Freed);
            }
            // A graph keeps the memory that was released while it was recorded.
            activity if activity.is_transfer() && around.last().is_some_and(is_replay) => {}
            Activity::PeerCopy if is_first => {
                self.check_copy(timed, event.device, event.address, None, findings);
                self.check_copy(timed, event.peer, event.host, None, findings);
            }
            activity if activity.is_transfer() && is_first => {
                let construct = around.last().filter(|outer| outer.event.activity.is_construct());
                self.check_copy(timed, event.device, event.address, construct, findings);
            }
            _ => {}
        }
    }

    /// All that a device held goes when the last language has finished with it.
    pub(super) fn forget(&mut self, device: i32) {
        self.devices.remove(&device);
    }

    fn allocate(&mut self, timed: &Timed, findings: &mut Findings<'_>) {
        let (blocks, range) =
            (self.devices.entry(timed.event.device).or_default(), extent(timed.event.address, timed.event.bytes));
        while let Some((start, block)) = blocks.last_in(&range) {
            if block.state == BlockState::Allocated {
                findings.add(
                    ALLOCATIONS_PAIRED,
                    "an allocation overlaps one that is not freed",
                    &[&block.since, timed],
                );
            }
            blocks.0.remove(&start);
        }
        blocks.0.insert(range.start, Block { end: range.end, state: BlockState::Allocated, since: *timed });
    }

    fn free(&mut self, timed: &Timed, findings: &mut Findings<'_>) {
        match self.devices.entry(timed.event.device).or_default().0.get_mut(&timed.event.address) {
            None | Some(Block { state: BlockState::Associated, .. }) => {
                findings.add(ALLOCATIONS_PAIRED, "memory is freed that was not allocated", &[timed]);
            }
            Some(Block { state: BlockState::Freed, since, .. }) => {
                findings.add(ALLOCATIONS_PAIRED, "memory is freed twice", &[since, timed]);
            }
            Some(block) => {
                if block.since.event.bytes != timed.event.bytes {
                    findings.add(
                        ALLOCATIONS_PAIRED,
                        "a free does not have its allocation's size",
                        &[&block.since, timed],
                    );
                }
                (block.state, block.since) = (BlockState::Freed, *timed);
            }
        }
    }

    /// A routine may be given memory that the runtime does not know, but a `construct` copies only what it maps.
    fn check_copy(
        &self,
        timed: &Timed,
        device: i32,
        address: u64,
        construct: Option<&Timed>,
        findings: &mut Findings<'_>,
    ) {
        let (event, range) = (&timed.event, extent(address, timed.event.bytes));
        if device == UNKNOWN_DEVICE || address == 0 || event.bytes == 0 {
            return;
        }
        match self.devices.get(&device).and_then(|blocks| blocks.last_in(&range)) {
            Some((_, block)) if block.state == BlockState::Freed => {
                findings.add(COPIES_INSIDE, "a copy uses memory that was freed", &[&block.since, timed]);
            }
            Some((start, block)) if range.start < start || block.end < range.end => {
                findings.add(COPIES_INSIDE, "a copy goes beyond its allocation", &[&block.since, timed]);
            }
            Some(_) => {}
            None => {
                let is_declared = findings.process.trace().statics().iter().any(|range| range.contains(&event.host));
                let is_excused = is_declared || event.host == address || event.bytes == POINTER_BYTES;
                if let Some(construct) = construct.filter(|_| !is_excused) {
                    findings.add(COPIES_INSIDE, "a copy uses memory that was never allocated", &[construct, timed]);
                }
            }
        }
    }
}

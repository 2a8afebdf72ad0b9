//! A block: its warps, shared memory and barriers.

use super::warp::{Outcome, Request, Warp};
use super::{Machine, POISON, Stop};
use crate::code::{Arrival, Code, Mask, WARP_SIZE, first_lane, lanes};
use crate::fault::FaultKind;
use crate::program::FIRST_SHARED_ADDRESS;

const BARRIERS: usize = 16;

/// Which warp runs.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) block: [u32; 3],
    pub(super) warp: u32,
}

/// A barrier counts whole warps. One arrives when all its threads have that have not exited.
#[derive(Clone, Copy, Default)]
struct Barrier {
    arrived: u32,
    /// How many warps it waits for; 0 for all that have not exited.
    expected: u32,
    waiting: Mask,
    votes: u32,
}

/// Its masks have a bit for each warp. It is used again for one block after another.
pub(super) struct Block<'a> {
    pub(super) index: [u32; 3],
    warps: Vec<Warp<'a>>,
    shared: Vec<u8>,
    barriers: [Barrier; BARRIERS],
    live: Mask,
    pub(super) ready: Mask,
}

impl<'a> Block<'a> {
    pub(super) fn new(machine: &Machine) -> Self {
        let size = machine.launch.block;
        let count = (size.iter().product::<u32>() as usize).div_ceil(WARP_SIZE);
        let warps = (0..count).map(|index| Warp::new(index, size)).collect();
        let shared = machine.module.shared_end - FIRST_SHARED_ADDRESS + u64::from(machine.launch.shared_bytes);
        Self { index: [0; 3], warps, shared: vec![0; shared as usize], barriers: Default::default(), live: 0, ready: 0 }
    }

    pub(super) fn start(&mut self, machine: &mut Machine<'a>, code: &'a Code, index: [u32; 3]) -> Result<(), Stop<'a>> {
        self.shared.fill(POISON);
        self.live = Mask::MAX >> (Mask::BITS as usize - self.warps.len());
        (self.index, self.ready, self.barriers) = (index, self.live, Default::default());
        self.warps.iter_mut().try_for_each(|warp| warp.start(machine, code))
    }

    pub(super) fn is_finished(&self) -> bool {
        self.live == 0
    }

    /// A fault at the place of some thread that has not exited.
    pub(super) fn stop(&self, kind: FaultKind) -> Stop<'a> {
        self.warps[first_lane(self.live)].stop(kind)
    }

    /// Gives a ready warp a turn, and says whether it ended by waiting for memory.
    pub(super) fn run(&mut self, machine: &mut Machine<'a>, warp: usize) -> Result<bool, Stop<'a>> {
        let place = Place { block: self.index, warp: warp as u32 };
        match self.warps[warp].run(machine, &mut self.shared, place)? {
            Outcome::Busy => {}
            Outcome::Waiting => return Ok(true),
            Outcome::Arrived(request) => self.arrive(warp, request)?,
            Outcome::Exited => {
                self.live &= !(1 << warp);
                self.ready &= self.live;
                if self.ready != self.live {
                    (0..BARRIERS).for_each(|number| self.complete(number));
                }
            }
        }
        if self.ready == 0 && self.live != 0 { Err(self.stop(self.deadlock())) } else { Ok(false) }
    }

    fn arrive(&mut self, warp: usize, Request { number, count, arrival, votes }: Request) -> Result<(), Stop<'a>> {
        let barrier = self.barriers.get_mut(number as usize).filter(|_| count.is_multiple_of(WARP_SIZE as u32));
        let Some(barrier) = barrier else { return Err(self.warps[warp].stop(FaultKind::Trap)) };
        barrier.expected = count / WARP_SIZE as u32;
        barrier.arrived += 1;
        barrier.votes += votes;
        match arrival {
            Arrival::Pass => self.warps[warp].release(0),
            Arrival::Wait => {
                barrier.waiting |= 1 << warp;
                self.ready &= !(1 << warp);
            }
        }
        self.complete(number as usize);
        Ok(())
    }

    fn expected(&self, barrier: &Barrier) -> u32 {
        if barrier.expected == 0 { self.live.count_ones() } else { barrier.expected }
    }

    fn complete(&mut self, number: usize) {
        if self.barriers[number].arrived >= self.expected(&self.barriers[number]) {
            let Barrier { waiting, votes, .. } = std::mem::take(&mut self.barriers[number]);
            lanes(waiting).for_each(|warp| self.warps[warp].release(votes));
            self.ready |= waiting;
        }
    }

    fn deadlock(&self) -> FaultKind {
        let describe = |(number, barrier): (usize, &Barrier)| {
            let (arrived, expected) = (barrier.arrived, self.expected(barrier));
            (barrier.waiting != 0).then(|| format!("barrier {number} has {arrived} of its {expected} warps"))
        };
        FaultKind::Deadlock(Vec::from_iter(self.barriers.iter().enumerate().filter_map(describe)).join(", and "))
    }
}

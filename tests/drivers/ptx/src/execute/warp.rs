//! A warp: which of its lanes run next, and what they wait for.
//!
//! Lanes at one place form a path. The path that is furthest behind runs, until it catches up with another. One that
//! waits for memory stands aside, since the lane that holds its lock may be in the same warp.

use super::block::Place;
use super::call::{Site, Stack};
use super::registers::{Register, Write};
use super::step::{Event, Step};
use super::{Machine, Result, Stop, builtin, collective, fail};
use crate::code::{Arrival, Call, Code, Kind, Mask, WARP_SIZE, first_lane, lanes};
use crate::fault::FaultKind;
use crate::module::Callee;
use std::cmp::Reverse;

/// After this many turns a busy path is passed over, in case it waits in a way that was not noticed.
const MOST_BUSY_TURNS: u32 = 256;
/// Code for lock step is broken by that, so its lanes stand aside only when they have plainly waited this long.
const MOST_WAITING_TURNS_IN_LOCK_STEP: u32 = 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Ready,
    /// It waits for memory, and runs again in the next turn.
    Aside,
    PassedOver,
    AtCollective,
    AtBarrier,
}

#[derive(Clone, Copy)]
pub(super) struct Path {
    frame: usize,
    /// Of the next op.
    pub(super) position: usize,
    pub(super) lanes: Mask,
    state: State,
}

impl Path {
    fn new(site: Site, lanes: Mask, state: State) -> Self {
        Self { frame: site.frame, position: site.position, lanes, state }
    }

    fn site(self) -> Site {
        Site { frame: self.frame, position: self.position }
    }
}

/// A warp's arrival at one of its block's barriers.
pub(super) struct Request {
    pub(super) number: u32,
    /// Of threads; 0 for all.
    pub(super) count: u32,
    pub(super) arrival: Arrival,
    pub(super) votes: u32,
}

/// How a turn ended.
pub(super) enum Outcome {
    Busy,
    Waiting,
    Arrived(Request),
    Exited,
}

pub(super) struct Warp<'a> {
    stack: Stack<'a>,
    paths: Vec<Path>,
    live: Mask,
    /// The lanes that the block has threads for.
    existing: Mask,
    index: usize,
    thread: [Register; 3],
    busy_turns: u32,
    waiting_turns: u32,
}

/// The coordinates of the `index`-th of `sizes`.
pub(super) fn coordinates(index: u64, sizes: [u32; 3]) -> [u32; 3] {
    let [x, y, _] = sizes.map(u64::from);
    [index % x, index / x % y, index / (x * y)].map(|coordinate| coordinate as u32)
}

impl<'a> Warp<'a> {
    pub(super) fn new(index: usize, block: [u32; 3]) -> Self {
        let first = index * WARP_SIZE;
        let count = (block.iter().product::<u32>() as usize - first).min(WARP_SIZE);
        let threads: [_; WARP_SIZE] = std::array::from_fn(|lane| coordinates((first + lane % count) as u64, block));
        let thread = [0, 1, 2].map(|axis| Register::from_lanes(threads.map(|thread| thread[axis].into())));
        let (existing, stack) = (Mask::MAX >> (WARP_SIZE - count), Stack::default());
        Self { stack, paths: Vec::new(), live: 0, existing, index, thread, busy_turns: 0, waiting_turns: 0 }
    }

    pub(super) fn start(&mut self, machine: &mut Machine<'a>, code: &'a Code) -> std::result::Result<(), Stop<'a>> {
        self.stack.local.clear();
        self.live = self.existing;
        let frame = self.stack.enter(machine, code, None, self.live);
        let frame = frame.map_err(|failure| Stop { kind: failure.kind, thread: 0, code, position: 0 })?;
        self.paths.push(Path::new(Site { frame, position: 0 }, self.live, State::Ready));
        Ok(())
    }

    fn stop_at(&self, kind: FaultKind, site: Site, lane: usize) -> Stop<'a> {
        let (code, position) = (self.stack.frames[site.frame].code, site.position.saturating_sub(1));
        Stop { kind, thread: self.index * WARP_SIZE + lane, code, position }
    }

    /// A fault at the place of some lanes that have not exited.
    pub(super) fn stop(&self, kind: FaultKind) -> Stop<'a> {
        self.stop_at(kind, self.paths[0].site(), first_lane(self.paths[0].lanes))
    }

    /// Runs for one turn.
    pub(super) fn run(
        &mut self,
        machine: &mut Machine<'a>,
        shared: &mut [u8],
        place: Place,
    ) -> std::result::Result<Outcome, Stop<'a>> {
        let waited = std::mem::take(&mut self.waiting_turns);
        self.change(State::Aside, State::Ready);
        machine.memory.watch.forget();
        while let Some((mut path, limit)) = self.pick() {
            let mut step = Step {
                memory: machine.memory.for_warp(shared, &mut self.stack.local, self.live),
                spare: &mut machine.spare,
                launch: machine.launch,
                place,
                thread: &self.thread,
                first_lane: machine.first_lane,
                instructions: &mut machine.instructions,
                end_of_turn: machine.end_of_turn,
            };
            let event = step.run(&mut self.stack.frames[path.frame], &mut path, limit);
            match event.and_then(|event| self.control(machine, shared, path, event)) {
                Err(failure) => return Err(self.stop_at(failure.kind, path.site(), failure.lane)),
                Ok(Event::Waiting) if machine.is_lock_step && waited < MOST_WAITING_TURNS_IN_LOCK_STEP => {
                    self.waiting_turns = waited + 1;
                    return Ok(Outcome::Waiting);
                }
                Ok(Event::Waiting) => self.stand_aside(machine),
                Ok(_) if machine.instructions >= machine.end_of_turn && self.live != 0 => {
                    self.busy_turns += 1;
                    if self.busy_turns.is_multiple_of(MOST_BUSY_TURNS) && !machine.is_lock_step {
                        self.pass_over_first();
                    }
                    return Ok(Outcome::Busy);
                }
                Ok(_) => {}
            }
        }
        self.rest()
    }

    fn stand_aside(&mut self, machine: &mut Machine) {
        machine.memory.watch.forget();
        if let Some(path) = self.paths.last_mut() {
            path.state = State::Aside;
        }
    }

    /// Keeps the lanes that would run next from running, until the others have stopped or been passed over too.
    fn pass_over_first(&mut self) {
        if let Some((path, _)) = self.pick() {
            self.paths.push(Path { state: State::PassedOver, ..path });
        }
    }

    fn change(&mut self, from: State, to: State) {
        self.paths.iter_mut().filter(|path| path.state == from).for_each(|path| path.state = to);
    }

    /// Takes out the ready lanes that are furthest behind. Also gives the position at which they would meet others.
    #[inline]
    fn pick(&mut self) -> Option<(Path, usize)> {
        let frames = &self.stack.frames;
        if let [only @ Path { state: State::Ready, .. }] = self.paths[..] {
            self.paths.clear();
            return Some((only, frames[only.frame].code.ops.len()));
        }
        let ready = self.paths.iter().filter(|path| path.state == State::Ready);
        let mut chosen = *ready.min_by_key(|path| (Reverse(frames[path.frame].depth), path.position))?;
        let mut limit = frames[chosen.frame].code.ops.len();
        self.paths.retain(|path| {
            let is_near = path.state == State::Ready && path.frame == chosen.frame;
            if is_near && path.position == chosen.position {
                chosen.lanes |= path.lanes;
                return false;
            }
            limit = if is_near { limit.min(path.position) } else { limit };
            true
        });
        Some((chosen, limit))
    }

    /// Puts back the lanes of a path that has stopped, each where the event takes it.
    fn control(&mut self, machine: &mut Machine<'a>, shared: &mut [u8], path: Path, event: Event) -> Result<Event> {
        let Event::Control(mask) = event else {
            self.paths.push(path);
            return Ok(event);
        };
        if mask != path.lanes {
            self.paths.push(Path { lanes: path.lanes & !mask, ..path });
        }
        let site = path.site();
        let (site, state) = match &self.stack.op(site).kind {
            Kind::Branch(target) => (Site { position: *target, ..site }, State::Ready),
            Kind::Return => (self.stack.ret(machine, site.frame, mask), State::Ready),
            Kind::Barrier(_) => (site, State::AtBarrier),
            Kind::Collective(..) => (site, State::AtCollective),
            Kind::Allocate(alignment) => {
                self.stack.allocate(machine.launch.stack_bytes, site, *alignment, mask)?;
                (site, State::Ready)
            }
            Kind::Call(call) => return self.call(machine, shared, call, site, mask).map(|()| event),
            _ => {
                self.stack.exit(machine, site.frame, mask);
                self.live &= !mask;
                self.finish_collectives(machine);
                return Ok(event);
            }
        };
        self.paths.push(Path::new(site, mask, state));
        if state == State::AtCollective {
            self.finish_collectives(machine);
        }
        Ok(event)
    }

    fn call(
        &mut self,
        machine: &mut Machine<'a>,
        shared: &mut [u8],
        call: &Call,
        site: Site,
        mut mask: Mask,
    ) -> Result {
        while mask != 0 {
            let (function, group) = match call.callee {
                Some(function) => (function, mask),
                None => {
                    let addresses = &self.stack.frames[site.frame].registers[self.stack.op(site).from[0]];
                    let address = addresses.lane(first_lane(mask));
                    let is_kernel =
                        |index: &usize| machine.module.program().source(*index).is_some_and(|it| it.kernel.is_some());
                    let Some(function) = machine.module.function_index(address).filter(|index| !is_kernel(index))
                    else {
                        return fail(FaultKind::IllegalInstructionPointer(address), mask);
                    };
                    (
                        function,
                        lanes(mask)
                            .filter(|lane| addresses.lane(*lane) == address)
                            .fold(0, |group, lane| group | 1 << lane),
                    )
                }
            };
            let next = match machine.module.callee(function) {
                Callee::Code(code) => self.stack.call(machine, call, code, site, group)?,
                Callee::Builtin(builtin) => {
                    let memory = machine.memory.for_warp(shared, &mut self.stack.local, self.live);
                    let frame = &mut self.stack.frames[site.frame];
                    builtin::call(builtin, memory, machine.launch.heap, call, frame, group).map(|()| site)?
                }
            };
            self.paths.push(Path::new(next, group, State::Ready));
            mask &= !group;
        }
        Ok(())
    }

    /// Lets go each group of paths whose members have all come to a collective op, though not always to the same one.
    fn finish_collectives(&mut self, machine: &mut Machine) {
        for index in 0..self.paths.len() {
            let waiting = || self.paths.iter().filter(|path| path.state == State::AtCollective);
            let members = |path: &Path| {
                let registers = &self.stack.frames[path.frame].registers;
                path.lanes | collective::members(self.stack.op(path.site()), registers, path.lanes) & self.live
            };
            let (mut group, mut before) = (self.paths[index].lanes, 0);
            while group != before {
                before = group;
                group =
                    waiting().filter(|path| path.lanes & before != 0).map(members).fold(group, |all, more| all | more);
            }
            if group & !waiting().fold(0, |all, path| all | path.lanes) == 0 {
                self.finish_collective(machine, group);
            }
        }
    }

    fn finish_collective(&mut self, machine: &mut Machine, group: Mask) {
        let mut values = Register::default();
        for path in self.paths.iter().filter(|path| path.lanes & group != 0) {
            let own = &self.stack.frames[path.frame].registers[self.stack.op(path.site()).from[0]];
            values.copy(own, Write { mask: path.lanes, is_whole: false });
        }
        for path in self.paths.iter_mut().filter(|path| path.lanes & group != 0) {
            let (op, write) = (self.stack.op(path.site()), Write { mask: path.lanes, is_whole: false });
            let registers = &mut self.stack.frames[path.frame].registers;
            collective::apply(op, registers, Some(&values), &mut machine.spare, write, group);
            path.state = State::Ready;
        }
    }

    /// What has become of the warp, now that no lane is ready.
    fn rest(&mut self) -> std::result::Result<Outcome, Stop<'a>> {
        if self.paths.iter().any(|path| path.state == State::PassedOver) {
            self.change(State::PassedOver, State::Ready);
            return Ok(Outcome::Busy);
        }
        if self.paths.iter().any(|path| path.state == State::Aside) {
            return Ok(Outcome::Waiting);
        }
        let mut all: Option<Request> = None;
        for path in &self.paths {
            let (op, registers) = (self.stack.op(path.site()), &self.stack.frames[path.frame].registers);
            let [number, count] = [0, 1].map(|index| registers[op.from[index]].lane(first_lane(path.lanes)) as u32);
            let Kind::Barrier(arrival) = op.kind else {
                let missing = collective::members(op, registers, path.lanes) & self.live & !path.lanes;
                let reason = format!(
                    "lanes {:#x} of a warp wait for lanes {missing:#x}, which wait for something else",
                    path.lanes
                );
                return Err(self.stop_at(FaultKind::Deadlock(reason), path.site(), first_lane(path.lanes)));
            };
            let request = all.get_or_insert(Request { number, count, arrival, votes: 0 });
            if request.number != number {
                let reason =
                    format!("some lanes of a warp are at barrier {}, and some at barrier {number}", request.number);
                return Err(self.stop(FaultKind::Deadlock(reason)));
            }
            let votes = &registers[op.from[2]];
            if votes.scalar(path.lanes) != Some(0) {
                request.votes += lanes(path.lanes).filter(|lane| votes.lane(*lane) != 0).count() as u32;
            }
        }
        Ok(all.map_or(Outcome::Exited, Outcome::Arrived))
    }

    /// Goes on after a barrier, at which `votes` threads had a true predicate.
    pub(super) fn release(&mut self, votes: u32) {
        for path in &mut self.paths {
            let (op, write) =
                (self.stack.op(path.site()), Write { mask: path.lanes, is_whole: path.lanes == self.live });
            self.stack.frames[path.frame].registers[op.to]
                .set(votes.into(), Write { is_whole: write.is_whole | op.is_temporary, ..write });
            path.state = State::Ready;
        }
    }
}

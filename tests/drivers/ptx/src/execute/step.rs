//! Runs ops for lanes that are at the same place, until the warp must decide what comes next.

use super::block::Place;
use super::call::Frame;
use super::memory::Memory;
use super::registers::{Register, Registers, Write};
use super::warp::Path;
use super::{Result, collective, fail};
use crate::code::{Kind, Logic, Mask, Op, Predicate, Row, Special, WARP_SIZE};
use crate::decode::MULTIPROCESSORS;
use crate::fault::FaultKind;
use crate::launch::Launch;
use std::sync::atomic::{self, Ordering};
use std::time::SystemTime;

/// `%clock` follows the count of instructions, so that a seed gives the same run each time. This makes it about as fast
/// as a GPU's.
const CYCLES_PER_INSTRUCTION: u64 = 16;

/// Why a path stopped.
pub(super) enum Event {
    /// It has caught up with other lanes, or its turn is over.
    Paused,
    /// It waits for memory to change.
    Waiting,
    /// The op before its position is one that the warp does, for these lanes.
    Control(Mask),
}

pub(super) struct Step<'m, 'a> {
    pub(super) memory: Memory<'m, 'a>,
    pub(super) spare: &'m mut Box<Row>,
    pub(super) launch: &'a Launch<'a>,
    pub(super) place: Place,
    /// The lanes' `%tid`.
    pub(super) thread: &'m [Register; 3],
    pub(super) first_lane: u32,
    pub(super) instructions: &'m mut u64,
    pub(super) end_of_turn: u64,
}

#[inline(never)]
fn add([a, b]: [&Row; 2], sum: &mut Row) {
    for lane in 0..WARP_SIZE {
        sum[lane] = a[lane].wrapping_add(b[lane]);
    }
}

impl Step<'_, '_> {
    /// Stops at `limit` at the latest.
    pub(super) fn run(&mut self, frame: &mut Frame, path: &mut Path, limit: usize) -> Result<Event> {
        let (ops, in_frame, registers) = (&frame.code.ops[..limit], frame.lanes, &mut frame.registers);
        let (active, mut position, mut instructions) = (path.lanes, path.position, *self.instructions);
        let outcome = loop {
            let Some(op) = ops.get(position) else { break Ok(Event::Paused) };
            position += 1;
            instructions += 1;
            let mut write = Write { mask: active, is_whole: op.is_temporary | (active == in_frame) };
            if op.guard != Predicate::TRUE {
                write.mask &= registers.predicate(op.guard);
                if write.mask == 0 {
                    continue;
                }
                write.is_whole &= write.mask == active;
            }
            let mask = write.mask;
            let [a, b, c, _] = op.from;
            let done = match &op.kind {
                Kind::Move => {
                    registers.copy(op.to, a, write);
                    continue;
                }
                Kind::Add => {
                    if let Some([a, b]) = registers.scalars([a, b], mask) {
                        registers[op.to].set(a.wrapping_add(b), write);
                    } else {
                        add(registers.rows([a, b]), self.spare);
                        registers[op.to].take(self.spare, write);
                    }
                    continue;
                }
                Kind::Compute(operation) => {
                    if let Some([a, b, c]) = registers.scalars([a, b, c], mask) {
                        registers[op.to].set(operation.one(a, b, c), write);
                    } else {
                        operation.all(registers.rows([a, b, c]), mask, self.spare);
                        registers[op.to].take(self.spare, write);
                    }
                    continue;
                }
                Kind::Compare(test, to) => {
                    let holds = if let Some([a, b]) = registers.scalars([a, b], mask) {
                        Mask::from(test.one(a, b)).wrapping_neg()
                    } else {
                        let [a, b] = registers.rows([a, b]);
                        test.all(a, b)
                    };
                    registers.set_predicate(*to, holds, mask);
                    continue;
                }
                Kind::Branch(target) if mask == active => {
                    if std::mem::replace(&mut position, *target) <= *target {
                        continue;
                    } else if self.memory.watch.is_waiting() {
                        break Ok(Event::Waiting);
                    } else if instructions >= self.end_of_turn {
                        break Ok(Event::Paused);
                    }
                    continue;
                }
                Kind::Load(access) => self.memory.load(op, access, registers, self.spare, write),
                Kind::Store(access) => self.memory.store(op, access, registers, mask, self.first_lane),
                Kind::Collective(..) if collective::members(op, registers, mask) & self.memory.live & !mask == 0 => {
                    collective::apply(op, registers, None, self.spare, write, mask);
                    continue;
                }
                Kind::Branch(_) | Kind::Call(_) | Kind::Return | Kind::Exit => break Ok(Event::Control(mask)),
                Kind::Collective(..) | Kind::Barrier(_) | Kind::Allocate(_) => break Ok(Event::Control(mask)),
                _ => self.rarer(op, registers, write, instructions),
            };
            if let Err(failure) = done {
                break Err(failure);
            }
        };
        (path.position, *self.instructions) = (position, instructions);
        outcome
    }

    #[inline(never)]
    fn rarer(&mut self, op: &Op, registers: &mut Registers, write: Write, instructions: u64) -> Result {
        let ([a, b, c, _], mask) = (op.from, write.mask);
        match &op.kind {
            Kind::Logic(logic, [to, a, b]) => {
                let (a, b) = (registers.predicate(*a), registers.predicate(*b));
                let holds = match logic {
                    Logic::And => a & b,
                    Logic::Or => a | b,
                    Logic::Xor => a ^ b,
                };
                registers.set_predicate(*to, holds, mask);
            }
            Kind::Select(condition) => match registers.predicate(*condition) & mask {
                0 => registers.copy(op.to, b, write),
                chosen if chosen == mask => registers.copy(op.to, a, write),
                chosen => {
                    let rows = registers.rows([b, a]);
                    **self.spare = std::array::from_fn(|lane| rows[chosen as usize >> lane & 1][lane]);
                    registers[op.to].take(self.spare, write);
                }
            },
            Kind::Special(special) => self.special(*special, &mut registers[op.to], write, instructions),
            Kind::Atomic(access, operation) => {
                self.memory.atomic(
                    access,
                    &**operation,
                    registers.rows([a, b, c]),
                    (mask, self.first_lane),
                    self.spare,
                )?;
                registers[op.to].take(self.spare, write);
            }
            Kind::Fence => atomic::fence(Ordering::SeqCst),
            Kind::Sleep => self.memory.watch.sleep(),
            Kind::Trap => return fail(FaultKind::Trap, mask),
            Kind::Unknown(reason) => return fail(FaultKind::UnknownInstruction(reason.to_string()), mask),
            _ => unreachable!("the loop has done the other ops"),
        }
        Ok(())
    }

    fn special(&mut self, special: Special, to: &mut Register, write: Write, instructions: u64) {
        let value = match special {
            Special::Thread(axis) => return to.copy(&self.thread[axis], write),
            Special::Lane => {
                **self.spare = std::array::from_fn::<_, WARP_SIZE, _>(|lane| lane as u64);
                return to.take(self.spare, write);
            }
            Special::BlockSize(axis) => self.launch.block[axis].into(),
            Special::Block(axis) => self.place.block[axis].into(),
            Special::GridSize(axis) => self.launch.grid[axis].into(),
            Special::Warp => self.place.warp.into(),
            Special::Multiprocessor => u64::from(self.place.block[0]) % MULTIPROCESSORS,
            Special::Clock => instructions * CYCLES_PER_INSTRUCTION,
            Special::Nanoseconds => {
                self.memory.watch.poll(0);
                SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64
            }
            Special::DynamicSharedBytes => self.launch.shared_bytes.into(),
            Special::ActiveMask => write.mask.into(),
        };
        to.set(value, write);
    }
}

//! Runs decoded code. A grid takes turns among blocks, a block among warps, and a warp among the paths that its lanes
//! have taken; a path is stepped through ops.

mod block;
mod builtin;
mod call;
mod collective;
mod format;
mod grid;
mod local;
mod memory;
mod region;
mod registers;
mod step;
mod warp;
mod watch;

use crate::code::{Code, Mask, Row, first_lane};
use crate::fault::FaultKind;
use crate::launch::Launch;
use crate::module::Module;
use memory::GridMemory;
use registers::Registers;

/// What memory holds before it is written. It is not zero, so that a kernel that counts on that goes wrong.
const POISON: u8 = 0xa5;

/// What all warps of a launch share.
struct Machine<'a> {
    module: &'a Module,
    launch: &'a Launch<'a>,
    memory: GridMemory<'a>,
    /// By function, the registers of frames that have returned.
    idle_registers: Vec<Vec<Registers>>,
    /// Where an op puts its result, before it is swapped with the register's row.
    spare: Box<Row>,
    instructions: u64,
    /// The count of instructions at which the running warp's turn ends.
    end_of_turn: u64,
    /// The lane that goes first in this turn, where the order can be seen.
    first_lane: u32,
    /// The code is for GPUs whose warps run in lock step.
    is_lock_step: bool,
}

/// A fault of one lane, on its way up to where its place is known.
struct Failure {
    kind: FaultKind,
    lane: usize,
}

type Result<T = ()> = std::result::Result<T, Box<Failure>>;

#[cold]
fn fail<T>(kind: FaultKind, lanes: Mask) -> Result<T> {
    Err(Box::new(Failure { kind, lane: first_lane(lanes) }))
}

/// A fault of one thread of a block.
struct Stop<'a> {
    kind: FaultKind,
    thread: usize,
    code: &'a Code,
    /// The position of the op.
    position: usize,
}

//! Decoded functions: what the decoder makes and warps run.
//!
//! Every register has 64 bits. Those above a value's type are arbitrary, so whatever depends on them masks first.

use crate::arithmetic::{Operation, Test};
use crate::syntax::Type;
use std::ops::{Not, Range};

pub(crate) const WARP_SIZE: usize = 32;

/// A value for each lane of a warp.
pub(crate) type Row = [u64; WARP_SIZE];

/// A bit for each lane of a warp.
pub(crate) type Mask = u32;

/// The indices of the bits of `mask`, from the lowest.
pub(crate) fn lanes(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| first_lane(mask))?;
        mask &= mask - 1;
        Some(lane)
    })
}

pub(crate) fn first_lane(mask: Mask) -> usize {
    mask.trailing_zeros() as usize % WARP_SIZE
}

/// Where the interpreter's own memory lies among generic addresses.
pub(crate) mod window {
    pub(crate) const SIZE: u64 = 1 << 40;
    pub(crate) const CODE: u64 = 0x10 * SIZE;
    pub(crate) const SHARED: u64 = 0x11 * SIZE;
    pub(crate) const LOCAL: u64 = 0x12 * SIZE;
    pub(crate) const PARAMETERS: u64 = 0x13 * SIZE;
}

/// A register of a frame. Constants are registers too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Slot(pub(crate) u32);

impl Slot {
    /// Takes results that nobody reads.
    pub(crate) const SINK: Self = Self(0);
    pub(crate) const ZERO: Self = Self(1);
    /// The local address of the frame's variables.
    pub(crate) const FRAME: Self = Self(2);
    /// The first free local address. The stack grows upwards.
    pub(crate) const STACK: Self = Self(3);
    pub(crate) const RESERVED: u32 = 4;

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// A predicate register, or its negation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Predicate {
    pub(crate) index: u32,
    /// All ones for the negation.
    pub(crate) inversion: Mask,
}

impl Predicate {
    pub(crate) const TRUE: Self = Self::new(0);
    pub(crate) const SINK: Self = Self::new(1);
    pub(crate) const RESERVED: u32 = 2;

    pub(crate) const fn new(index: u32) -> Self {
        Self { index, inversion: 0 }
    }
}

impl Not for Predicate {
    type Output = Self;

    fn not(self) -> Self {
        Self { inversion: !self.inversion, ..self }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Logic {
    And,
    Or,
    Xor,
}

/// An access at the first source plus `offset`, which makes it a generic address.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Access {
    pub(crate) offset: u64,
    pub(crate) element: Type,
    /// The address's bits that must be zero. For the first element of a vector they are the whole vector's.
    pub(crate) misalignment: u8,
    /// It names a state space that only the device's memory belongs to.
    pub(crate) is_global: bool,
    /// It is volatile or atomic, so a loop may be waiting for the value to change.
    pub(crate) is_poll: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Special {
    Thread(usize),
    BlockSize(usize),
    Block(usize),
    GridSize(usize),
    Lane,
    Warp,
    Multiprocessor,
    Clock,
    Nanoseconds,
    DynamicSharedBytes,
    ActiveMask,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}

/// What the lanes of a warp do together. The sources are a value, two operands of a shuffle, and the members' mask.
pub(crate) enum Collective {
    Wait,
    Shuffle(Shuffle),
    /// The members whose value is not zero. The predicate says whether there are any.
    Ballot,
    /// The members with the lane's own value. The predicate says whether all have it.
    Match(Type),
    Reduce(Box<dyn Operation>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Arrival {
    /// The result is the number of threads whose third source is not zero.
    Wait,
    Pass,
}

pub(crate) struct Call {
    /// Without it, the first source has the function's address.
    pub(crate) callee: Option<usize>,
    pub(crate) arguments: Vec<Slot>,
    pub(crate) results: Vec<Slot>,
}

/// Its tag is a byte of its own, which is faster to dispatch on than one that is packed into the fields.
#[repr(u8)]
pub(crate) enum Kind {
    Move,
    /// The most common operation, which saves a call by not being a `Compute`.
    Add,
    Compute(Box<dyn Operation>),
    Compare(Box<dyn Test>, Predicate),
    /// The result, and the two operands.
    Logic(Logic, [Predicate; 3]),
    Select(Predicate),
    Special(Special),
    Load(Access),
    Store(Access),
    /// The operation gets the old value and the other sources, and gives the new value.
    Atomic(Access, Box<dyn Operation>),
    Fence,
    Sleep,
    /// With the alignment.
    Allocate(u64),
    /// To a label while the function is decoded, and then to a position.
    Branch(usize),
    Call(Box<Call>),
    Return,
    Exit,
    /// With the predicate that it sets.
    Collective(Collective, Predicate),
    /// The sources are the barrier's number, the count of threads or 0 for all, and a value.
    Barrier(Arrival),
    Trap,
    Unknown(Box<str>),
}

/// One step of a warp. Most instructions become one, and some a few.
pub(crate) struct Op {
    pub(crate) kind: Kind,
    pub(crate) guard: Predicate,
    pub(crate) to: Slot,
    pub(crate) from: [Slot; 4],
    /// No other lane will read what `to` holds, so the op may write all lanes.
    pub(crate) is_temporary: bool,
    /// Where its instruction is in the text.
    pub(crate) offset: u32,
}

impl Op {
    pub(crate) fn new(kind: Kind, guard: Predicate, offset: u32) -> Self {
        Self { kind, guard, to: Slot::SINK, from: [Slot::ZERO; 4], is_temporary: false, offset }
    }
}

pub(crate) struct Code {
    /// Its index among the program's functions.
    pub(crate) function: usize,
    pub(crate) ops: Vec<Op>,
    pub(crate) registers: usize,
    pub(crate) predicates: usize,
    pub(crate) constants: Vec<(Slot, u64)>,
    /// The registers that hold the parameters, 8 bytes in each.
    pub(crate) parameters: Range<u32>,
    pub(crate) results: Range<u32>,
    pub(crate) local_bytes: u64,
    pub(crate) local_alignment: u64,
}

//! A program: the host and kernels take turns on a few arrays of one length.

use std::ops::Range;

pub(super) const NAMES: [&str; 4] = ["mass", "heat", "flux", "work"];

/// An index into [`NAMES`].
pub(super) type Array = usize;

/// An array has three cells: its first half, the rest but for the last element, and that. All of a cell has one value.
pub(super) const CELLS: usize = 3;

/// The part of an array that a loop or an update is about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Whole,
    Front,
    Back,
}

impl Part {
    pub(super) fn cells(self) -> Range<usize> {
        match self {
            Self::Whole => 0..CELLS,
            Self::Front => 0..1,
            Self::Back => 1..CELLS,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Storage {
    Heap,
    Static,
    Stack,
}

/// How long a clause's section is, beside its array.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Length {
    Right,
    OneShort,
    OneOver,
}

#[derive(Clone, Copy)]
pub(super) struct Clause {
    pub(super) array: Array,
    pub(super) copies_in: bool,
    pub(super) copies_out: bool,
    pub(super) length: Length,
}

/// How data is kept on the device for several kernels.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lifetime {
    Region,
    EnterAndExit,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Host,
    Device,
}

/// `None` for work that the host waits for.
pub(super) type Queue = Option<usize>;

/// `output[i] = input[i] + addend`, and three times the old value too if it accumulates.
#[derive(Clone)]
pub(super) struct Kernel {
    pub(super) input: Array,
    pub(super) output: Array,
    pub(super) part: Part,
    pub(super) accumulates: bool,
    pub(super) addend: u64,
    /// For the arrays that are not on the device already.
    pub(super) clauses: Vec<Clause>,
    pub(super) queue: Queue,
}

#[derive(Clone)]
pub(super) enum Step {
    /// The host sets the elements.
    Write {
        array: Array,
        part: Part,
        value: u64,
    },
    /// The host adds them to the result.
    Read {
        array: Array,
        part: Part,
    },
    Kernel(Kernel),
    Update {
        array: Array,
        part: Part,
        to: Side,
        queue: Queue,
    },
    /// For all queues.
    Wait,
    /// The arrays stay on the device during the steps.
    Keep {
        lifetime: Lifetime,
        clauses: Vec<Clause>,
        steps: Vec<Step>,
    },
}

#[derive(Clone)]
pub(super) struct Program {
    pub(super) len: usize,
    pub(super) storage: [Storage; NAMES.len()],
    pub(super) steps: Vec<Step>,
}

impl Program {
    /// The indices of those cells' elements.
    pub(super) fn elements(&self, cells: Range<usize>) -> Range<usize> {
        let starts = [0, self.len / 2, self.len - 1, self.len];
        starts[cells.start]..starts[cells.end]
    }
}

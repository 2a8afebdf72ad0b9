//! One call of a directive, and the ranges that its list items come to.

use crate::clause::{Clause, Construct, Effect};
use crate::directive::{Directive, Shape, Timing};
use crate::memory::{Cells, Record};
use crate::order::Queue;

/// What a list item is given.
#[derive(Clone, Copy)]
pub(crate) struct Operand {
    /// The array, or the record.
    pub(crate) object: Cells,
    /// The section that the item names and a kernel uses: of the array, the record's `head`, or what it points at.
    pub(crate) section: Cells,
}

pub(crate) struct Step<'a> {
    pub(crate) directive: &'a Directive,
    pub(crate) operands: Vec<Operand>,
    pub(crate) queue: Queue,
    pub(crate) after: Queue,
    pub(crate) kernel: Arguments,
}

/// The scalars of a kernel.
#[derive(Clone, Copy, Default)]
pub(crate) struct Arguments {
    pub(crate) addend: u64,
    /// What the old values of the output are multiplied by. With 0 they are not read.
    pub(crate) factor: u64,
    /// Turns of an empty loop, so that queued work is still to do when later steps come.
    pub(crate) delay: u64,
    /// How often a kernel that adds to a scalar is launched.
    pub(crate) launches: u64,
}

/// One range that a construct maps, unmaps or copies.
#[derive(Clone, Copy)]
pub(crate) struct Part {
    pub(crate) cells: Cells,
    pub(crate) effect: Effect,
    /// A cell in the range that is not named, and so is not copied.
    pub(crate) gap: Option<usize>,
    /// The record whose pointer is to be attached to the range, or detached.
    pub(crate) owner: Option<Record>,
}

impl Part {
    pub(crate) fn named(self) -> impl Iterator<Item = usize> {
        self.cells.iter().filter(move |&cell| Some(cell) != self.gap)
    }
}

impl Operand {
    pub(crate) fn record(self) -> Record {
        Record::around(self.object).expect("the item's shape asks for a record")
    }
}

impl Step<'_> {
    pub(crate) fn own_queue(&self) -> Option<Queue> {
        self.directive.timing.is_queued().then_some(self.queue)
    }

    pub(crate) fn awaited(&self) -> Option<Queue> {
        matches!(self.directive.timing, Timing::BlockingAfter | Timing::QueuedAfter).then_some(self.after)
    }

    pub(crate) fn parts(&self) -> Vec<Part> {
        let directive = self.directive;
        let part = |cells, clause| Part { cells, effect: directive.effect(clause), gap: None, owner: None };
        let mut parts = Vec::new();
        for (item, operand) in directive.items.iter().zip(&self.operands) {
            let owner = || (directive.construct != Construct::Update).then(|| operand.record());
            if item.shape == Shape::RecordAndPointee {
                parts.push(part(operand.object, directive.plainest_clause()));
            }
            parts.push(match item.shape {
                Shape::Section | Shape::Member => part(operand.section, item.clause),
                Shape::Record | Shape::Through => part(operand.object, item.clause),
                Shape::Members => {
                    Part { gap: Some(operand.record().gap()), ..part(operand.record().head_to_tail(), item.clause) }
                }
                Shape::Pointee | Shape::RecordAndPointee => {
                    Part { owner: owner(), ..part(operand.section, item.clause) }
                }
                Shape::Pointer => {
                    Part { owner: owner(), ..part(Cells::at(operand.record().pointee().start, 1), Clause::IMPLICIT) }
                }
            });
        }
        parts
    }
}

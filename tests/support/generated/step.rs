//! One call of a directive, and the ranges that its list items come to.

use super::clause::{Clause, Construct, Effect};
use super::directive::{Directive, Shape, Timing};
use super::memory::{Cells, Record};
use super::order::Queue;

/// What a list item is given.
#[derive(Clone, Copy)]
pub(super) struct Operand {
    /// The array, or the record.
    pub(super) object: Cells,
    /// The section that the item names and a kernel uses: of the array, the record's `head`, or what it points at.
    pub(super) section: Cells,
}

pub(super) struct Step<'a> {
    pub(super) directive: &'a Directive,
    pub(super) operands: Vec<Operand>,
    pub(super) queue: Queue,
    pub(super) after: Queue,
    pub(super) kernel: Arguments,
}

/// The scalars of a kernel.
#[derive(Clone, Copy, Default)]
pub(super) struct Arguments {
    pub(super) addend: u64,
    /// What the old values of the output are multiplied by. With 0 they are not read.
    pub(super) factor: u64,
    /// Turns of an empty loop, so that queued work is still to do when later steps come.
    pub(super) delay: u64,
    /// How often a kernel that adds to a scalar is launched.
    pub(super) launches: u64,
}

/// One range that a construct maps, unmaps or copies.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub(super) cells: Cells,
    pub(super) effect: Effect,
    /// A cell in the range that is not named, and so is not copied.
    pub(super) gap: Option<usize>,
    /// The record whose pointer is to be attached to the range, or detached.
    pub(super) owner: Option<Record>,
}

impl Part {
    pub(super) fn named(self) -> impl Iterator<Item = usize> {
        self.cells.iter().filter(move |&cell| Some(cell) != self.gap)
    }
}

impl Operand {
    pub(super) fn record(self) -> Record {
        Record::around(self.object).expect("the item's shape asks for a record")
    }
}

impl Step<'_> {
    pub(super) fn own_queue(&self) -> Option<Queue> {
        self.directive.timing.is_queued().then_some(self.queue)
    }

    pub(super) fn awaited(&self) -> Option<Queue> {
        matches!(self.directive.timing, Timing::BlockingAfter | Timing::QueuedAfter).then_some(self.after)
    }

    pub(super) fn parts(&self) -> Vec<Part> {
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

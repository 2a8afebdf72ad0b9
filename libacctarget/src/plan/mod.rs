//! OpenACC's data rules. They turn a directive's clauses into a [`Plan`], which the core's table carries out.
//!
//! From the bottom up:
//!
//! | Module | Job |
//! |---|---|
//! | `open_regions` | The data constructs around a directive |
//! | `planner` | The state of one translation |
//! | `items` | The item for a range of data, and attachments |
//! | `arrays` | Which bytes a Fortran array has |
//! | `structs` | Structs of which only members are in clauses |
//! | `pointers` | Whether eight bytes are a pointer to mapped data |
//! | `values` | What a kernel gets as a private copy |
//! | `translate` | Which of those rules applies to each clause |
//! | `names` | The names of the items |
//! | `apply` | Entering, exiting and updating |

mod apply;
mod arrays;
mod items;
mod names;
pub(crate) mod open_regions;
mod planner;
mod pointers;
mod structs;
mod translate;
mod values;

use crate::clause::Clause;
use liboffload::mapping::{Batch, Counter, Release};
use std::cell::RefCell;

/// What a directive is doing with its clauses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    /// Entry to a compute construct.
    Compute,
    /// Entry to a data construct.
    Region,
    Enter(Counter),
    Exit(Counter),
    Update,
}

/// What a kernel gets for a clause. The numbers are indices of the plan's items.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Argument {
    /// The clause's own address.
    Unchanged,
    /// That address on the device, going by this item.
    Mapped(usize),
    /// The same if the item is present, and otherwise the address of a private copy.
    MappedOrCopied(usize),
    Copied,
    /// The address of a private copy of a pointer, whose value is translated by this item.
    Pointer(usize),
    /// As `Mapped` if the first item is present. Otherwise a private copy, whose pointer is translated by the second.
    MappedOrPointer(usize, usize),
}

/// The core's items for one directive.
#[derive(Default)]
pub(crate) struct Plan {
    pub(crate) batch: Batch,
    /// One for each clause.
    pub(crate) arguments: Vec<Argument>,
    /// Whether each clause is a plain array, and has the item of its own index.
    pub(crate) has_only_arrays: bool,
    /// The pointers to detach on exit.
    detachments: Vec<Detachment>,
    /// Whether some of them may be among the session's unattached pointers.
    has_unattached: bool,
}

#[derive(Clone, Copy)]
struct Detachment {
    pointer: Clause,
    release: Release,
}

thread_local! {
    #[expect(clippy::vec_box, reason = "plans move in and out at each directive, and are large")]
    static SPARE: RefCell<Vec<Box<Plan>>> = const { RefCell::new(Vec::new()) };
}

impl Plan {
    /// Reuses the memory of one of this thread's earlier plans.
    #[inline]
    pub(crate) fn take() -> Box<Self> {
        SPARE.try_with(|spare| spare.borrow_mut().pop()).ok().flatten().unwrap_or_default()
    }

    #[inline]
    pub(crate) fn recycle(self: Box<Self>) {
        _ = SPARE.try_with(|spare| spare.borrow_mut().push(self));
    }
}

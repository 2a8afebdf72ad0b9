//! A construct's list items, decoded. They outlive gcc's arrays, as a data region and a deferred construct need.

use super::frame::Slot;
use super::names::RunningCall;
use crate::clause::{Clause, ClauseList, MapType};
use crate::error::{Error, Result};
use crate::runs::Runs;
use crate::site::Site;
use gcc_abi::map::{ListItem, MapArrays};
use std::cell::{Cell, RefCell};

/// A thread keeps the memory of a directive with at most this many items for its next construct.
const KEPT_ITEMS: usize = 1 << 12;

#[derive(Default)]
pub(super) struct Directive {
    pub(super) clauses: Vec<Clause>,
    /// For a region: one for each entry of gcc's arrays.
    pub(super) slots: Vec<Slot>,
    /// For a region: whether any slot may be a private copy of a dummy array's bound.
    pub(super) has_bounds: bool,
    /// For a data region: the clauses whose device address the program wants back.
    pub(super) answers: Vec<Answer>,
    /// For a data construct: the pointers that it lists to be attached or detached.
    pub(super) attachments: Vec<ListItem>,
    pub(super) running_call: Option<RunningCall>,
}

pub(super) struct Answer {
    pub(super) clause: usize,
    /// In gcc's arrays.
    pub(super) entry: usize,
    pub(super) address: Cell<usize>,
}

thread_local! {
    /// Several, since data regions nest.
    #[expect(clippy::vec_box, reason = "they move in and out at each construct")]
    static SPARES: RefCell<Vec<Box<Directive>>> = const { RefCell::new(Vec::new()) };
}

impl Directive {
    /// An empty one, which has the memory of one that this thread has recycled.
    #[inline]
    pub(super) fn take() -> Box<Self> {
        SPARES.try_with(|spares| spares.borrow_mut().pop()).ok().flatten().unwrap_or_default()
    }

    #[inline]
    pub(super) fn recycle(mut self: Box<Self>) {
        const KEPT_DIRECTIVES: usize = 16;
        self.clauses.clear();
        self.slots.clear();
        self.has_bounds = false;
        self.answers.clear();
        self.attachments.clear();
        self.running_call = None;
        _ = SPARES.try_with(|spares| {
            let mut spares = spares.borrow_mut();
            if spares.len() < KEPT_DIRECTIVES && self.clauses.capacity().max(self.slots.capacity()) <= KEPT_ITEMS {
                spares.push(self);
            }
        });
    }

    /// Hands the program the addresses for its `use_device_ptr` and `use_device_addr` clauses.
    pub(super) fn answer(&self, arrays: MapArrays<'_>) {
        for answer in &self.answers {
            arrays.set_address(answer.entry, answer.address.get());
        }
    }

    /// Turns the start of a data region into its end.
    pub(super) fn reverse(&mut self) {
        self.answers.clear();
        for clause in &mut self.clauses {
            clause.base_pointer = None;
            clause.map_type.remove(MapType::PRESENT);
        }
    }
}

// SAFETY: the decoder's caller vouched for the items.
unsafe impl ClauseList for Directive {
    const RUNS_HOST_CODE: bool = true;

    #[inline]
    fn len(&self) -> usize {
        self.clauses.len()
    }

    #[inline]
    fn get(&self, index: usize) -> Clause {
        self.clauses[index]
    }

    #[inline]
    fn iter(&self) -> impl Iterator<Item = Clause> {
        self.clauses.iter().copied()
    }

    fn return_device_address(&self, index: usize, address: usize) {
        if let Ok(found) = self.answers.binary_search_by_key(&index, |answer| answer.clause) {
            self.answers[found].address.set(address);
        }
    }

    fn name_in(&self, error: &mut Error, site: Site) {
        if let Some(call) = &self.running_call {
            call.name_in(error, site);
        }
    }

    unsafe fn run_mapper(&self, _: usize, _: &Clause, _: &mut dyn FnMut(&mut Clause)) {
        unreachable!("gcc expands mappers as it compiles");
    }

    fn strided_runs(&self, _: usize, _: Site, _: impl Fn(Error)) -> Result<Runs<1>> {
        unreachable!("gcc passes no strides");
    }
}

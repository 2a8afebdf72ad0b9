//! `declare` in a C or C++ function.

use super::standalone;
use crate::async_value::Waits;
use crate::call::CallRequest;
use crate::clause::{Clause, ClauseList, Kind};
use crate::diagnostics::Result;
use crate::plan::Phase;
use frontend::stack::{Activation, CallState, function_of};
use gcc_abi::source::{self, Site};
use liboffload::mapping::{Counter, Transfer};
use std::cell::RefCell;

/// An item that may have no exit. gcc emits none for `copyin`, and enters `copy` in the same way.
struct OpenItem {
    request: CallRequest,
    /// What its exit would be.
    delete: Clause,
    /// `None` in code without unwind tables.
    function: Option<Activation>,
}

thread_local!(static OPEN: RefCell<Vec<OpenItem>> = const { RefCell::new(Vec::new()) });

impl OpenItem {
    /// Whether a call from `site` shows that the function has returned.
    fn has_returned(&self, site: Site) -> bool {
        let declared = self.request.site;
        // The cold part of a function has a symbol of its own, but is no other function.
        let is_function =
            |code| source::position(code).symbol.is_some_and(|name| !name.to_string_lossy().contains(".cold"));
        match self.function {
            _ if declared == site => true,
            // The function's own calls need no unwinding.
            Some(activation)
                if declared.shares_frame_with(site) && function_of(site.return_address) == activation.function() =>
            {
                false
            }
            Some(activation) => match activation.state() {
                CallState::Returned => true,
                CallState::Replaced(other) => is_function(other) && is_function(activation.function()),
                CallState::Running | CallState::Unknown => false,
            },
            None => declared.stack_pointer < site.stack_pointer && !declared.shares_frame_with(site),
        }
    }
}

/// gcc calls this with some clauses when a function begins, and with others when it ends.
pub(crate) fn declare(request: CallRequest, list @ ClauseList { clauses, .. }: ClauseList<'_>) -> Result<()> {
    if clauses.iter().any(Clause::is_for_exit) {
        for ended in clauses {
            _ = OPEN.try_with(|all| {
                let all = &mut *all.borrow_mut();
                if let Some(index) = all.iter().rposition(|open| open.delete.address() == ended.address()) {
                    all.remove(index);
                }
            });
        }
        return standalone::apply(request, Phase::Exit(Counter::Structured), list, Waits::NONE).map(drop);
    }
    standalone::apply(request, Phase::Enter(Counter::Structured), list, Waits::NONE)?;
    let mut function = None;
    for clause in clauses {
        if matches!(clause.kind(), Kind::Data(motion) if motion.upload != Transfer::Never) {
            let function = *function.get_or_insert_with(|| Activation::containing(request.site.return_address));
            _ = OPEN.try_with(|all| all.borrow_mut().push(OpenItem { request, delete: clause.to_delete(), function }));
        }
    }
    Ok(())
}

/// Releases the items of functions that have returned without an exit.
#[inline]
pub(crate) fn release_abandoned(site: Site) -> Result<()> {
    let take_one = |all: &RefCell<Vec<OpenItem>>| {
        let mut all = all.borrow_mut();
        let index = all.iter().rposition(|open| open.has_returned(site))?;
        Some(all.remove(index))
    };
    while let Ok(Some(OpenItem { request, delete, .. })) = OPEN.try_with(take_one) {
        standalone::apply(request, Phase::Exit(Counter::Structured), ClauseList::unnamed(&[delete]), Waits::NONE)?;
    }
    Ok(())
}

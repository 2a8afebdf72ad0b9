//! `declare` in a C or C++ function.

use crate::call::Request;
use crate::clause::{Clause, Kind};
use crate::data;
use crate::error::Result;
use crate::plan::Phase;
use crate::prof::Construct;
use crate::queues::Waits;
use crate::source::{self, Site};
use frontend::stack::{Activation, Fate, function_of};
use liboffload::mapping::{Counter, Release, Transfer};
use std::cell::RefCell;

/// An item that may have no exit. gcc emits none for `copyin`, and enters `copy` in the same way.
struct Open {
    request: Request,
    clause: Clause,
    /// `None` in code without unwind tables.
    function: Option<Activation>,
}

thread_local!(static OPEN: RefCell<Vec<Open>> = const { RefCell::new(Vec::new()) });

impl Open {
    /// Whether a call from `site` shows that the function has returned.
    fn is_over(&self, site: Site) -> bool {
        let declared = self.request.site;
        let is_function =
            |code| source::position(code).symbol.is_some_and(|name| !name.to_string_lossy().contains(".cold"));
        match self.function {
            _ if declared == site => true,
            // The function's own calls need no unwinding.
            Some(own) if declared.shares_frame_with(site) && function_of(site.return_address) == own.function() => {
                false
            }
            Some(own) => match own.fate() {
                Fate::Returned => true,
                Fate::Replaced(other) => is_function(other) && is_function(own.function()),
                Fate::Running | Fate::Unknown => false,
            },
            None => declared.stack_pointer < site.stack_pointer && !declared.shares_frame_with(site),
        }
    }
}

/// gcc calls this with some clauses when a function begins, and with others when it ends.
pub(crate) fn declare(request: Request, clauses: &[Clause]) -> Result<()> {
    let request = Request { construct: Construct::Declare, ..request };
    if clauses.iter().any(Clause::is_for_exit) {
        for ended in clauses {
            _ = OPEN.try_with(|all| {
                let all = &mut *all.borrow_mut();
                all.iter().rposition(|open| open.clause.address == ended.address).map(|index| all.remove(index))
            });
        }
        return data::apply(request, Phase::Exit(Counter::Structured), clauses, Waits::NONE).map(drop);
    }
    data::apply(request, Phase::Enter(Counter::Structured), clauses, Waits::NONE)?;
    let mut function = None;
    for &clause in clauses {
        if matches!(clause.kind, Kind::Data(motion) if motion.upload != Transfer::Never) {
            let function = *function.get_or_insert_with(|| Activation::containing(request.site.return_address));
            _ = OPEN.try_with(|all| all.borrow_mut().push(Open { request, clause, function }));
        }
    }
    Ok(())
}

/// Releases the items of functions that have returned without an exit.
#[inline]
pub(crate) fn release_abandoned(site: Site) -> Result<()> {
    let take_one = |all: &RefCell<Vec<Open>>| {
        let mut all = all.borrow_mut();
        let index = all.iter().rposition(|open| open.is_over(site))?;
        let Open { request, clause, .. } = all.remove(index);
        Some((request, clause))
    };
    while let Ok(Some((request, clause))) = OPEN.try_with(take_one) {
        let release = [Clause { kind: Kind::Delete(Release::One), ..clause }];
        data::apply(request, Phase::Exit(Counter::Structured), &release, Waits::NONE)?;
    }
    Ok(())
}

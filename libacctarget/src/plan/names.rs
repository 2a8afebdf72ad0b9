//! Gives a plan's items, and errors, the names that the program has for their data.

use super::{Argument, Plan};
use crate::call::Call;
use crate::clause::ClauseList;
use crate::diagnostics::Error;
use crate::prof;
use liboffload::Label;

impl Plan {
    /// It does nothing unless somebody listens.
    #[inline]
    pub(super) fn name_items(&mut self, call: &Call<'_>, list: ClauseList<'_>) {
        if prof::is_heard() {
            self.set_labels(&list.operands.labels(call.context.site));
        }
    }

    /// An item that several clauses share is the first one's.
    #[inline(never)]
    fn set_labels(&mut self, labels: &[Label]) {
        for (&argument, &label) in self.arguments.iter().zip(labels).rev() {
            let items = match argument {
                Argument::Unchanged | Argument::Copied => continue,
                Argument::Mapped(item) | Argument::MappedOrCopied(item) | Argument::Pointer(item) => [item, item],
                Argument::MappedOrPointer(pointer, pointee) => [pointer, pointee],
            };
            for item in items {
                self.batch.items_mut()[item].label = label;
            }
        }
    }
}

#[cold]
pub(super) fn name_in(mut error: Error, call: &Call<'_>, list: ClauseList<'_>) -> Error {
    if let Error::Core(core) = &mut error {
        list.operands.name_in(call.context.site, core);
    }
    error
}

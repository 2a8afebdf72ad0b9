//! Makes a finding of data that must be present and is not, which ends the program with or without the checker.

use crate::caller::Caller;
use crate::callers;
use crate::checker::Checker;
use crate::finding::{Finding, Kind, Problem};
use frontend::lock;
use liboffload::Error;

impl Checker {
    pub(crate) fn report_absent(&self, caller: Caller<'_>, construct: &str, error: &Error) {
        let (label, range, mapped) = match error {
            Error::NotPresent { label, range, .. } => (*label, *range, None),
            Error::PartlyPresent(overlap) => (overlap.label, overlap.range, Some((overlap.device, overlap.mapped))),
            _ => return,
        };
        let name = label.variable().map(|variable| variable.name);
        let data = name.as_ref().map_or_else(|| "data".to_owned(), |name| format!("'{name}'"));
        let part = mapped.and_then(|(device, mapped)| {
            let memory = lock(&self.memory);
            let mut infos = memory.blocks.values().map(|block| &block.info);
            infos.find(|info| info.device == device && info.mirrors(mapped.start())).cloned()
        });
        let state = match (&part, mapped) {
            (Some(part), _) => format!("of which the device has only a part, in {part}"),
            (None, Some(_)) => "of which the device has only a part".to_owned(),
            (None, None) => "which is not on the device".to_owned(),
        };
        let message = format!("the construct needs {data} ({} bytes), {state}", range.len());
        let mapped_at = part.map(|part| part.origin.site.clone()).unwrap_or_default();
        let finding =
            caller.to_origin().finding(Problem { mapped_at, ..Problem::error(Kind::NotPresent, name, message) });
        self.report_called(Finding { construct: construct.to_owned(), ..finding }, callers::of_this_thread());
        // The regions that are open now would have ended.
        lock(&self.memory).take_mapped();
    }
}

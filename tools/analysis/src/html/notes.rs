//! What a lane's label says besides its name.

use crate::replay::Progress;
use crate::run::Process;
use crate::words;
use offload_trace::{Event, Flags};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub(super) struct Notes {
    /// Whether its thread runs deferred constructs.
    runs_tasks: bool,
    /// Whether it calls any other construct or routine.
    has_own_calls: bool,
    /// The threads that issued those, as far as they are known.
    pub(super) issuers: BTreeSet<u32>,
    /// How much of its device's work is not done.
    pub(super) not_done: BTreeMap<Progress, u64>,
}

impl Notes {
    #[inline]
    pub(super) fn add_outermost(&mut self, event: &Event) {
        if event.flags.contains(Flags::DEFERRED) {
            self.runs_tasks = true;
        } else if !event.activity.is_lifecycle() {
            self.has_own_calls = true;
        }
    }

    pub(super) fn is_helper(&self) -> bool {
        self.runs_tasks && !self.has_own_calls
    }

    pub(super) fn in_words(&self, process: Process<'_>) -> String {
        let tasks = match Vec::from_iter(&self.issuers)[..] {
            [] => self.runs_tasks.then(|| "runs nowait constructs".to_owned()),
            [&only] => Some(format!("runs nowait for {}", process.thread(only))),
            ref all => Some(format!("runs nowait for {} threads", all.len())),
        };
        let counted =
            |(progress, &count): (&Progress, _)| Some(format!("{} {}", words::count(count), progress.remark()?));
        Vec::from_iter(tasks.into_iter().chain(self.not_done.iter().filter_map(counted))).join(", ")
    }
}

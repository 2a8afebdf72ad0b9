//! What a pause hides. Constructs are hidden whole, so only the rules on memory need anything from it.

use crate::run::Process;
use crate::words;
use offload_trace::{Annotated, Annotation, Timed};

#[derive(Default)]
pub(super) struct Pauses {
    count: u64,
}

impl Pauses {
    /// For a hidden change to memory, gives an event that stands for it.
    pub(super) fn follow(&mut self, annotated: &Annotated) -> Option<Timed> {
        let Annotated { time, thread, stream, annotation } = *annotated;
        self.count += u64::from(annotation == Annotation::Pause);
        let Annotation::Hidden(change) = annotation else { return None };
        Some(Timed { time, thread, stream, event: change.event() })
    }

    pub(super) fn warning(&self, process: Process<'_>) -> Option<String> {
        (self.count > 0).then(|| {
            format!(
                "{} has {}; of what began then, only the net changes to device memory are checked",
                process.label(),
                words::counted(self.count, "pause")
            )
        })
    }
}

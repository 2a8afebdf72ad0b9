//! The interface on a processor where the watch cannot start. As before a start, requests have no effect.

#![expect(missing_docs, clippy::missing_safety_doc, reason = "the functions are documented where they work")]

use crate::{Coverage, Judge, Memory, Refusal};
use std::ops::Range;

pub unsafe fn start(_: Judge) -> Result<(), Refusal> {
    Err(Refusal::Processor)
}

pub fn is_running() -> bool {
    false
}

pub fn has_threads() -> bool {
    false
}

pub fn was_exposed(_: Range<usize>) -> bool {
    false
}

pub fn watch(_: Range<usize>, _: Memory) {}

pub fn unwatch(_: Range<usize>) {}

pub fn stop() {}

pub fn enter() {}

pub fn leave() -> Coverage {
    Coverage::Whole
}

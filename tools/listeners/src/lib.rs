//! Ready listeners for programs that use [`liboffload`] from Rust.
//!
//! | Type | What it does with the events |
//! |---|---|
//! | [`Spans`] | Makes a [`tracing`] span of each operation |
//! | [`TraceFile`] | Writes a trace for `offload report`, `export` and `verify` |
//! | [`FanOut`] | Passes them on to several others |
//!
//! Each is an [`Audience`], whose [`listener`](Audience::listener) is the handle that the core's calls take. Queued work
//! carries that handle, so an audience lives in a `static` or is leaked.

mod fan_out;
mod pending;
mod spans;
mod trace_file;

pub use fan_out::FanOut;
pub use spans::Spans;
pub use trace_file::TraceFile;

use liboffload::{EventMask, Listener, Operation, Sink};

/// A sink that knows which events it wants. Implement it for your own sink to make that part of a [`FanOut`].
pub trait Audience: Sink {
    /// The events that it is to get. The answer must not change.
    fn wanted(&self) -> EventMask;

    /// The handle that sends it those events, each with `context`.
    fn listener(&'static self, context: u64) -> Listener
    where
        Self: Sized,
    {
        Listener::new(self, self.wanted(), context)
    }
}

fn kind(operation: &Operation<'_>) -> EventMask {
    match operation {
        Operation::Allocate { .. } | Operation::Release { .. } => EventMask::MEMORY,
        Operation::Copy { .. } => EventMask::COPY,
        Operation::Fill { .. } => EventMask::FILL,
        Operation::Launch { .. } => EventMask::LAUNCH,
        Operation::LoadImage { .. } | Operation::UnloadImage { .. } => EventMask::IMAGE,
        Operation::Map { .. } | Operation::Unmap { .. } => EventMask::MAPPING,
        Operation::Associate { .. } | Operation::Disassociate { .. } => EventMask::ASSOCIATION,
        Operation::Wait { .. } => EventMask::WAIT,
        _ => EventMask::empty(),
    }
}

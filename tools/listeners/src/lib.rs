//! Ready listeners for programs that use [`liboffload`] from Rust.
//!
//! | Type | What it does with the events |
//! |---|---|
//! | [`Spans`] | Makes a [`tracing`] span of each operation |
//! | [`TraceFile`] | Writes a trace for `offload report`, `export` and `verify` |
//! | [`FanOut`] | Passes them on to several others |
//!
//! Each has an `as_listener` method, which borrows it for the core's calls. [`ListenerRef::all`](liboffload::ListenerRef::all)
//! combines such listeners.
//!
//! Each is also an [`Audience`], whose [`listener`](Audience::listener) borrows nothing and carries a context. For that,
//! it must live in a `static` or be leaked.

mod adapter;
mod audience;
mod by_token;
mod fan_out;
mod spans;
mod trace_file;

pub use audience::Audience;
pub use fan_out::FanOut;
pub use spans::Spans;
pub use trace_file::TraceFile;

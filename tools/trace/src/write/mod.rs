//! Writes a trace while its program runs.
//!
//! Each stream has a live chunk, which is mapped from the file. So an event is safe from a crash as soon as it is
//! stored, without a system call. A full live chunk is copied to the end of the file and used again, which keeps both
//! memory and page faults from growing with the trace, and makes a full disk an ordinary error.

mod file;
mod live;
mod mapping;
mod stream;
mod writer;

pub use stream::{Moment, Stream};
pub use writer::{Writer, is_being_written, note_alive, note_ending, note_launch};

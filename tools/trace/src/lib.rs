//! The trace file: what it holds, how it is written while a program runs, and how it is read.
//!
//! `docs/trace-format.md` specifies the bytes. A [`Writer`] makes one process's file, and gives each thread a
//! [`Stream`]; a [`Trace`] reads one back. The [`family`] of a run is all of its processes' files.
//!
//! ```
//! use offload_trace::{Activity, Event, Language, Phase, Process, Trace, Writer};
//!
//! let file = tempfile::NamedTempFile::new()?;
//! let writer = Writer::new(file.reopen()?, &Process::current(), |error| eprintln!("{error}"))?;
//! let name = writer.name("x", "");
//! let upload = Event { name, bytes: 64, ..Event::new(Phase::Instant, Language::Core, Activity::Upload, 0) };
//! writer.stream().write(&upload);
//! writer.finish();
//!
//! let trace = Trace::open(file.path())?;
//! assert_eq!(trace.events()?.next().transpose()?.map(|timed| timed.event), Some(upload));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod annotation;
mod clock;
mod definitions;
mod event;
mod facts;
pub mod family;
mod layout;
mod rank;
mod read;
mod record;
pub mod varint;
mod write;

pub use annotation::{Annotation, Geometry, MemoryChange};
pub use clock::monotonic;
pub use definitions::{Contents, Name, NameId, Origin, Process, Site, SiteId};
pub use event::{Activity, Event, Flags, HOST, Interval, Language, Phase, Queue, Thread, UNKNOWN_DEVICE};
pub use facts::{Condition, Lifetime};
pub use layout::{Ending, State, VERSION};
pub use rank::Rank;
pub use read::{Annotated, Entry, Error, Events, Status, Timed, Trace, is_trace};
pub use write::{Moment, Stream, Writer, is_being_written, note_alive, note_ending, note_launch};

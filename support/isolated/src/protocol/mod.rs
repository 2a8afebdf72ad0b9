//! What the program and its helper share: the memory, and the messages in it.
//!
//! Both sides are built from the same source, so the protocol has no version.

mod channel;
pub mod dependencies;
pub(crate) mod handshake;
pub(crate) mod lifeline;
mod region;
mod watch;

pub use channel::{ArgumentForm, ArrayFunction, Channel, HelperFunction, LaunchMode, Message, PAYLOAD_BYTES, Slot};
pub use region::{Backing, Region};
pub use watch::{Access, CodePlace, Effect, Verdict, Watcher};

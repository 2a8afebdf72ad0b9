//! Sinks that know their own mask.

use liboffload::{EventMask, Listener, Sink};

/// A sink that knows which events it wants. Implement it for your own sink to make that part of a [`FanOut`](crate::FanOut).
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

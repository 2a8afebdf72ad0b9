//! The subscriber that filters the log's events, and writes a line for each.
//!
//! It keeps nothing for a thread, so it works while a thread or the process exits, and in a forked child.

use super::topics::Topics;
use crate::names::shown;
use crate::output::Output;
use std::fmt::{Debug, Write};
use std::time::Instant;
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Level, Metadata, Subscriber};

pub(super) struct Lines {
    pub(super) topics: Topics,
    pub(super) output: Output,
    pub(super) start: Instant,
}

impl Subscriber for Lines {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_event() && (*metadata.level() == Level::ERROR || self.topics.contains(metadata.target()))
    }

    fn event(&self, event: &Event<'_>) {
        let mut parts = Parts::default();
        event.record(&mut parts);
        let Parts { place, message, fields } = parts;
        let (process, thread) = (self.output.process(), host_process::thread::id());
        let seconds = self.start.elapsed().as_secs_f64();
        self.output.write(&[format!("[{process} thread {thread}] {seconds:.6} {place}{message}{fields}")]);
    }

    // No span is enabled.
    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }
    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[derive(Default)]
struct Parts {
    place: String,
    message: String,
    fields: String,
}

impl Visit for Parts {
    /// A string is quoted, since it may have spaces.
    fn record_str(&mut self, field: &Field, value: &str) {
        match field.name() {
            "at" => self.place = shown(value) + ": ",
            name => _ = write!(self.fields, " {name}=\"{}\"", shown(&value.replace('\\', r"\\").replace('"', "\\\""))),
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        _ = match field.name() {
            "message" => write!(self.message, "{value:?}"),
            name => write!(self.fields, " {name}={value:?}"),
        };
    }
}

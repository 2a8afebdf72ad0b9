//! Merges the streams of a trace by time, holding one chunk of each.

use super::Error;
use super::index::{Chunk, Index, damage};
use super::source::Input;
use crate::clock::Reading;
use crate::record::{Coder, Record};
use crate::varint::Cursor;
use crate::{Annotation, Event, Thread};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// An event, with its time and thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timed {
    /// Nanoseconds of `CLOCK_MONOTONIC`. No event has a lower time than the one before it.
    pub time: u64,
    /// The thread that recorded it.
    pub thread: Thread,
    /// A small number that no other thread has at the same time.
    pub stream: usize,
    /// What happened.
    pub event: Event,
}

/// An annotation, with its time and thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the fields are those of `Timed`")]
pub struct Annotated {
    pub time: u64,
    pub thread: Thread,
    pub stream: usize,
    pub annotation: Annotation,
}

/// What comes next in a trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are enough")]
pub enum Entry {
    Event(Timed),
    Annotation(Annotated),
}

struct StreamReader<'a> {
    chunks: std::slice::Iter<'a, Chunk>,
    current: Option<&'a Chunk>,
    payload: Vec<u8>,
    position: usize,
    coder: Coder,
    thread: Thread,
    /// The next record, whose time is the coder's.
    head: Record,
}

impl StreamReader<'_> {
    /// Decodes the next record into `head`, and returns its time. `None` at the end of the stream.
    #[inline]
    fn advance(&mut self, input: &Input<'_>, bytes_read: &mut u64) -> Result<Option<u64>, Error> {
        while self.position == self.payload.len() {
            self.current = self.chunks.next();
            let Some(chunk) = self.current else { return Ok(None) };
            chunk.load(input, &mut self.payload)?;
            (self.position, self.coder) = (0, Coder::default());
            *bytes_read += u64::from(chunk.len);
        }
        let mut rest = Cursor(&self.payload[self.position..]);
        let Some(record) = self.coder.decode(&mut rest) else {
            return match self.current.filter(|chunk| chunk.seal.is_some()) {
                Some(chunk) => Err(damage(chunk.offset + self.position as u64, "an event is malformed")),
                None => Ok(None),
            };
        };
        (self.head, self.position) = (record, self.payload.len() - rest.0.len());
        Ok(Some(self.coder.ticks))
    }
}

/// The events of a trace, in the order in which they happened. It ends after an error.
pub struct Events<'a> {
    input: Input<'a>,
    streams: Vec<StreamReader<'a>>,
    /// The ticks and index of each stream that has a head.
    order: BinaryHeap<Reverse<(u64, usize)>>,
    tick: f64,
    reading: Reading,
    time: u64,
    bytes_read: u64,
    skipped: u64,
}

impl<'a> Events<'a> {
    pub(super) fn new(input: Input<'a>, index: &'a Index) -> Result<Self, Error> {
        let reader = |chunks: &'a Vec<Chunk>| StreamReader {
            chunks: chunks.iter(),
            current: None,
            payload: Vec::new(),
            position: 0,
            coder: Coder::default(),
            thread: Thread::default(),
            head: Record::Unknown,
        };
        let mut streams = Vec::from_iter(index.streams.iter().map(reader));
        let (mut order, mut bytes_read) = (Vec::new(), 0);
        for (number, stream) in streams.iter_mut().enumerate() {
            order.extend(stream.advance(&input, &mut bytes_read)?.map(|ticks| Reverse((ticks, number))));
        }
        let reading = Reading { ticks: 0, nanoseconds: 0 };
        Ok(Self { input, streams, order: order.into(), tick: index.tick, reading, time: 0, bytes_read, skipped: 0 })
    }

    /// How much of [`Trace::event_bytes`](super::Trace::event_bytes) has been read.
    pub fn bytes_read(&self) -> u64 {
        self.bytes_read
    }

    /// How many records so far were of kinds that only a later release knows.
    pub fn skipped(&self) -> u64 {
        self.skipped
    }

    /// Like [`Iterator::next`], which passes over annotations, but with them.
    #[inline(always)]
    pub fn next_entry(&mut self) -> Option<Result<Entry, Error>> {
        loop {
            let mut first = self.order.peek_mut()?;
            let Reverse((ticks, number)) = *first;
            let stream = &mut self.streams[number];
            let record = stream.head;
            match stream.advance(&self.input, &mut self.bytes_read) {
                Ok(Some(next)) => {
                    first.0.0 = next;
                    drop(first);
                }
                Ok(None) => _ = std::collections::binary_heap::PeekMut::pop(first),
                Err(error) => {
                    drop(first);
                    self.order.clear();
                    return Some(Err(error));
                }
            }
            match record {
                Record::Event(event) => {
                    let (thread, time) = (stream.thread, self.move_to(ticks));
                    return Some(Ok(Entry::Event(Timed { time, thread, stream: number, event })));
                }
                Record::Annotation(annotation) => {
                    let (thread, time) = (stream.thread, self.move_to(ticks));
                    return Some(Ok(Entry::Annotation(Annotated { time, thread, stream: number, annotation })));
                }
                Record::Thread(thread) => stream.thread = thread,
                Record::Clock(nanoseconds) => self.reading = Reading { ticks, nanoseconds },
                Record::Unknown => self.skipped += 1,
            }
        }
    }

    #[inline]
    fn move_to(&mut self, ticks: u64) -> u64 {
        let elapsed = (ticks.saturating_sub(self.reading.ticks) as f64 * self.tick) as u64;
        self.time = self.time.max(self.reading.nanoseconds.saturating_add(elapsed));
        self.time
    }
}

impl Iterator for Events<'_> {
    type Item = Result<Timed, Error>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            match self.next_entry()? {
                Ok(Entry::Event(timed)) => return Some(Ok(timed)),
                Ok(Entry::Annotation(_)) => {}
                Err(error) => return Some(Err(error)),
            }
        }
    }
}

//! One thread's events. Writing one takes no lock, allocation or system call until the chunk is full.

use super::live::LiveChunk;
use super::writer::Writer;
use crate::clock::Clock;
use crate::record::{Coder, Record, RecordBuffer};
use crate::{Annotation, Event, Phase, Thread};
use host_process::without_cancellation;
use std::sync::atomic::Ordering;

/// About a millisecond. The kernel steers its clock, so the counter is compared with it this often.
const TICKS_BETWEEN_READINGS: u64 = 1 << 21;
/// With less room than this, a chunk is drained after an end event, so that no operation's time includes that.
const NEARLY_FULL: usize = LiveChunk::CAPACITY - 1024;
/// Up to here there is room for a thread's record, a clock's and an event.
const FULL: usize = LiveChunk::CAPACITY - 2 * size_of::<RecordBuffer>();

/// Where one thread at a time writes its events.
pub struct Stream {
    writer: Writer,
    /// `None` once there is no more room.
    chunk: Option<LiveChunk>,
    used: usize,
    coder: Coder,
    clock: Clock,
    last_ticks: u64,
    next_reading: u64,
    /// A thread whose record is still to be written.
    new_thread: Option<Thread>,
}

impl Writer {
    /// A new stream, for the calling thread. It keeps a part of the file, so reuse streams rather than make many.
    pub fn stream(&self) -> Stream {
        Stream::new(self.clone(), self.new_live_chunk())
    }
}

impl Stream {
    fn new(writer: Writer, chunk: Option<LiveChunk>) -> Self {
        let (clock, coder) = (writer.clock(), Coder::default());
        let mut stream =
            Self { writer, chunk, used: 0, coder, clock, last_ticks: 0, next_reading: 0, new_thread: None };
        stream.adopt();
        stream
    }

    /// Makes the following events the calling thread's.
    pub fn adopt(&mut self) {
        let name = without_cancellation(|| std::fs::read("/proc/thread-self/comm")).unwrap_or_default();
        let name = self.writer.name(String::from_utf8_lossy(&name).trim_end(), "");
        self.new_thread = Some(Thread { id: host_process::thread::id() as u32, name });
        self.next_reading = 0;
    }

    /// The trace that this is part of.
    pub fn writer(&self) -> &Writer {
        &self.writer
    }

    /// Adds an event that happens now.
    #[inline(always)]
    pub fn write(&mut self, event: &Event) {
        let ticks = self.now();
        let Some(chunk) = self.chunk else { return self.count_lost() };
        self.put(chunk, &Record::Event(*event), ticks);
        if event.phase == Phase::End && self.used > NEARLY_FULL {
            self.drain();
        }
    }

    /// Adds an annotation of this moment.
    #[inline]
    pub fn annotate(&mut self, annotation: &Annotation) {
        // A geometry is about the event before it, so it needs no reading of the clock.
        let is_timeless = matches!(annotation, Annotation::Geometry(_)) && self.used <= FULL;
        let ticks = if is_timeless { self.last_ticks } else { self.now() };
        // It is no event, so it does not count as a lost one.
        let Some(chunk) = self.chunk else { return };
        self.put(chunk, &Record::Annotation(*annotation), ticks);
    }

    /// The time for a record, for which there is then room.
    #[inline(always)]
    fn now(&mut self) -> u64 {
        let ticks = self.clock.ticks();
        if ticks >= self.next_reading || self.used > FULL { self.prepare() } else { ticks }
    }

    #[inline(always)]
    fn put(&mut self, chunk: LiveChunk, record: &Record, ticks: u64) {
        self.last_ticks = self.last_ticks.max(ticks);
        // SAFETY: `used` is at most two small records beyond `FULL`, and nobody else touches what comes after it.
        let room = unsafe { &mut *chunk.payload().add(self.used).cast::<RecordBuffer>() };
        self.used += self.coder.encode(record, self.last_ticks, room);
        chunk.header().used.store(self.used as u32, Ordering::Release);
    }

    /// Makes room, writes what is due before an event, and returns the event's time.
    #[cold]
    fn prepare(&mut self) -> u64 {
        if self.used > FULL {
            self.drain();
        }
        let reading = self.writer.calibrate();
        self.next_reading = reading.ticks + TICKS_BETWEEN_READINGS;
        if let Some(chunk) = self.chunk {
            self.put(chunk, &Record::Clock(reading.nanoseconds), reading.ticks);
            if let Some(thread) = self.new_thread.take() {
                self.put(chunk, &Record::Thread(thread), reading.ticks);
            }
        }
        self.clock.ticks()
    }

    #[cold]
    fn drain(&mut self) {
        self.chunk = self.chunk.filter(|&chunk| self.writer.drain(chunk).is_some());
        (self.used, self.coder) = (0, Coder::default());
    }

    #[cold]
    fn count_lost(&self) {
        self.writer.header().lost.fetch_add(1, Ordering::Relaxed);
    }
}

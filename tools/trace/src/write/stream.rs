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
/// Up to here there is room for a thread's record, a clock's and a pair of events.
const FULL: usize = LiveChunk::CAPACITY - 2 * size_of::<RecordBuffer>();

/// The time that a record gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Moment {
    /// The clock is read.
    Now,
    /// That of the stream's last record, which must be this thread's. It saves reading the clock.
    Last,
}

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
        self.put_with(
            chunk,
            ticks,
            #[inline(always)]
            |coder, ticks, room| coder.encode_event(event, ticks, room),
        );
        if event.phase == Phase::End && self.used > NEARLY_FULL {
            self.drain();
        }
    }

    /// Adds the begin of what takes no time, and its end, which has the device `address`.
    #[inline(always)]
    pub fn write_pair(&mut self, begin: &Event, address: u64, moment: Moment) {
        let ticks = self.time_of(moment);
        let Some(chunk) = self.chunk else { return (0..2).for_each(|_| self.count_lost()) };
        let end =
            Event { id: begin.id, address, ..Event::new(Phase::End, begin.language, begin.activity, begin.device) };
        let begin = &Event { phase: Phase::Begin, ..*begin };
        self.put_with(
            chunk,
            ticks,
            #[inline(always)]
            |coder, ticks, room| coder.encode_event(begin, ticks, room),
        );
        self.put_with(
            chunk,
            ticks,
            #[inline(always)]
            |coder, ticks, room| coder.encode_event(&end, ticks, room),
        );
        if self.used > NEARLY_FULL {
            self.drain();
        }
    }

    /// Adds an annotation of this moment.
    #[inline]
    pub fn annotate(&mut self, annotation: &Annotation) {
        // A geometry is about the event before it, so it needs no reading of the clock.
        let ticks =
            self.time_of(if matches!(annotation, Annotation::Geometry(_)) { Moment::Last } else { Moment::Now });
        // It is no event, so it does not count as a lost one.
        let Some(chunk) = self.chunk else { return };
        self.put(chunk, &Record::Annotation(*annotation), ticks);
    }

    #[inline(always)]
    fn time_of(&mut self, moment: Moment) -> u64 {
        if moment == Moment::Last && self.used <= FULL { self.last_ticks } else { self.now() }
    }

    /// The time for a record, for which there is then room.
    #[inline(always)]
    fn now(&mut self) -> u64 {
        let ticks = self.clock.ticks();
        if ticks >= self.next_reading || self.used > FULL { self.prepare() } else { ticks }
    }

    #[inline(always)]
    fn put(&mut self, chunk: LiveChunk, record: &Record, ticks: u64) {
        self.put_with(chunk, ticks, |coder, ticks, room| coder.encode(record, ticks, room));
    }

    #[inline(always)]
    fn put_with(
        &mut self,
        chunk: LiveChunk,
        ticks: u64,
        encode: impl FnOnce(&mut Coder, u64, &mut RecordBuffer) -> usize,
    ) {
        let (ticks, used) = (self.last_ticks.max(ticks), self.used);
        self.last_ticks = ticks;
        // SAFETY: `used` is at most two small records and an event beyond `FULL`, and nobody else touches what comes after it.
        let room = unsafe { &mut *chunk.payload().add(used).cast::<RecordBuffer>() };
        let used = used + encode(&mut self.coder, ticks, room);
        self.used = used;
        chunk.header().used.store(used as u32, Ordering::Release);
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

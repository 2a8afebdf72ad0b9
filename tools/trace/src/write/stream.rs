//! One thread's events. Writing one takes no lock, allocation or system call until the chunk is full.

use super::Writer;
use crate::clock::Clock;
use crate::layout::ChunkHeader;
use crate::record::{Coder, Record, Room};
use crate::{Event, Phase, Thread};
use host_process::without_cancellation;
use std::ptr::NonNull;
use std::sync::atomic::Ordering;

/// About a millisecond. The kernel steers its clock, so the counter is compared with it this often.
const TICKS_BETWEEN_READINGS: u64 = 1 << 21;
/// With less room than this, a chunk is drained after an end, when the time that takes is not an operation's.
const NEARLY_FULL: usize = LiveChunk::CAPACITY - 1024;
/// Up to here there is room for a thread's record, a clock's and an event.
const FULL: usize = LiveChunk::CAPACITY - 2 * size_of::<Room>();

/// A mapped chunk. Only its stream adds to it, and it is emptied only under the writer's lock.
#[derive(Clone, Copy)]
pub(super) struct LiveChunk(NonNull<ChunkHeader>);

// SAFETY: its header is atomic, and that orders the accesses to the rest.
unsafe impl Send for LiveChunk {}

impl LiveChunk {
    pub(super) const CAPACITY: usize = 32 << 10;

    /// # Safety
    /// A header and `CAPACITY` bytes must be there for as long as this is used.
    pub(super) unsafe fn at(start: NonNull<u8>) -> Self {
        Self(start.cast())
    }

    #[inline(always)]
    pub(super) fn header(&self) -> &ChunkHeader {
        // SAFETY: `at` was promised it.
        unsafe { self.0.as_ref() }
    }

    #[inline(always)]
    fn payload(self) -> *mut u8 {
        self.0.as_ptr().wrapping_add(1).cast()
    }

    /// # Safety
    /// The writer's lock must be held for as long as the result is used.
    pub(super) unsafe fn contents(&self) -> &[u8] {
        let used = (self.header().used.load(Ordering::Acquire) as usize).min(Self::CAPACITY);
        // SAFETY: the stream writes only beyond `used`.
        unsafe { std::slice::from_raw_parts(self.payload(), used) }
    }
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
    /// A thread that the trace has not been told of.
    newcomer: Option<Thread>,
}

impl Stream {
    pub(super) fn new(writer: Writer, chunk: Option<LiveChunk>) -> Self {
        let (clock, coder) = (writer.0.clock, Coder::default());
        let mut stream = Self { writer, chunk, used: 0, coder, clock, last_ticks: 0, next_reading: 0, newcomer: None };
        stream.adopt();
        stream
    }

    /// Makes the following events the calling thread's.
    pub fn adopt(&mut self) {
        let name = without_cancellation(|| std::fs::read("/proc/thread-self/comm")).unwrap_or_default();
        let name = self.writer.name(String::from_utf8_lossy(&name).trim_end(), "");
        self.newcomer = Some(Thread { id: host_process::thread::id() as u32, name });
        self.next_reading = 0;
    }

    /// The trace that this is part of.
    pub fn writer(&self) -> &Writer {
        &self.writer
    }

    /// Adds an event that happens now.
    #[inline(always)]
    pub fn write(&mut self, event: &Event) {
        let mut ticks = self.clock.ticks();
        if ticks >= self.next_reading || self.used > FULL {
            ticks = self.prepare();
        }
        let Some(chunk) = self.chunk else { return self.lose() };
        self.put(chunk, &Record::Event(*event), ticks);
        if event.phase == Phase::End && self.used > NEARLY_FULL {
            self.drain();
        }
    }

    #[inline(always)]
    fn put(&mut self, chunk: LiveChunk, record: &Record, ticks: u64) {
        self.last_ticks = self.last_ticks.max(ticks);
        // SAFETY: `used` is at most two small records beyond `FULL`, and nobody else touches what comes after it.
        let room = unsafe { &mut *chunk.payload().add(self.used).cast::<Room>() };
        self.used += self.coder.encode(record, self.last_ticks, room);
        chunk.header().used.store(self.used as u32, Ordering::Release);
    }

    /// Makes room, writes what is due before an event, and gives the time for that.
    #[cold]
    fn prepare(&mut self) -> u64 {
        if self.used > FULL {
            self.drain();
        }
        let reading = self.writer.calibrate();
        self.next_reading = reading.ticks + TICKS_BETWEEN_READINGS;
        if let Some(chunk) = self.chunk {
            self.put(chunk, &Record::Clock(reading.nanoseconds), reading.ticks);
            if let Some(thread) = self.newcomer.take() {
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
    fn lose(&self) {
        self.writer.header().lost.fetch_add(1, Ordering::Relaxed);
    }
}

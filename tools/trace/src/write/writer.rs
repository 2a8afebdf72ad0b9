//! The file that a process's streams share.

use super::file::Appender;
use super::live::LiveChunk;
use super::mapping::Mapping;
use crate::clock::{Clock, Reading};
use crate::definitions::Definition;
use crate::layout::{ChunkHeader, DEFINITIONS, FileHeader, LIVE, MAGIC, Plain, SEALED};
use crate::{Condition, Lifetime};
use crate::{Ending, Name, NameId, Process, Site, SiteId, State, VERSION};
use host_process::without_cancellation;
use rustc_hash::FxHashMap;
use std::fs::{File, TryLockError};
use std::io;
use std::mem::{Discriminant, discriminant, offset_of};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::atomic::{Ordering, fence};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// One process's trace, open for writing. Its clones write to the same file.
///
/// Once the file is made, nothing fails. After an error, events are counted as lost instead of being written.
#[derive(Clone)]
pub struct Writer(Arc<Shared>);

struct Shared {
    header: Mapping,
    clock: Clock,
    first_reading: Reading,
    on_failure: Box<dyn Fn(&io::Error) + Send + Sync>,
    tail: Mutex<Tail>,
}

struct Tail {
    file: Appender,
    /// Where a chunk is put together.
    buffer: Vec<u8>,
    live: Vec<(Mapping, LiveChunk)>,
    known: FxHashMap<Definition, u32>,
    counts: FxHashMap<Discriminant<Definition>, u32>,
}

impl Writer {
    /// Starts a trace in an empty file that is open for reading and writing. `on_failure` is told of the error that
    /// stops the recording, if there is one; it must not use this writer.
    pub fn new(
        file: File,
        process: &Process,
        on_failure: impl Fn(&io::Error) + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let clock = Clock::best();
        let first_reading = clock.reading();
        let (mut file, mut buffer) = (Appender::new(file)?, Vec::new());
        encode_chunk(&mut buffer, DEFINITIONS, 0, 0, &process.encode());
        let length = ((size_of::<FileHeader>() + buffer.len()) as u64).into();
        let tick = clock.reading().tick_since(first_reading).to_bits().into();
        let mut header = FileHeader { magic: MAGIC, version: VERSION, length, tick, ..FileHeader::default() };
        let header = file.append_mapped(&[header.bytes(), &buffer[..]].concat())?;
        let tail = Tail { file, buffer, live: Vec::new(), known: FxHashMap::default(), counts: FxHashMap::default() };
        Ok(Self(Arc::new(Shared { header, clock, first_reading, on_failure: Box::new(on_failure), tail: tail.into() })))
    }

    /// `None` if writing has failed.
    pub(super) fn new_live_chunk(&self) -> Option<LiveChunk> {
        self.try_append(&mut self.lock(), |tail| {
            let mut header = ChunkHeader::new(LIVE, tail.live.len() as u32, LiveChunk::CAPACITY);
            let mapping = tail.file.append_mapped(&[header.bytes(), &[0; LiveChunk::CAPACITY][..]].concat())?;
            // SAFETY: that is a live chunk, and the stream keeps the writer, which keeps the mapping.
            let chunk = unsafe { LiveChunk::at(mapping.start()) };
            tail.live.push((mapping, chunk));
            Ok(chunk)
        })
    }

    /// The number for a name. This takes a lock, and the first time writes to the file, so remember the answer.
    pub fn name(&self, text: &str, declared_at: &str) -> NameId {
        NameId(self.define(Definition::Name(Name { text: text.to_owned(), declared_at: declared_at.to_owned() })))
    }

    /// Like [`Self::name`], for a place.
    pub fn site(&self, site: Site) -> SiteId {
        self.site_called_from(site, SiteId::NONE)
    }

    /// The number for a place in a function that was called at `caller`. Each path of calls has its own.
    pub fn site_called_from(&self, site: Site, caller: SiteId) -> SiteId {
        self.site_in_object(site, caller, NameId::NONE)
    }

    /// Like [`Self::site_called_from`], with the path of the executable or library that has the place.
    pub fn site_in_object(&self, site: Site, caller: SiteId, object: NameId) -> SiteId {
        SiteId(self.define(Definition::Site(site, caller, object)))
    }

    /// Notes the host addresses of an executable or library, whose variables a device can have without allocating them.
    pub fn statics(&self, range: Range<u64>) {
        self.define(Definition::Statics(range));
    }

    /// Notes what the source of the directive at `site` says.
    pub fn condition(&self, site: SiteId, condition: Condition) {
        self.define(Definition::Condition(site, condition));
    }

    /// Notes what became of a range of the host's memory that was mapped.
    pub fn lifetime(&self, range: Range<u64>, lifetime: Lifetime) {
        self.define(Definition::Lifetime(range, lifetime));
    }

    /// Marks the trace as whole. Events that come later are still kept.
    pub fn finish(&self) {
        let tail = self.lock();
        for (_, chunk) in &tail.live {
            // SAFETY: the lock is held.
            chunk.header().seal(unsafe { chunk.contents() });
        }
        self.header().state.store(State::Finished as u32, Ordering::Release);
    }

    pub(super) fn clock(&self) -> Clock {
        self.0.clock
    }

    pub(super) fn header(&self) -> &FileHeader {
        // SAFETY: the mapping starts with the header, in which this process changes only atomics.
        unsafe { self.0.header.start().cast().as_ref() }
    }

    fn lock(&self) -> MutexGuard<'_, Tail> {
        self.0.tail.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn has_failed(&self) -> bool {
        self.header().failure.load(Ordering::Relaxed) != 0
    }

    /// Lets `append` add to the file, unless that has failed before. What it added counts only once it is whole.
    fn try_append<T>(&self, tail: &mut Tail, append: impl FnOnce(&mut Tail) -> io::Result<T>) -> Option<T> {
        if self.has_failed() {
            return None;
        }
        let outcome = append(tail).inspect_err(|error| {
            self.header().failure.store(error.raw_os_error().unwrap_or(libc::EIO) as u32, Ordering::Relaxed);
            without_cancellation(|| (self.0.on_failure)(error));
        });
        let appended = outcome.ok()?;
        self.header().length.store(tail.file.length, Ordering::Release);
        Some(appended)
    }

    fn define(&self, definition: Definition) -> u32 {
        let mut tail = self.lock();
        if let Some(&number) = tail.known.get(&definition) {
            return number;
        }
        let number = self.try_append(&mut tail, |tail| {
            encode_chunk(&mut tail.buffer, DEFINITIONS, 0, 0, &definition.encode());
            tail.file.append(&tail.buffer)?;
            let count = tail.counts.entry(discriminant(&definition)).or_default();
            *count += 1;
            tail.known.insert(definition, *count);
            Ok(*count)
        });
        number.unwrap_or(0)
    }

    /// Moves a live chunk's events to the end of the file. If that fails, they stay where they are.
    pub(super) fn drain(&self, chunk: LiveChunk) -> Option<()> {
        if self.has_failed() {
            return None;
        }
        let (mut tail, live) = (self.lock(), chunk.header());
        let sequence = live.sequence.load(Ordering::Relaxed);
        self.try_append(&mut tail, |tail| {
            // SAFETY: the lock is held.
            encode_chunk(&mut tail.buffer, SEALED, live.stream, sequence, unsafe { chunk.contents() });
            tail.file.append(&tail.buffer)
        })?;
        // In this order, a crash at any point leaves a chunk that is empty or has the number of its sealed copy.
        live.seal.store(0, Ordering::Release);
        live.used.store(0, Ordering::Release);
        live.sequence.store(sequence.wrapping_add(1), Ordering::Release);
        // A reader that sees the next events must see that too.
        fence(Ordering::Release);
        Some(())
    }

    /// Reads both clocks, and updates the header's nanoseconds per tick.
    pub(super) fn calibrate(&self) -> Reading {
        let reading = self.0.clock.reading();
        self.header().tick.store(reading.tick_since(self.0.first_reading).to_bits(), Ordering::Relaxed);
        reading
    }
}

fn encode_chunk(buffer: &mut Vec<u8>, kind: u32, stream: u32, sequence: u32, payload: &[u8]) {
    let mut header = ChunkHeader::new(kind, stream, payload.len());
    (header.sequence, header.used) = (sequence.into(), (payload.len() as u32).into());
    header.seal(payload);
    buffer.clear();
    buffer.extend_from_slice(header.bytes());
    buffer.extend_from_slice(payload);
    buffer.resize(buffer.len().next_multiple_of(8), 0);
}

/// Adds to a trace how its process ended, which only the parent knows.
pub fn note_ending(path: &Path, ending: Ending) -> io::Result<()> {
    note(path, offset_of!(FileHeader, ending), &ending.code().to_le_bytes())
}

/// Adds to a trace that its process has lived until `time`, by `CLOCK_MONOTONIC`. One that hangs cannot say so itself.
pub fn note_alive(path: &Path, time: u64) -> io::Result<()> {
    note(path, offset_of!(FileHeader, last_alive), &time.to_le_bytes())
}

/// Adds to a trace when its command was started, by `CLOCK_MONOTONIC`.
pub fn note_launch(path: &Path, time: u64) -> io::Result<()> {
    note(path, offset_of!(FileHeader, launched), &time.to_le_bytes())
}

fn note(path: &Path, offset: usize, bytes: &[u8]) -> io::Result<()> {
    File::options().write(true).open(path)?.write_all_at(bytes, offset as u64)
}

/// Whether a process that is still alive has a [`Writer`] for the file, as far as its file system can tell.
pub fn is_being_written(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

//! The records of a chunk of events, in both directions.

use crate::varint::{self, Cursor, zigzag};
use crate::{Activity, Annotation, Event, Flags, Interval, Language, NameId, Phase, Queue, SiteId, Thread};

/// The kinds that are not those of [`Phase`].
const THREAD: u8 = 5;
const CLOCK: u8 = 6;
const LANGUAGES: u64 = 4;

/// More than any record takes. With a byte for an index, no write of up to two bytes needs a bounds check.
pub(crate) type RecordBuffer = [u8; 257];

#[derive(Clone, Copy)]
pub(crate) enum Record {
    Event(Event),
    Annotation(Annotation),
    /// The following records are this thread's.
    Thread(Thread),
    /// What `CLOCK_MONOTONIC` read at this record's time.
    Clock(u64),
    /// One from a later release.
    Unknown,
}

/// The last values of the fields that are stored as differences. Each chunk starts afresh.
#[derive(Default)]
pub(crate) struct Coder {
    pub(crate) ticks: u64,
    id: u64,
    address: u64,
    host: u64,
    execution: u64,
}

struct Fields<'a> {
    buffer: &'a mut RecordBuffer,
    len: u8,
}

impl Fields<'_> {
    #[inline(always)]
    fn put_bytes<const N: usize>(&mut self, bytes: [u8; N]) {
        self.buffer[usize::from(self.len)..][..N].copy_from_slice(&bytes);
        self.len = self.len.wrapping_add(N as u8);
    }

    #[inline(always)]
    fn put(&mut self, value: u64) {
        if value < 1 << 7 {
            self.put_bytes([value as u8]);
        } else if value < 1 << 14 {
            // The addition moves the upper seven bits into the second byte.
            self.put_bytes(((value + (value & !0x7f)) as u16 | 0x80).to_le_bytes());
        } else {
            varint::encode(value, |byte| self.put_bytes([byte]));
        }
    }

    /// Fills in what comes before the fields, and returns the record's length.
    #[inline(always)]
    fn finish(self, kind: u8) -> usize {
        // The fields never take 128 bytes, so their length is one byte.
        (self.buffer[0], self.buffer[1]) = (kind, self.len - 2);
        self.len.into()
    }

    #[inline(always)]
    fn put_signed(&mut self, value: impl Into<i64>) {
        self.put(zigzag(value.into()));
    }

    #[inline(always)]
    fn put_relative(&mut self, value: u64, previous: &mut u64) {
        self.put_signed(value.wrapping_sub(std::mem::replace(previous, value)) as i64);
    }
}

impl Coder {
    /// Returns the number of bytes written. `ticks` must not go back.
    #[inline(always)]
    pub(crate) fn encode(&mut self, record: &Record, ticks: u64, buffer: &mut RecordBuffer) -> usize {
        if let Record::Event(event) = record {
            return self.encode_event(event, ticks, buffer);
        }
        let mut fields = self.start(ticks, buffer);
        let kind = match record {
            Record::Annotation(annotation) => annotation.encode(|field| fields.put(field)),
            Record::Thread(thread) => {
                fields.put(thread.id.into());
                fields.put(thread.name.0.into());
                THREAD
            }
            Record::Clock(nanoseconds) => {
                fields.put(*nanoseconds);
                CLOCK
            }
            Record::Event(_) | Record::Unknown => 0,
        };
        fields.finish(kind)
    }

    /// The same for an event. Outside a [`Record`] it stays in registers, and its constant fields are coded at compile time.
    #[inline(always)]
    pub(crate) fn encode_event(&mut self, event: &Event, ticks: u64, buffer: &mut RecordBuffer) -> usize {
        let mut fields = self.start(ticks, buffer);
        self.put_event(event, &mut fields);
        fields.finish(event.phase as u8)
    }

    #[inline(always)]
    fn start<'a>(&mut self, ticks: u64, buffer: &'a mut RecordBuffer) -> Fields<'a> {
        let mut fields = Fields { buffer, len: 2 };
        fields.put(ticks - std::mem::replace(&mut self.ticks, ticks));
        fields
    }

    #[inline(always)]
    fn put_event(&mut self, event: &Event, fields: &mut Fields<'_>) {
        fields.put(event.activity as u64 * LANGUAGES + event.language as u64);
        // The usual end has nothing but zeros left.
        if event.phase == Phase::End && (event.device, event.id, event.address) == (0, self.id, 0) {
            return;
        }
        fields.put_signed(event.device);
        fields.put_relative(event.id, &mut self.id);
        match event.phase {
            Phase::End if event.address == 0 => {}
            Phase::End => fields.put(sparse(event.address, &mut self.address)),
            Phase::Hashed => {
                fields.put(sparse(event.address, &mut self.address));
                fields.put(event.hash);
            }
            Phase::Executed => {
                fields.put(sparse(event.address, &mut self.address));
                fields.put(event.bytes);
                fields.put_relative(event.execution.start, &mut self.execution);
                fields.put_relative(event.execution.end, &mut self.execution);
            }
            Phase::Begin | Phase::Instant => {
                fields.put(sparse(event.address, &mut self.address));
                fields.put(event.bytes);
                fields.put(sparse(event.host, &mut self.host));
                fields.put(sparse(event.parent, &mut { event.id }));
                fields.put(event.site.0.into());
                fields.put(event.name.0.into());
                if !event.flags.is_empty() || event.queue.is_some() || event.peer != 0 {
                    fields.put(event.flags.bits().into());
                    fields.put(event.queue.map_or(0, |queue| u64::from(queue.position) + 1));
                    fields.put_signed(event.queue.map_or(0, |queue| queue.number));
                    fields.put_signed(event.peer);
                }
            }
        }
    }

    /// Takes one record off `chunk`, and moves `ticks` to its time.
    #[inline]
    pub(crate) fn decode(&mut self, chunk: &mut Cursor<'_>) -> Option<Record> {
        let (kind, mut fields) = chunk.record()?;
        self.ticks = self.ticks.checked_add(fields.field()?)?;
        Some(match Phase::from_code(kind) {
            Some(phase) => self.decode_event(phase, &mut fields)?,
            None if kind == THREAD.into() => {
                Record::Thread(Thread { id: fields.field()? as u32, name: NameId(fields.field()? as u32) })
            }
            None if kind == CLOCK.into() => Record::Clock(fields.field()?),
            None => Annotation::decode(kind, &mut fields)?.map_or(Record::Unknown, Record::Annotation),
        })
    }

    #[inline]
    fn decode_event(&mut self, phase: Phase, fields: &mut Cursor<'_>) -> Option<Record> {
        let code = fields.field()?;
        let mut event = Event::new(phase, Language::Core, Activity::Wait, fields.signed()? as i32);
        event.id = fields.relative(&mut self.id)?;
        event.address = unsparse(fields.field()?, &mut self.address);
        match phase {
            Phase::End => {}
            Phase::Hashed => event.hash = fields.field()?,
            Phase::Executed => {
                event.bytes = fields.field()?;
                let start = fields.relative(&mut self.execution)?;
                event.execution = Interval { start, end: fields.relative(&mut self.execution)? };
            }
            Phase::Begin | Phase::Instant => {
                event.bytes = fields.field()?;
                event.host = unsparse(fields.field()?, &mut self.host);
                event.parent = unsparse(fields.field()?, &mut { event.id });
                (event.site, event.name) = (SiteId(fields.field()? as u32), NameId(fields.field()? as u32));
                event.flags = Flags::from_bits_truncate(fields.field()? as u8);
                let (position, number) = (fields.field()?.checked_sub(1), fields.signed()? as i32);
                event.queue = position.map(|position| Queue { position: position as u16, number });
                event.peer = fields.signed()? as i32;
            }
        }
        // Even an event of an unknown kind has updated the last values.
        Some(match (Activity::from_code(code / LANGUAGES), Language::from_code(code % LANGUAGES)) {
            (Some(activity), Some(language)) => Record::Event(Event { activity, language, ..event }),
            _ => Record::Unknown,
        })
    }
}

/// Codes a value that is often 0, and otherwise near the last that was not. 0 stays 0. The others are their difference,
/// plus 1 unless that is beyond the code that 0 itself would have had.
#[inline]
fn sparse(value: u64, previous: &mut u64) -> u64 {
    if value == 0 {
        return 0;
    }
    let base = std::mem::replace(previous, value);
    let code = zigzag(value.wrapping_sub(base) as i64);
    code + u64::from(code < zigzag(base.wrapping_neg() as i64))
}

#[inline]
fn unsparse(code: u64, previous: &mut u64) -> u64 {
    if code == 0 {
        return 0;
    }
    let code = code - u64::from(code <= zigzag(previous.wrapping_neg() as i64));
    *previous = previous.wrapping_add_signed(varint::unzigzag(code));
    *previous
}

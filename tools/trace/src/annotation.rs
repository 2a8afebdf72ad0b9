//! What a trace says besides its events: the program's own ranges, pauses, and details that no tool interface has.

use crate::varint::{Cursor, zigzag};
use crate::{Activity, Event, Interval, Language, NameId, Phase};

/// How a kernel was launched. A size is 0 if it is not known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Geometry {
    /// Its blocks, teams or gangs in each dimension.
    pub grid: [u32; 3],
    /// The threads of one of those.
    pub block: [u32; 3],
}

/// A change to a device's memory that happened during a pause, and that still holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the fields are those of an event")]
pub struct MemoryChange {
    pub language: Language,
    /// An allocation, a free, an association or its end.
    pub activity: Activity,
    pub device: i32,
    pub address: u64,
    pub bytes: u64,
    pub host: u64,
}

impl MemoryChange {
    /// The event that would have been recorded, as far as it is known.
    pub fn event(self) -> Event {
        let Self { language, activity, device, address, bytes, host } = self;
        Event { address, bytes, host, ..Event::new(Phase::Instant, language, activity, device) }
    }
}

/// A record that has a time and a thread, and is not counted as an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Annotation {
    /// A range begins on this thread's stack of ranges.
    PushRange {
        /// Each NVTX domain has its own stack. The default domain is 0.
        domain: u32,
        /// The program's text for it.
        name: NameId,
    },
    /// This thread's innermost range ends.
    PopRange {
        /// Which stack it is on.
        domain: u32,
    },
    /// A range of the whole process begins, which any thread may end.
    StartRange {
        /// No other open range has it.
        id: u64,
        /// The program's text for it.
        name: NameId,
    },
    /// A range of the whole process ends.
    EndRange {
        /// The id that it began with.
        id: u64,
    },
    /// The program names this moment.
    Marker {
        /// Its text.
        name: NameId,
    },
    /// Constructs and routines that begin from now on are not recorded.
    Pause,
    /// They are recorded again.
    Resume,
    /// What a pause has hidden.
    Hidden(MemoryChange),
    /// A device has done work that was submitted during a pause, and that may have outlasted it.
    HiddenWork {
        /// The interface that reported it.
        language: Language,
        /// That language's number for the device.
        device: i32,
        /// When, by `CLOCK_MONOTONIC`. A start of 0 stands for the end of the pause.
        execution: Interval,
    },
    /// The bytes that this thread's next transfer will overwrite, or that its next release will give up.
    Replaced {
        /// That operation's device address.
        address: u64,
        /// Their XXH3 hash.
        hash: u64,
    },
    /// The geometry of the kernel that this thread is submitting.
    Geometry(Geometry),
    /// This thread issues a deferred construct, which another may run.
    TaskCreated {
        /// No other task has it.
        id: u64,
    },
    /// This thread's next construct is that task's.
    TaskStarted {
        /// The id that it was created with.
        id: u64,
    },
}

const PUSH_RANGE: u8 = 8;
const POP_RANGE: u8 = 9;
const START_RANGE: u8 = 10;
const END_RANGE: u8 = 11;
const MARKER: u8 = 12;
const PAUSE: u8 = 13;
const RESUME: u8 = 14;
const HIDDEN: u8 = 15;
const GEOMETRY: u8 = 16;
const TASK_CREATED: u8 = 17;
const TASK_STARTED: u8 = 18;
const HIDDEN_WORK: u8 = 19;
const REPLACED: u8 = 24;

impl Annotation {
    /// Gives `put` each field, and returns the record's kind. No field is relative to an earlier one, since a reader
    /// that skips the record could not follow that.
    #[inline]
    pub(crate) fn encode(&self, put: impl FnMut(u64)) -> u8 {
        let record = |kind, fields: &[u64]| {
            fields.iter().copied().for_each(put);
            kind
        };
        match *self {
            Self::PushRange { domain, name } => record(PUSH_RANGE, &[domain.into(), name.0.into()]),
            Self::PopRange { domain } => record(POP_RANGE, &[domain.into()]),
            Self::StartRange { id, name } => record(START_RANGE, &[id, name.0.into()]),
            Self::EndRange { id } => record(END_RANGE, &[id]),
            Self::Marker { name } => record(MARKER, &[name.0.into()]),
            Self::Pause => record(PAUSE, &[]),
            Self::Resume => record(RESUME, &[]),
            Self::Hidden(MemoryChange { language, activity, device, address, bytes, host }) => {
                let device = zigzag(device.into());
                record(HIDDEN, &[activity as u64, language as u64, device, address, bytes, host])
            }
            Self::HiddenWork { language, device, execution } => {
                record(HIDDEN_WORK, &[language as u64, zigzag(device.into()), execution.start, execution.end])
            }
            Self::Replaced { address, hash } => record(REPLACED, &[address, hash]),
            Self::Geometry(Geometry { grid, block }) => {
                record(GEOMETRY, [grid, block].map(|sizes| sizes.map(u64::from)).as_flattened())
            }
            Self::TaskCreated { id } => record(TASK_CREATED, &[id]),
            Self::TaskStarted { id } => record(TASK_STARTED, &[id]),
        }
    }

    /// `None` if the record is malformed, and `Some(None)` if only a later release knows it.
    pub(crate) fn decode(kind: u64, fields: &mut Cursor<'_>) -> Option<Option<Self>> {
        let name = |fields: &mut Cursor<'_>| Some(NameId(fields.field()? as u32));
        let sizes =
            |fields: &mut Cursor<'_>| Some([fields.field()?, fields.field()?, fields.field()?].map(|n| n as u32));
        Some(Some(match u8::try_from(kind) {
            Ok(PUSH_RANGE) => Self::PushRange { domain: fields.field()? as u32, name: name(fields)? },
            Ok(POP_RANGE) => Self::PopRange { domain: fields.field()? as u32 },
            Ok(START_RANGE) => Self::StartRange { id: fields.field()?, name: name(fields)? },
            Ok(END_RANGE) => Self::EndRange { id: fields.field()? },
            Ok(MARKER) => Self::Marker { name: name(fields)? },
            Ok(PAUSE) => Self::Pause,
            Ok(RESUME) => Self::Resume,
            Ok(HIDDEN) => {
                let codes = Activity::from_code(fields.field()?).zip(Language::from_code(fields.field()?));
                let Some((activity, language)) = codes else { return Some(None) };
                let (device, address) = (fields.signed()? as i32, fields.field()?);
                let (bytes, host) = (fields.field()?, fields.field()?);
                Self::Hidden(MemoryChange { language, activity, device, address, bytes, host })
            }
            Ok(HIDDEN_WORK) => {
                let Some(language) = Language::from_code(fields.field()?) else { return Some(None) };
                let (device, start, end) = (fields.signed()? as i32, fields.field()?, fields.field()?);
                Self::HiddenWork { language, device, execution: Interval { start, end } }
            }
            Ok(REPLACED) => Self::Replaced { address: fields.field()?, hash: fields.field()? },
            Ok(GEOMETRY) => Self::Geometry(Geometry { grid: sizes(fields)?, block: sizes(fields)? }),
            Ok(TASK_CREATED) => Self::TaskCreated { id: fields.field()? },
            Ok(TASK_STARTED) => Self::TaskStarted { id: fields.field()? },
            _ => return Some(None),
        }))
    }
}

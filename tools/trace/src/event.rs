//! What a trace says happened.

use crate::{NameId, SiteId};

/// The number of the host, when a language runs its constructs there.
pub const HOST: i32 = -1;
/// The number of a device that the runtime did not identify.
pub const UNKNOWN_DEVICE: i32 = -2;

/// Defines an enum whose values are in the file, and the way back from such a value.
macro_rules! coded {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $code:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u8)]
        pub enum $name { $($(#[$variant_doc])* $variant = $code,)* }

        impl $name {
            /// `None` for a code that this release does not know.
            #[inline]
            pub fn from_code(code: u64) -> Option<Self> {
                match code { $($code => Some(Self::$variant),)* _ => None }
            }
        }
    };
}

coded! {
    /// The interface that reported an event.
    Language {
        /// OMPT.
        OpenMp = 0,
        /// acc_prof.
        OpenAcc = 1,
        /// The C interface, or a listener of the core.
        Core = 2,
    }
}

coded! {
    /// Which moment of an activity an event marks.
    Phase {
        /// A thread has started on it.
        Begin = 1,
        /// That thread has finished with it, though a device may not have.
        End = 2,
        /// Both at once.
        Instant = 3,
        /// The runtime has said when the device worked on it.
        Executed = 4,
        /// The recorder has hashed the bytes of a transfer.
        Hashed = 7,
    }
}

coded! {
    /// What an event is about.
    Activity {
        /// A language starts to use a device. The name's first word is the device's kind, and `bytes` its index among
        /// those of that kind; together they identify it across languages.
        Initialize = 0,
        /// It stops using the device.
        Finalize = 1,
        /// The language's runtime ends.
        Shutdown = 2,
        /// Device code is loaded. The name is its file.
        Load = 3,
        /// It is unloaded.
        Unload = 4,
        /// A construct that runs a kernel.
        Compute = 5,
        /// A construct, or part of one, that maps data.
        EnterData = 6,
        /// One that unmaps data.
        ExitData = 7,
        /// One that copies mapped data.
        Update = 8,
        /// A wait for queues.
        Wait = 9,
        /// Device memory is taken. Its address comes with the last event.
        Allocate = 10,
        /// It is given back.
        Free = 11,
        /// A copy from the host.
        Upload = 12,
        /// A copy to the host.
        Download = 13,
        /// A copy from `address` on the device to `host` on the peer.
        PeerCopy = 14,
        /// Device memory is set to one value.
        Fill = 15,
        /// A kernel runs.
        Kernel = 16,
        /// A host range is paired with device memory.
        Associate = 17,
        /// The pairing ends.
        Disassociate = 18,
    }
}

impl Activity {
    /// Whether it stands for a directive, and has operations inside it.
    pub fn is_construct(self) -> bool {
        matches!(self, Self::Compute | Self::EnterData | Self::ExitData | Self::Update | Self::Wait)
    }

    /// Whether it is about a device or its code as a whole.
    pub fn is_lifecycle(self) -> bool {
        matches!(self, Self::Initialize | Self::Finalize | Self::Shutdown | Self::Load | Self::Unload)
    }

    /// Whether it is a kernel, or about one piece of data.
    pub fn is_operation(self) -> bool {
        !self.is_lifecycle() && !self.is_construct()
    }

    /// Whether it is about one piece of data.
    pub fn is_about_data(self) -> bool {
        self.is_operation() && self != Self::Kernel
    }

    /// Whether it moves or sets bytes.
    pub fn is_transfer(self) -> bool {
        matches!(self, Self::Upload | Self::Download | Self::PeerCopy | Self::Fill)
    }

    /// Whether it is work for one of the device's queues.
    pub fn is_queued(self) -> bool {
        self.is_transfer() || self == Self::Kernel
    }
}

bitflags::bitflags! {
    /// More about an activity.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Flags: u8 {
        /// An [`Phase::Executed`] event is to follow.
        const TIMED = 1 << 0;
        /// It is part of a deferred task, as with `nowait`.
        const DEFERRED = 1 << 1;
        /// The program did not ask for it by itself.
        const IMPLICIT = 1 << 2;
        /// A [`Phase::Hashed`] event is to follow.
        const HASHED = 1 << 3;
    }
}

/// A queue that the program chose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Queue {
    /// Which of the device's queues it is.
    pub position: u16,
    /// What the program called it. Several numbers can share a queue.
    pub number: i32,
}

/// A stretch of time, in nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are enough")]
pub struct Interval {
    pub start: u64,
    pub end: u64,
}

impl Interval {
    /// 0 if it ends before it starts.
    pub fn duration(self) -> u64 {
        self.end.saturating_sub(self.start)
    }
}

/// A thread of the recorded process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Thread {
    /// The kernel's id for it.
    pub id: u32,
    /// Its name at its first event.
    pub name: NameId,
}

/// One callback or buffer record. What does not apply, or is not known, is 0.
///
/// An end keeps only the fields up to `address`, an execution those and `bytes` and `execution`, and a hash those and
/// `hash`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event {
    /// Which moment it marks.
    pub phase: Phase,
    /// The interface that reported it.
    pub language: Language,
    /// What it is about.
    pub activity: Activity,
    /// The language's number for the device.
    pub device: i32,
    /// Ties the events of one activity together, within a language. For an image, the runtime's id for that.
    pub id: u64,
    /// The device address.
    pub address: u64,
    /// The size of the data, or the teams or gangs of a kernel.
    pub bytes: u64,
    /// The host address.
    pub host: u64,
    /// The id of the construct that the runtime says an operation belongs to.
    pub parent: u64,
    /// Where it is in the program.
    pub site: SiteId,
    /// Its variable, kernel, image or device.
    pub name: NameId,
    /// More about it.
    pub flags: Flags,
    /// `None` if the thread waits for the work.
    pub queue: Option<Queue>,
    /// The device that a copy between devices goes to.
    pub peer: i32,
    /// When the device worked on it, by `CLOCK_MONOTONIC`.
    pub execution: Interval,
    /// The XXH3 hash of the host's bytes that a transfer read or left.
    pub hash: u64,
}

impl Event {
    /// An event whose other fields are 0.
    #[inline]
    pub const fn new(phase: Phase, language: Language, activity: Activity, device: i32) -> Self {
        Self {
            phase,
            language,
            activity,
            device,
            id: 0,
            address: 0,
            bytes: 0,
            host: 0,
            parent: 0,
            site: SiteId::NONE,
            name: NameId::NONE,
            flags: Flags::empty(),
            queue: None,
            peer: 0,
            execution: Interval { start: 0, end: 0 },
            hash: 0,
        }
    }
}

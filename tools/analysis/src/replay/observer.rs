//! What a replay tells, and the trait of those who listen.

use super::Scope;
use crate::Result;
use offload_trace::{Activity, Event, Flags, Geometry, Interval, NameId, SiteId, Thread};

/// How far a call or a device's work got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Progress {
    Done,
    /// It was running when the trace ended. Its time lasts until then.
    Unfinished,
    /// It was queued behind work that was unfinished. It has no time.
    NeverStarted,
    /// The trace cannot tell whether it ran. It has no time.
    Unconfirmed,
    /// The runtime gives no device's times, and the call only queued it. Its time is that of the call.
    Submitted,
}

impl Progress {
    /// `None` if there is nothing to say.
    pub(crate) fn remark(self) -> Option<&'static str> {
        match self {
            Self::Done | Self::Submitted => None,
            Self::Unfinished => Some("unfinished"),
            Self::NeverStarted => Some("never started"),
            Self::Unconfirmed => Some("not known to have run"),
        }
    }

    /// Whether the device is known to have worked on it in its time.
    pub(crate) fn has_run(self) -> bool {
        matches!(self, Self::Done | Self::Unfinished)
    }
}

/// A construct or operation as its thread saw it, from its begin to its end.
#[derive(Clone, Copy)]
pub(crate) struct Call {
    /// Its first event. If that had no place, this has its construct's. An allocation has its address once it has ended.
    pub(crate) event: Event,
    pub(crate) thread: Thread,
    /// How many calls it is inside.
    pub(crate) depth: u8,
    /// The outermost call's activity, and its place.
    pub(crate) root: (Activity, SiteId),
    pub(crate) begin: u64,
    /// Unique within the process.
    pub(crate) serial: u64,
    /// The outermost call's serial.
    pub(crate) root_serial: u64,
    /// Where the memory that it is about was allocated, if callers were recorded.
    pub(crate) origin: SiteId,
    /// The program's ranges in which the outermost call was issued.
    pub(crate) scope: Scope,
    /// Of the call in [`Observer::leave`], and of the device's work in [`Observer::work`].
    pub(crate) progress: Progress,
    /// A kernel's, once it has been entered.
    pub(crate) geometry: Geometry,
}

impl Call {
    /// Whether the call only hands its work to a device, which has times of its own for it.
    pub(crate) fn is_submission(&self) -> bool {
        self.event.activity.is_queued()
            && (self.event.flags.contains(Flags::TIMED) || self.progress == Progress::Submitted)
    }
}

/// Where and when a deferred construct was issued.
#[derive(Clone, Copy)]
pub(crate) struct Issue {
    pub(crate) thread: Thread,
    pub(crate) time: u64,
}

/// Ranges on one stack nest properly.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Stack {
    /// For ranges of the whole process. There are as many as there are such ranges at once.
    Process(usize),
    Thread {
        id: u32,
        domain: u32,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum RangeKind {
    Range,
    /// It ends as it begins.
    Marker,
}

/// A stretch of time that the program has named.
#[derive(Clone, Copy)]
pub(crate) struct Range {
    pub(crate) kind: RangeKind,
    pub(crate) name: NameId,
    pub(crate) stack: Stack,
    /// How many ranges of its stack it is inside.
    pub(crate) depth: u8,
    pub(crate) begin: u64,
}

/// Why nothing is told of a stretch of time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Hidden {
    Paused,
    /// It is outside the range that the user has asked for.
    NotSelected,
}

/// Receives each thread's calls in order, properly nested.
pub(crate) trait Observer {
    /// The process's first record is at `time`.
    fn start(&mut self, _time: u64) {}

    fn enter(&mut self, _: &Call) -> Result<()> {
        Ok(())
    }

    /// The construct that has just been entered was issued earlier, and perhaps by another thread.
    fn issued(&mut self, _: &Call, _: Issue) -> Result<()> {
        Ok(())
    }

    fn leave(&mut self, call: &Call, end: u64) -> Result<()>;

    /// A device had the copy or kernel of `call` to do. This comes once for each, before or after `leave`. If it has no
    /// time, `time` is empty and at the call's begin.
    fn work(&mut self, call: &Call, time: Interval) -> Result<()>;

    /// A device now holds this many bytes. The times do not go back.
    fn memory(&mut self, device: i32, time: u64, bytes: u64) -> Result<()>;

    fn open_range(&mut self, _: &Range) -> Result<()> {
        Ok(())
    }

    fn close_range(&mut self, _: &Range, _end: u64) -> Result<()> {
        Ok(())
    }

    /// Calls that began in `time` are not told. This comes before any later call, and a long stretch may come in pieces
    /// that touch.
    fn hidden(&mut self, _: Hidden, _time: Interval) -> Result<()> {
        Ok(())
    }

    /// A device did work that is not told, since it was issued in a hidden stretch.
    fn other_work(&mut self, _device: i32, _time: Interval) {}

    /// The hash of a transfer has come, at some time after its `enter`.
    fn hash(&mut self, _: &Event) {}

    /// The next operation of `thread`, at this device address, overwrites or releases bytes with this hash.
    fn replaced(&mut self, _: Thread, _address: u64, _hash: u64) {}

    /// No call or work that is still to be reported starts before `time`.
    fn settle(&mut self, _time: u64) {}
}

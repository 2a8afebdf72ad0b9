//! The lanes of a timeline. Every format that draws a run has the same ones.

use crate::replay::{Call, Progress, Stack};
use crate::run::Process;
use crate::words;
use offload_trace::{Activity, Interval, Language, NameId, Queue, SiteId};
use rustc_hash::FxHashMap;

/// Beyond this, simultaneous work on one device is shown in sequence.
const MAX_SLOTS: usize = 256;

/// In the order in which they are shown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Track {
    /// Pauses, and the cut of a run that did not reach its end.
    Recording,
    Ranges(Stack),
    Thread(u32),
    Device(i32, Line),
}

/// Work on one line of a device does not overlap.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Line {
    /// For work that its thread waits for. A device has as many of these as it has such work at once.
    Slot(usize),
    Queue(Language, u16),
}

impl Track {
    fn label(self, process: Process<'_>, queue: Option<Queue>) -> String {
        match (self, queue.map_or(0, |queue| queue.number)) {
            (Self::Recording, _) => "recording".to_owned(),
            (Self::Ranges(Stack::Process(0)), _) => "ranges".to_owned(),
            (Self::Ranges(Stack::Process(slot)), _) => format!("ranges, concurrent {}", slot + 1),
            (Self::Ranges(Stack::Thread { id, domain: 0 }), _) => format!("{}, ranges", process.thread(id)),
            (Self::Ranges(Stack::Thread { id, domain }), _) => {
                format!("{}, ranges {}", process.thread(id), domain.saturating_add(1))
            }
            (Self::Thread(id), _) => process.thread(id),
            (Self::Device(device, Line::Slot(0)), _) => words::device(device),
            (Self::Device(device, Line::Slot(slot)), _) => {
                format!("{}, concurrent {}", words::device(device), slot + 1)
            }
            (Self::Device(device, _), ..0) => format!("{}, default queue", words::device(device)),
            (Self::Device(device, _), number) => format!("{}, queue {number}", words::device(device)),
        }
    }
}

pub(crate) struct Lane<T> {
    pub(crate) track: Track,
    pub(crate) label: String,
    free_from: u64,
    /// What the output format keeps for it.
    pub(crate) data: T,
}

impl<T> Lane<T> {
    /// Moves work on a device's lane so that it starts after the work before it.
    /// A device's clock is coarse, so neighbours can seem to overlap a little.
    pub(crate) fn place(&mut self, time: Interval) -> Interval {
        let start = time.start.max(self.free_from);
        self.free_from = time.end.max(start);
        Interval { start, end: self.free_from }
    }
}

/// One process's lanes, each with what a format keeps for it.
pub(crate) struct Lanes<T> {
    lanes: FxHashMap<Track, Lane<T>>,
    /// For each device, the end and the thread of each slot's last work.
    slots: FxHashMap<i32, Vec<(u64, u32)>>,
}

impl<T> Lanes<T> {
    pub(crate) fn new() -> Self {
        Self { lanes: FxHashMap::default(), slots: FxHashMap::default() }
    }

    /// Chooses where a device's work goes; `None` if only its submission is known. Work that has not run is a moment
    /// at the end of its lane.
    pub(crate) fn track_for(&mut self, call: &Call, time: Interval) -> Option<Track> {
        if call.progress == Progress::Submitted {
            return None;
        }
        if let Some(queue) = call.event.queue {
            return Some(Track::Device(call.event.device, Line::Queue(call.event.language, queue.position)));
        }
        let slots = self.slots.entry(call.event.device).or_default();
        let free = slots.iter().position(|&(end, thread)| end <= time.start || thread == call.thread.id);
        let slot = free.unwrap_or(slots.len()).min(MAX_SLOTS - 1);
        slots.resize(slots.len().max(slot + 1), (0, 0));
        slots[slot] = (time.end, call.thread.id);
        Some(Track::Device(call.event.device, Line::Slot(slot)))
    }

    /// The lane for `track`. A new one is named after `queue`, and `make` is called with the number of lanes so far.
    pub(crate) fn get(
        &mut self,
        process: Process<'_>,
        track: Track,
        queue: Option<Queue>,
        make: impl FnOnce(usize) -> T,
    ) -> &mut Lane<T> {
        let count = self.lanes.len();
        self.lanes.entry(track).or_insert_with(|| Lane {
            track,
            label: track.label(process, queue),
            free_from: 0,
            data: make(count),
        })
    }

    pub(crate) fn sorted(self) -> Vec<Lane<T>> {
        let mut lanes = Vec::from_iter(self.lanes.into_values());
        lanes.sort_by_key(|lane| lane.track);
        lanes
    }
}

/// What the slices with the same title and place have in common.
pub(crate) type Caption = (Language, Activity, NameId, SiteId, Role, Progress);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    /// A thread hands work to a device.
    Submission,
    /// The slice is the thing itself.
    Itself,
}

impl Track {
    fn role(self, call: &Call) -> Role {
        if matches!(self, Self::Thread(_)) && call.is_submission() { Role::Submission } else { Role::Itself }
    }

    pub(crate) fn caption(self, call: &Call) -> Caption {
        (call.event.language, call.event.activity, call.event.name, call.event.site, self.role(call), call.progress)
    }

    /// What the slice for `call` is called on this track.
    pub(crate) fn title(self, process: Process<'_>, call: &Call) -> String {
        match self.role(call) {
            Role::Submission => process.call_title(call),
            Role::Itself => process.work_title(call),
        }
    }
}

/// The bytes that a call is about, if it is about data.
pub(crate) fn data_bytes(call: &Call) -> Option<u64> {
    call.event.activity.is_about_data().then_some(call.event.bytes)
}

/// Joins the pieces in which a pause is told.
#[derive(Default)]
pub(crate) struct Pause(pub(crate) Option<Interval>);

impl Pause {
    /// Returns the pause before, if `piece` begins another.
    pub(crate) fn add(&mut self, piece: Interval) -> Option<Interval> {
        let start = self.0.take_if(|known| known.end == piece.start).map_or(piece.start, |known| known.start);
        self.0.replace(Interval { start, ..piece })
    }
}

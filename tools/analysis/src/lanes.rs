//! The lines of a timeline, and the sorts of call on them. Every format that draws a run has the same ones.

use crate::replay::Call;
use crate::run::Process;
use crate::words;
use offload_trace::{Activity, Interval, Language, NameId, SiteId};
use rustc_hash::FxHashMap;

/// In the order in which they are shown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Track {
    Thread(u32),
    Device(i32, Submitter),
}

/// Work from one submitter runs in order, so it does not overlap.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Submitter {
    /// A thread that waits for its work.
    Thread(u32),
    Queue(Language, u16),
}

impl Track {
    pub(crate) fn of_work(call: &Call) -> Self {
        let queue = call.event.queue.map(|queue| Submitter::Queue(call.event.language, queue.position));
        Self::Device(call.event.device, queue.unwrap_or(Submitter::Thread(call.thread.id)))
    }

    fn label(self, process: Process<'_>, call: &Call) -> String {
        let thread =
            |id| if id == process.trace().process().id { "main thread".to_owned() } else { format!("thread {id}") };
        match (self, call.event.queue.map_or(0, |queue| queue.number)) {
            (Self::Thread(id), _) => thread(id),
            (Self::Device(device, Submitter::Thread(id)), _) => {
                format!("{}, for {}", words::device(device), thread(id))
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
    pub(crate) own: T,
}

impl<T> Lane<T> {
    /// Where work goes on a device's lane. A device's clock is coarse, so neighbours can seem to overlap a little.
    pub(crate) fn place(&mut self, time: Interval) -> Interval {
        let start = time.start.max(self.free_from);
        self.free_from = time.end.max(start);
        Interval { start, end: self.free_from }
    }
}

/// One process's lanes, each with what a format keeps for it.
pub(crate) struct Lanes<T>(FxHashMap<Track, Lane<T>>);

impl<T> Lanes<T> {
    pub(crate) fn new() -> Self {
        Self(FxHashMap::default())
    }

    /// `make` is told how many lanes there were before.
    pub(crate) fn get(
        &mut self,
        process: Process<'_>,
        track: Track,
        call: &Call,
        make: impl FnOnce(usize) -> T,
    ) -> &mut Lane<T> {
        let count = self.0.len();
        self.0.entry(track).or_insert_with(|| Lane {
            track,
            label: track.label(process, call),
            free_from: 0,
            own: make(count),
        })
    }

    pub(crate) fn sorted(self) -> Vec<Lane<T>> {
        let mut lanes = Vec::from_iter(self.0.into_values());
        lanes.sort_by_key(|lane| lane.track);
        lanes
    }
}

/// Calls with the same sort have the same title and place.
pub(crate) type Sort = (Language, Activity, NameId, SiteId);

pub(crate) fn sort(call: &Call) -> Sort {
    (call.event.language, call.event.activity, call.event.name, call.event.site)
}

/// The bytes that a call is about, if it is about data.
pub(crate) fn data_bytes(call: &Call) -> Option<u64> {
    call.event.activity.is_about_data().then_some(call.event.bytes)
}

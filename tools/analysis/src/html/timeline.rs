//! Writes one process's slices as it is replayed, and tallies them for the report.

use super::captions::{Captions, Role};
use super::notes::Notes;
use super::series::{Pieces, Series, Written};
use crate::lanes::{self, Lanes, Track};
use crate::replay::{Call, Hidden, Issue, Observer, Progress, Range, RangeKind, Stack, replay};
use crate::report::{Detail, Sums, Tally};
use crate::run::Process;
use crate::{Result, printable, words};
use offload_trace::{Activity, Event, Interval, NameId, SiteId, Thread};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::collections::BTreeMap;
use std::io::Write;

/// `page/data.js` has the same types.
#[derive(Serialize)]
pub(super) struct Timeline {
    label: String,
    host: String,
    cut: Option<u64>,
    /// Whether it is only in the tables.
    omitted: bool,
    lanes: Vec<Lane>,
}

#[derive(Serialize)]
struct Lane {
    label: String,
    note: String,
    kind: &'static str,
    /// For memory, one row of times and sizes. Otherwise a row of slices for each depth.
    rows: Vec<Written>,
}

/// Starts, serials, durations, captions, and bytes or geometries. Serials link the slices of one call, in one byte each.
type Slices = Series<2>;

#[derive(Default)]
struct Rows {
    depths: Vec<Slices>,
    notes: Notes,
}

impl Rows {
    #[inline]
    fn at(&mut self, depth: usize) -> &mut Slices {
        if self.depths.len() <= depth {
            self.depths.resize_with(depth + 1, Slices::default);
        }
        &mut self.depths[depth]
    }
}

/// What tells apart the captions of one slot.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Variant(Activity, NameId, SiteId, Role, Progress);

/// A stretch that is hidden, and that the next may continue.
struct Stretch {
    caption: u64,
    time: Interval,
}

struct Collector<'a, W> {
    process: Process<'a>,
    pieces: &'a mut Pieces<W>,
    captions: &'a mut Captions,
    tally: Tally,
    lanes: Lanes<Rows>,
    /// By the thread that issued them.
    issues: BTreeMap<u32, Slices>,
    memory: BTreeMap<i32, Series<2>>,
    hidden: BTreeMap<Hidden, Stretch>,
    call_captions: FxHashMap<(u32, Variant), u64>,
    range_captions: FxHashMap<(RangeKind, NameId), u64>,
}

/// Writes the slices of `process`, and adds it to `sums`.
pub(super) fn write(
    process: Process<'_>,
    pieces: &mut Pieces<impl Write>,
    captions: &mut Captions,
    sums: &mut Sums,
) -> Result<Timeline> {
    let mut collector = Collector {
        process,
        pieces,
        captions,
        tally: Tally::new(process, Detail::Members),
        lanes: Lanes::new(),
        issues: BTreeMap::new(),
        memory: BTreeMap::new(),
        hidden: BTreeMap::new(),
        call_captions: FxHashMap::default(),
        range_captions: FxHashMap::default(),
    };
    let outcome = replay(process, &mut collector)?;
    let cut = collector.finish_recording(outcome.cut)?;
    let lanes = collector.finish_lanes()?;
    sums.add(process, collector.tally, &outcome);
    Ok(Timeline {
        label: process.label(),
        host: printable(&process.trace().process().host),
        cut,
        omitted: false,
        lanes,
    })
}

/// Only adds `process` to `sums`.
pub(super) fn omit(process: Process<'_>, sums: &mut Sums) -> Result<Timeline> {
    let mut tally = Tally::new(process, Detail::Sums);
    let outcome = replay(process, &mut tally)?;
    sums.add(process, tally, &outcome);
    Ok(Timeline { label: process.label(), host: String::new(), cut: None, omitted: true, lanes: Vec::new() })
}

impl<W: Write> Collector<'_, W> {
    #[inline]
    fn caption(&mut self, call: &Call, role: Role) -> u64 {
        let slot = if role == Role::Work { self.tally.slot_of_work(call) } else { self.tally.slot_of_call(call) };
        let variant = Variant(call.event.activity, call.event.name, call.event.site, role, call.progress);
        let add = || self.captions.add_call(self.process, call, role, slot);
        *self.call_captions.entry((slot, variant)).or_insert_with(add)
    }

    #[inline]
    fn push_call(&mut self, call: &Call, track: Track, mut time: Interval) -> Result<()> {
        let (role, mut depth) = (Role::of(track, call), usize::from(call.depth));
        let caption = self.caption(call, role);
        let detail = match call.event.activity {
            Activity::Kernel => self.captions.geometry(call.geometry),
            _ => lanes::data_bytes(call).unwrap_or(0),
        };
        let lane = self.lanes.get(self.process, track, call.event.queue, |_| Rows::default());
        if role == Role::Work {
            (time, depth) = (lane.place(time), 0);
            if call.progress != Progress::Done {
                *lane.data.notes.not_done.entry(call.progress).or_default() += 1;
            }
        } else if depth == 0 {
            lane.data.notes.add_outermost(&call.event);
        }
        Ok(lane.data.at(depth).push(self.pieces, [time.start, call.serial, time.duration(), caption, detail])?)
    }

    /// Adds a slice that belongs to no call.
    fn push_plain(&mut self, track: Track, depth: usize, caption: u64, time: Interval) -> Result<()> {
        let rows = &mut self.lanes.get(self.process, track, None, |_| Rows::default()).data;
        Ok(rows.at(depth).push(self.pieces, [time.start, 0, time.duration(), caption, 0])?)
    }

    /// A pause can overlap what is not selected, so each has its own row.
    fn push_hidden(&mut self, why: Hidden, stretch: &Stretch) -> Result<()> {
        self.push_plain(Track::Recording, usize::from(why != Hidden::Paused), stretch.caption, stretch.time)
    }

    /// Returns the cut, if it is in the part of the run that is shown.
    fn finish_recording(&mut self, cut: Option<u64>) -> Result<Option<u64>> {
        let unselected_until = self.hidden.get(&Hidden::NotSelected).map(|stretch| stretch.time.end);
        let cut = cut.filter(|&cut| cut <= self.process.selection().window().end && Some(cut) > unselected_until);
        for (why, stretch) in std::mem::take(&mut self.hidden) {
            self.push_hidden(why, &stretch)?;
        }
        if let Some(cut) = cut {
            let caption = self.captions.add_recording(self.process, Role::Cut, words::CUT);
            self.push_plain(Track::Recording, 0, caption, Interval { start: cut, end: cut })?;
        }
        Ok(cut)
    }

    fn finish_lanes(&mut self) -> Result<Vec<Lane>> {
        /// In the order of their lanes. Helpers are many, and would push the devices out of sight.
        #[derive(PartialEq, Eq, PartialOrd, Ord)]
        enum Owner {
            Process,
            MainThread,
            Thread(u32),
            Device(i32),
            Helper(u32),
        }
        let (process, mut lanes) = (self.process, Vec::new());
        let thread = |id| if id == process.trace().process().id { Owner::MainThread } else { Owner::Thread(id) };
        for lane in std::mem::replace(&mut self.lanes, Lanes::new()).sorted() {
            let (owner, kind) = match lane.track {
                Track::Recording => (Owner::Process, "recording"),
                Track::Ranges(Stack::Process(_)) => (Owner::Process, "ranges"),
                Track::Ranges(Stack::Thread { id, .. }) => (thread(id), "ranges"),
                Track::Thread(id) if lane.data.notes.is_helper() && thread(id) != Owner::MainThread => {
                    (Owner::Helper(id), "thread")
                }
                Track::Thread(id) => (thread(id), "thread"),
                Track::Device(device, _) => (Owner::Device(device), "device"),
            };
            let mut rows = Vec::new();
            for slices in lane.data.depths {
                rows.extend(Some(slices.finish(self.pieces)?).filter(|row| row.count > 0));
            }
            lanes.push((owner, Lane { label: lane.label, note: lane.data.notes.in_words(process), kind, rows }));
        }
        let plain = |label, kind, row| Lane { label, note: String::new(), kind, rows: vec![row] };
        for (id, issues) in std::mem::take(&mut self.issues) {
            let label = format!("{}, issues nowait", process.thread(id));
            lanes.push((thread(id), plain(label, "issues", issues.finish(self.pieces)?)));
        }
        for (device, sizes) in std::mem::take(&mut self.memory) {
            let label = format!("{}, memory", words::device(device));
            lanes.push((Owner::Device(device), plain(label, "memory", sizes.finish(self.pieces)?)));
        }
        lanes.sort_by(|(one, _), (other, _)| one.cmp(other));
        Ok(lanes.into_iter().map(|(_, lane)| lane).filter(|lane| !lane.rows.is_empty()).collect())
    }
}

impl<W: Write> Observer for Collector<'_, W> {
    fn start(&mut self, time: u64) {
        self.tally.start(time);
    }

    #[inline]
    fn enter(&mut self, call: &Call) -> Result<()> {
        self.tally.enter(call)
    }

    fn issued(&mut self, call: &Call, issue: Issue) -> Result<()> {
        let caption = self.caption(call, Role::Issue);
        self.issues.entry(issue.thread.id).or_default().push(self.pieces, [issue.time, call.serial, 0, caption, 0])?;
        let lane = self.lanes.get(self.process, Track::Thread(call.thread.id), None, |_| Rows::default());
        lane.data.notes.issuers.insert(issue.thread.id);
        self.tally.issued(call, issue)
    }

    #[inline]
    fn leave(&mut self, call: &Call, end: u64) -> Result<()> {
        self.push_call(call, Track::Thread(call.thread.id), Interval { start: call.begin, end })?;
        self.tally.leave(call, end)
    }

    #[inline]
    fn work(&mut self, call: &Call, time: Interval) -> Result<()> {
        if let Some(track) = self.lanes.track_for(call, time) {
            self.push_call(call, track, time)?;
        }
        self.tally.work(call, time)
    }

    fn memory(&mut self, device: i32, time: u64, bytes: u64) -> Result<()> {
        self.memory.entry(device).or_default().push(self.pieces, [time, bytes])?;
        self.tally.memory(device, time, bytes)
    }

    fn open_range(&mut self, range: &Range) -> Result<()> {
        self.tally.open_range(range)
    }

    fn close_range(&mut self, range: &Range, end: u64) -> Result<()> {
        let add = || self.captions.add_range(self.process, range);
        let caption = *self.range_captions.entry((range.kind, range.name)).or_insert_with(add);
        self.push_plain(Track::Ranges(range.stack), range.depth.into(), caption, Interval { start: range.begin, end })?;
        self.tally.close_range(range, end)
    }

    fn hidden(&mut self, why: Hidden, time: Interval) -> Result<()> {
        let window = self.process.selection().window();
        if time.end > window.start && time.start < window.end {
            let (role, title) = match why {
                Hidden::Paused => (Role::Paused, words::PAUSED),
                Hidden::NotSelected => (Role::Unselected, "not selected"),
            };
            let new = || Stretch {
                caption: self.captions.add_recording(self.process, role, title),
                time: Interval { end: time.start, ..time },
            };
            let last = self.hidden.entry(why).or_insert_with(new);
            if last.time.end == time.start {
                last.time.end = time.end;
            } else {
                let ended = Stretch { caption: last.caption, time: std::mem::replace(&mut last.time, time) };
                self.push_hidden(why, &ended)?;
            }
        }
        self.tally.hidden(why, time)
    }

    fn replaced(&mut self, thread: Thread, address: u64, hash: u64) {
        self.tally.replaced(thread, address, hash);
    }

    fn other_work(&mut self, device: i32, time: Interval) {
        self.tally.other_work(device, time);
    }

    fn hash(&mut self, event: &Event) {
        self.tally.hash(event);
    }

    fn settle(&mut self, time: u64) {
        self.tally.settle(time);
    }
}

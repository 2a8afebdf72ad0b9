//! A report and a timeline as one page, which needs nothing else. Its script and styles are in `page/`.

mod series;

use crate::lanes::{self, Caption, Lanes, Track};
use crate::output::Kind;
use crate::replay::{Call, Hidden, Observer, Range, replay};
use crate::report::{Detail, Report, Sums, Table, Tally};
use crate::run::Process;
use crate::{Result, Run, printable, words};
use offload_trace::{Activity, Event, Interval};
use rustc_hash::FxHashMap;
use serde::Serialize;
use series::Series;
use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};

const FRAME: &str = include_str!("../../page/frame.html");
const STYLE: &str = include_str!("../../page/style.css");
/// Each comes after those that it imports.
const MODULES: [&str; 7] = [
    include_str!("../../page/data.js"),
    include_str!("../../page/format.js"),
    include_str!("../../page/view.js"),
    include_str!("../../page/draw.js"),
    include_str!("../../page/timeline.js"),
    include_str!("../../page/tables.js"),
    include_str!("../../page/main.js"),
];

/// `page/data.js` has the same types.
#[derive(Serialize)]
struct Page {
    command: String,
    extent: String,
    warnings: Vec<String>,
    tables: Vec<Table>,
    captions: Vec<CaptionInfo>,
    processes: Vec<Timeline>,
}

#[derive(Serialize)]
struct CaptionInfo {
    title: String,
    place: String,
    language: &'static str,
    colour: &'static str,
}

#[derive(Serialize)]
struct Timeline {
    label: String,
    lanes: Vec<LaneInfo>,
}

#[derive(Serialize)]
struct LaneInfo {
    label: String,
    kind: &'static str,
    /// For memory, one row of sizes. Otherwise a row for each depth, of durations, captions and bytes.
    rows: Vec<Series>,
}

struct Collector<'a> {
    process: Process<'a>,
    tally: Tally,
    lanes: Lanes<Vec<Series>>,
    memory: BTreeMap<i32, Series>,
    numbers: FxHashMap<Caption, u64>,
    captions: &'a mut Vec<CaptionInfo>,
}

/// What [`write()`] may replace.
pub const KIND: Kind = Kind {
    name: "a page from `offload report`",
    has_start: |text| text.starts_with("<!doctype html>") && text.contains("<title>offload report</title>"),
};

/// Writes the page, and returns the report that is on it.
pub fn write(run: &Run, out: impl Write) -> Result<Report> {
    let (mut sums, mut captions, mut processes) = (Sums::default(), Vec::new(), Vec::new());
    for process in run.processes() {
        let mut collector = Collector {
            process,
            tally: Tally::new(process, Detail::Members),
            lanes: Lanes::new(),
            memory: BTreeMap::new(),
            numbers: FxHashMap::default(),
            captions: &mut captions,
        };
        let outcome = replay(process, &mut collector)?;
        sums.add(process, collector.tally, &outcome);
        let lanes = collector.lanes.sorted().into_iter().map(|lane| match lane.track {
            Track::Device(device, _) => (Some(device), LaneInfo { label: lane.label, kind: "device", rows: lane.data }),
            _ => (None, LaneInfo { label: lane.label, kind: "thread", rows: lane.data }),
        });
        let memory = collector.memory.into_iter().map(|(device, sizes)| {
            (
                Some(device),
                LaneInfo { label: format!("{}, memory", words::device(device)), kind: "memory", rows: vec![sizes] },
            )
        });
        let mut lanes = Vec::from_iter(lanes.chain(memory));
        lanes.sort_by_key(|(device, _)| *device);
        let label = printable(&format!("{} on {}", process.label(), process.trace().process().host));
        processes.push(Timeline { label, lanes: lanes.into_iter().map(|(_, lane)| lane).collect() });
    }
    let report = Report::from_sums(run, sums);
    let warnings = report.warnings().iter().map(|warning| printable(warning)).collect();
    let page = Page {
        command: report.command(),
        extent: report.extent(),
        warnings,
        tables: report.tables(),
        captions,
        processes,
    };
    assemble(&page, BufWriter::with_capacity(1 << 16, out))?;
    Ok(report)
}

fn assemble(page: &Page, mut out: impl Write) -> io::Result<()> {
    write!(out, "{FRAME}<style>\n{STYLE}</style>\n<script id=\"data\" type=\"application/json\">")?;
    page.serialize(&mut serde_json::Serializer::with_formatter(&mut out, InsideScript))?;
    writeln!(out, "</script>\n<script type=\"module\">")?;
    // A page that is one file cannot import, so the modules become one.
    for line in MODULES.iter().flat_map(|module| module.lines()).filter(|line| !line.starts_with("import ")) {
        writeln!(out, "{}", line.strip_prefix("export ").unwrap_or(line))?;
    }
    writeln!(out, "</script>")?;
    out.flush()
}

/// JSON in which no name can end the element around it.
struct InsideScript;

impl serde_json::ser::Formatter for InsideScript {
    fn write_string_fragment<W: Write + ?Sized>(&mut self, out: &mut W, text: &str) -> io::Result<()> {
        out.write_all(text.replace('<', "\\u003c").as_bytes())
    }
}

impl Collector<'_> {
    fn push(&mut self, call: &Call, track: Track, mut time: Interval) {
        let caption = *self.numbers.entry(track.caption(call)).or_insert_with(|| {
            let colour = match call.event.activity {
                Activity::Kernel => "kernel",
                Activity::Upload => "upload",
                Activity::Download => "download",
                Activity::PeerCopy | Activity::Fill => "transfer",
                Activity::Wait => "wait",
                activity if activity.is_construct() => words::sentinel(call.event.language),
                _ => "other",
            };
            let (title, place) =
                (printable(&track.title(self.process, call)), printable(&self.process.place(call.event.site)));
            self.captions.push(CaptionInfo { title, place, language: words::language(call.event.language), colour });
            self.captions.len() as u64 - 1
        });
        let (lane, mut depth) =
            (self.lanes.get(self.process, track, call.event.queue, |_| Vec::new()), usize::from(call.depth));
        if let Track::Device(..) = track {
            (time, depth) = (lane.place(time), 0);
        }
        lane.data.resize_with(lane.data.len().max(depth + 1), Series::default);
        lane.data[depth].push(time.start, [time.duration(), caption, lanes::data_bytes(call).unwrap_or(0)]);
    }
}

impl Observer for Collector<'_> {
    fn enter(&mut self, call: &Call) -> Result<()> {
        self.tally.enter(call)
    }

    fn leave(&mut self, call: &Call, end: u64) -> Result<()> {
        self.push(call, Track::Thread(call.thread.id), Interval { start: call.begin, end });
        self.tally.leave(call, end)
    }

    fn work(&mut self, call: &Call, time: Interval) -> Result<()> {
        if let Some(track) = self.lanes.track_for(call, time) {
            self.push(call, track, time);
        }
        self.tally.work(call, time)
    }

    fn memory(&mut self, device: i32, time: u64, bytes: u64) -> Result<()> {
        self.memory.entry(device).or_default().push(time, [bytes]);
        self.tally.memory(device, time, bytes)
    }

    fn open_range(&mut self, range: &Range) -> Result<()> {
        self.tally.open_range(range)
    }

    fn close_range(&mut self, range: &Range, end: u64) -> Result<()> {
        self.tally.close_range(range, end)
    }

    fn hidden(&mut self, why: Hidden, time: Interval) -> Result<()> {
        self.tally.hidden(why, time)
    }

    fn hash(&mut self, event: &Event) {
        self.tally.hash(event);
    }

    fn settle(&mut self, time: u64) {
        self.tally.settle(time);
    }
}

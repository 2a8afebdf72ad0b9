//! The Chrome trace format, which Perfetto reads.

use crate::lanes::{self, Caption, Lanes, Pause, Track};
use crate::output::Kind;
use crate::replay::{Call, Hidden, Issue, Observer, Range, replay};
use crate::run::Process;
use crate::{Result, Run, devices, words};
use offload_trace::{Interval, Queue};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};
use std::fmt;
use std::io::{BufWriter, Write};

/// What [`write()`] may replace. LLVM's runtime starts its profiles in the second way.
pub const KIND: Kind = Kind {
    name: "a Chrome trace",
    has_start: |text| text.starts_with(START) || text.starts_with(r#"{"traceEvents":["#),
};
const START: &str = r#"{"displayTimeUnit":"ns","traceEvents":["#;

/// Other lanes than threads' need thread ids too, and no real one is this high.
const FIRST_OTHER_LANE: u32 = 1 << 23;

/// Nanoseconds, shown as the format's microseconds without rounding.
struct Microseconds(u64);

impl fmt::Display for Microseconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:03}", self.0 / 1000, self.0 % 1000)
    }
}

struct Exporter<'a, W> {
    out: &'a mut W,
    process: Process<'a>,
    /// Processes on different machines can have the same id, so they are numbered anew.
    pid: usize,
    lanes: Lanes<u32>,
    pause: Pause,
    /// The JSON that all slices with a caption share, up to inside their arguments.
    captions: FxHashMap<Caption, String>,
}

/// Writes the run as JSON, with an arrow from each submission to its execution.
pub fn write(run: &Run, out: impl Write) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    out.write_all(START.as_bytes())?;
    for process in run.processes() {
        let (pid, name) = (process.index + 1, format!("{}: {}", process.label(), process.trace().process().command));
        let separator = if process.index == 0 { "" } else { "," };
        write!(out, "{separator}\n{}", json!({"ph": "M", "name": "process_name", "pid": pid, "args": {"name": name}}))?;
        let mut exporter = Exporter {
            out: &mut out,
            process,
            pid,
            lanes: Lanes::new(),
            pause: Pause::default(),
            captions: FxHashMap::default(),
        };
        let cut = replay(process, &mut exporter)?.cut.map(|cut| Interval { start: cut, end: cut });
        exporter.note(words::PAUSED, exporter.pause.0)?;
        exporter.note(words::CUT, cut)?;
        for (index, lane) in exporter.lanes.sorted().into_iter().enumerate() {
            for (name, args) in
                [("thread_name", json!({"name": lane.label})), ("thread_sort_index", json!({"sort_index": index}))]
            {
                write!(out, ",\n{}", json!({"ph": "M", "name": name, "pid": pid, "tid": lane.data, "args": args}))?;
            }
        }
    }
    writeln!(out, "\n],\"otherData\":{}}}", json!({ "warnings": run.warnings() }))?;
    Ok(out.flush()?)
}

impl<W: Write> Exporter<'_, W> {
    fn lane(&mut self, track: Track, queue: Option<Queue>) -> &mut lanes::Lane<u32> {
        self.lanes.get(self.process, track, queue, |count| match track {
            Track::Thread(id) => id,
            _ => FIRST_OTHER_LANE + count as u32,
        })
    }

    /// Writes all but the slice's name, its arguments and its closing brace.
    fn start_slice(&mut self, tid: u32, time: Interval) -> Result<()> {
        let (pid, start, duration) = (self.pid, Microseconds(time.start), Microseconds(time.duration()));
        Ok(write!(self.out, ",\n{{\"ph\":\"X\",\"pid\":{pid},\"tid\":{tid},\"ts\":{start},\"dur\":{duration},")?)
    }

    /// Returns its lane's id.
    fn plain_slice(&mut self, track: Track, name: &str, category: &str, time: Interval) -> Result<u32> {
        let tid = self.lane(track, None).data;
        self.start_slice(tid, time)?;
        write!(self.out, r#""name":{},"cat":"{category}"}}"#, Value::from(name))?;
        Ok(tid)
    }

    fn note(&mut self, name: &str, time: Option<Interval>) -> Result<()> {
        time.map_or(Ok(()), |time| self.plain_slice(Track::Recording, name, "recording", time).map(drop))
    }

    fn slice(&mut self, call: &Call, track: Track, tid: u32, time: Interval) -> Result<()> {
        self.start_slice(tid, time)?;
        let shared = self.captions.entry(track.caption(call)).or_insert_with(|| {
            let (name, place) = (track.title(self.process, call), self.process.place(call.event.site));
            let language = words::language(call.event.language);
            format!(r#""name":{},"cat":"{language}","args":{{"where":{}"#, Value::from(name), Value::from(place))
        });
        self.out.write_all(shared.as_bytes())?;
        if let Some(bytes) = lanes::data_bytes(call) {
            write!(self.out, ",\"bytes\":{bytes}")?;
        }
        for (name, sizes) in [("grid", call.geometry.grid), ("block", call.geometry.block)] {
            if let Some(sizes) = words::dimensions(sizes) {
                write!(self.out, r#","{name}":"{sizes}""#)?;
            }
        }
        Ok(write!(self.out, ",\"device\":{}}}}}", devices::split(call.event.device).0)?)
    }

    /// An arrow that leads to `call` or its work. Each end is a lane's id and a time.
    fn arrow(&mut self, name: &str, call: &Call, from: (u32, u64), to: (u32, u64)) -> Result<()> {
        let (pid, id) = (self.pid, (self.pid as u64) << 36 | call.serial);
        for (phase, (tid, time)) in [(r#""s""#, from), (r#""f","bp":"e""#, to)] {
            let time = Microseconds(time);
            write!(self.out, ",\n{{\"ph\":{phase},\"pid\":{pid},\"tid\":{tid},\"ts\":{time},\"id\":{id},")?;
            write!(self.out, r#""name":"{name}","cat":"flow"}}"#)?;
        }
        Ok(())
    }
}

impl<W: Write> Observer for Exporter<'_, W> {
    fn issued(&mut self, call: &Call, Issue { thread, time }: Issue) -> Result<()> {
        let name = format!("issue {}", self.process.title(&call.event));
        let (category, moment) = (words::language(call.event.language), Interval { start: time, end: time + 1 });
        let tid = self.plain_slice(Track::Thread(thread.id), &name, category, moment)?;
        self.arrow("issue", call, (tid, time), (call.thread.id, call.begin))
    }

    fn leave(&mut self, call: &Call, end: u64) -> Result<()> {
        let track = Track::Thread(call.thread.id);
        let tid = self.lane(track, None).data;
        self.slice(call, track, tid, Interval { start: call.begin, end })
    }

    fn work(&mut self, call: &Call, time: Interval) -> Result<()> {
        let Some(track) = self.lanes.track_for(call, time) else { return Ok(()) };
        let lane = self.lane(track, call.event.queue);
        // Perfetto drops an arrow that points back in time.
        let (time, tid) = (lane.place(Interval { start: time.start.max(call.begin), ..time }), lane.data);
        self.slice(call, track, tid, time)?;
        self.arrow("submit", call, (call.thread.id, call.begin), (tid, time.start))
    }

    fn memory(&mut self, device: i32, time: u64, bytes: u64) -> Result<()> {
        let (pid, time) = (self.pid, Microseconds(time));
        write!(self.out, ",\n{{\"ph\":\"C\",\"pid\":{pid},\"ts\":{time},")?;
        Ok(write!(self.out, r#""name":"{} memory","args":{{"bytes":{bytes}}}}}"#, words::device(device))?)
    }

    fn close_range(&mut self, range: &Range, end: u64) -> Result<()> {
        let (name, time) = (self.process.range_name(range.name), Interval { start: range.begin, end });
        self.plain_slice(Track::Ranges(range.stack), name, "range", time).map(drop)
    }

    fn hidden(&mut self, why: Hidden, time: Interval) -> Result<()> {
        let ended = (why == Hidden::Paused).then(|| self.pause.add(time)).flatten();
        self.note(words::PAUSED, ended)
    }
}

//! The Chrome trace format, which Perfetto reads.

use crate::lanes::{self, Caption, Lanes, Track};
use crate::output::Kind;
use crate::replay::{Call, Observer, replay};
use crate::run::Process;
use crate::{Result, Run, devices, words};
use offload_trace::Interval;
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

/// Device lanes need thread ids too, and no real one is this high.
const FIRST_DEVICE_LANE: u32 = 1 << 23;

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
        let mut exporter =
            Exporter { out: &mut out, process, pid, lanes: Lanes::new(), captions: FxHashMap::default() };
        replay(process, &mut exporter)?;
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
    fn slice(&mut self, call: &Call, tid: u32, time: Interval) -> Result<()> {
        let shared = self.captions.entry(lanes::caption(call)).or_insert_with(|| {
            let (name, place) = (self.process.title(&call.event), self.process.place(call.event.site));
            let language = words::language(call.event.language);
            format!(r#""name":{},"cat":"{language}","args":{{"where":{}"#, Value::from(name), Value::from(place))
        });
        let (pid, start, duration) = (self.pid, Microseconds(time.start), Microseconds(time.duration()));
        write!(self.out, ",\n{{\"ph\":\"X\",\"pid\":{pid},\"tid\":{tid},\"ts\":{start},\"dur\":{duration},{shared}")?;
        if let Some(bytes) = lanes::data_bytes(call) {
            write!(self.out, ",\"bytes\":{bytes}")?;
        }
        Ok(write!(self.out, ",\"device\":{}}}}}", devices::split(call.event.device).0)?)
    }
}

impl<W: Write> Observer for Exporter<'_, W> {
    fn leave(&mut self, call: &Call, end: u64) -> Result<()> {
        let tid = self.lanes.get(self.process, Track::Thread(call.thread.id), call, |_| call.thread.id).data;
        self.slice(call, tid, Interval { start: call.begin, end })
    }

    fn work(&mut self, call: &Call, time: Interval) -> Result<()> {
        let track = self.lanes.track_for(call, time);
        let lane = self.lanes.get(self.process, track, call, |count| FIRST_DEVICE_LANE + count as u32);
        // Perfetto drops an arrow that points back in time.
        let (time, tid) = (lane.place(Interval { start: time.start.max(call.begin), ..time }), lane.data);
        self.slice(call, tid, time)?;
        let (pid, id) = (self.pid, (self.pid as u64) << 36 | call.serial);
        for (phase, tid, time) in [(r#""s""#, call.thread.id, call.begin), (r#""f","bp":"e""#, tid, time.start)] {
            let time = Microseconds(time);
            write!(self.out, ",\n{{\"ph\":{phase},\"pid\":{pid},\"tid\":{tid},\"ts\":{time},\"id\":{id},")?;
            write!(self.out, r#""name":"submit","cat":"flow"}}"#)?;
        }
        Ok(())
    }

    fn memory(&mut self, device: i32, time: u64, bytes: u64) -> Result<()> {
        let (pid, time) = (self.pid, Microseconds(time));
        write!(self.out, ",\n{{\"ph\":\"C\",\"pid\":{pid},\"ts\":{time},")?;
        Ok(write!(self.out, r#""name":"{} memory","args":{{"bytes":{bytes}}}}}"#, words::device(device))?)
    }
}

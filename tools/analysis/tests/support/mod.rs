//! Writes traces in memory.

use offload_analysis::Run;
use offload_analysis::report::Report;
use offload_trace::{Activity, Event, Language, Phase, Process, Stream, Trace, Writer};
use serde_json::Value;
use std::path::PathBuf;

pub(crate) fn trace(process: &Process, write: impl FnOnce(&Writer, &mut Stream)) -> (PathBuf, Trace) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let writer = Writer::new(file.reopen().unwrap(), process, |error| panic!("{error}")).unwrap();
    write(&writer, &mut writer.stream());
    writer.finish();
    ("test".into(), Trace::from_bytes(std::fs::read(file.path()).unwrap()).unwrap())
}

pub(crate) fn report(traces: Vec<(PathBuf, Trace)>) -> Value {
    serde_json::from_str(&Report::of(&Run::new(traces)).unwrap().json()).unwrap()
}

pub(crate) fn instant(language: Language, activity: Activity, device: i32) -> Event {
    Event::new(Phase::Instant, language, activity, device)
}

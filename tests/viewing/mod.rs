//! `offload report` and `export`, on good traces, old ones and bad ones.

mod comparing;
mod figures;
mod page;
mod perfetto;

use crate::support::programs::{LIVES, PIPELINE};
use crate::support::recording::{Recording, chrome, kernels, otf2};
use crate::support::{Binary, OFFLOAD, isolated, repository, run};
use serde_json::{Value, json};
use std::collections::HashMap;
use std::fs;

fn pipeline(steps: &str) -> Recording {
    let recording = Recording::new();
    run(recording.record(&[], &PIPELINE.path).arg(steps)).success();
    recording
}

#[test]
fn a_chrome_trace_has_an_arrow_from_each_submission_to_its_execution() {
    let events = chrome(&pipeline("3"));
    let of = |phase: &'static str| events.iter().filter(move |event| event["ph"] == phase);
    let lanes: HashMap<_, _> = of("M")
        .filter(|event| event["name"] == "thread_name")
        .map(|event| (&event["tid"], &event["args"]["name"]))
        .collect();
    let slices = |end: &Value| {
        let there = of("X").filter(|slice| slice["tid"] == end["tid"] && slice["ts"] == end["ts"]);
        Vec::from_iter(there.map(|slice| slice["name"].as_str().unwrap()))
    };
    let mut arrows = HashMap::<_, u32>::new();
    for start in of("s") {
        let finish = of("f").find(|finish| finish["id"] == start["id"]).unwrap();
        assert!(
            start["ts"].as_f64() <= finish["ts"].as_f64()
                && slices(start).iter().any(|name| slices(finish).contains(&name.trim_start_matches("submit ")))
        );
        assert_eq!(lanes[&start["tid"]], "main thread");
        *arrows.entry(lanes[&finish["tid"]].as_str().unwrap()).or_default() += 1;
    }
    let expected = [("device 0", 12), ("device 1", 9), ("device 1, queue 1", 3), ("device 1, queue 7", 3)];
    assert_eq!(arrows, expected.into());
    let memory =
        of("C").filter(|event| event["name"] == "device 0 memory").map(|event| event["args"]["bytes"].as_u64());
    assert_eq!(memory.max(), Some(Some(6144)));
}

#[test]
fn otf2_print_accepts_the_archive() {
    let recording = pipeline("3");
    for _ in 0..2 {
        let text = otf2(&recording);
        let count = |words: &[&str]| text.lines().filter(|line| words.iter().all(|word| line.contains(word))).count();
        assert_eq!([count(&["ENTER", "upload weights @pipeline.c:11"]), count(&["LEAVE", "upload weights @"])], [6, 6]);
        assert_eq!([count(&["LOCATION ", "ACCELERATOR_STREAM"]), count(&["METRIC", "; 6144)"])], [4, 3]);
        assert_eq!([count(&["REGION", "omp target", "OPENMP"]), count(&["REGION", "acc compute", "OPENACC"])], [1, 2]);
    }
    assert_eq!(recording.files(), ["archive", "offload.trace"]);
}

/// Only the files of events are beyond the limit, and for those the library returns no error.
#[test]
fn an_archive_that_does_not_fit_is_an_error_and_leaves_nothing() {
    let recording = pipeline("1000");
    let script = format!("ulimit -f 100; {} export --format otf2 -o archive", *OFFLOAD);
    run(isolated("sh").args(["-c", &script]).current_dir(recording.path("")))
        .exits(1)
        .says(&["cannot write archive", "too large"]);
    assert_eq!(recording.files(), ["offload.trace"]);
}

#[test]
fn names_stay_text() {
    let (program, recording) = (Binary::program("recording/names.c"), Recording::new());
    let summary = run(&mut recording.record(&[], &program.path)).success().stderr;
    for text in [summary, recording.run(&["report"]).success().stdout, otf2(&recording)] {
        assert!(text.contains("\\u{1b}[2J.c:1") && !text.contains('\u{1b}'), "{text}");
    }
    let file = "<img src=x onerror=document.title='hacked'><!--<script>\"\\\u{1b}[2J.c";
    assert_eq!(recording.report()["constructs"][0]["file"], file);
    assert!(chrome(&recording).iter().any(|event| event["args"]["where"] == format!("{file}:1")));
}

#[test]
fn a_bad_trace_gets_a_message_that_names_the_cause() {
    let recording = pipeline("300");
    let good = fs::read(recording.trace()).unwrap();
    let with = |offset: usize, byte: u8| [&good[..offset], &[byte], &good[offset + 1..]].concat();
    recording.run(&["export", "--format", "chrome", "-o", "out"]).success();
    let earlier = fs::read(recording.path("out")).unwrap();
    let as_text = String::from_utf8_lossy(&good).into_owned();
    for (bytes, cause) in [
        (Vec::new(), "it is empty"),
        (b"time,kernel\n".to_vec(), "it is not a trace from `offload record`"),
        (fs::read(&PIPELINE.path).unwrap(), "but a program"),
        (b"{\"traceEvents\":[]}".to_vec(), "but JSON"),
        (as_text.into_bytes(), "converted as text"),
        (with(8, 2), "it has format version 2, and this offload reads only up to 1"),
        (good[..70].to_vec(), "truncated after 70 bytes"),
        (with(69, 0xff), "damaged at byte 64: a chunk's header does not match"),
        (with(good.len() - 1000, !good[good.len() - 1000]), "a chunk does not match its checksum"),
    ] {
        fs::write(recording.path("bad"), bytes).unwrap();
        recording.run(&["report", "bad"]).exits(1).says(&["cannot read bad: ", cause]);
        recording.run(&["verify", "bad"]).exits(2).says(&[cause]);
        recording.run(&["export", "bad", "--format", "chrome", "-o", "out"]).exits(1).says(&[cause]);
        assert_eq!((fs::read(recording.path("out")).unwrap(), recording.files().len()), (earlier.clone(), 3));
    }
    recording.run(&["report", "absent"]).exits(1).says(&["there is no trace called absent"]);
    recording.run(&["report", "."]).exits(1).says(&["it is a folder"]);
}

#[test]
fn a_truncated_trace_is_read_up_to_the_cut() {
    let recording = pipeline("1000");
    let good = fs::read(recording.trace()).unwrap();
    fs::write(recording.trace(), &good[..good.len() * 2 / 3]).unwrap();
    for command in
        [&["report"][..], &["verify"], &["report", "--html", "page"], &["export", "--format", "chrome", "-o", "out"]]
    {
        recording.run(command).success().says(&["warning: offload.trace is truncated"]);
    }
    assert!((1000..3000).contains(&kernels(&recording.report())) && otf2(&recording).contains("ENTER"));
}

#[test]
fn an_output_replaces_neither_a_trace_nor_a_folder_of_other_files() {
    let recording = pipeline("1");
    recording
        .run(&["report", "--html", "offload.trace"])
        .exits(1)
        .says(&["is a trace, which the output would replace"]);
    recording.run(&["export", "--format", "otf2", "-o", "."]).exits(1).says(&["has other files in it"]);
    recording.run(&["export", "--format", "otf2", "-o", "offload.trace"]).exits(1).says(&["the output is a folder"]);
    recording.run(&["export", "--format", "chrome", "-o", "absent/x"]).exits(1).says(&["cannot write absent/x"]);
    recording.run(&["export", "--format", "chrome", "-o", "/dev/full"]).exits(1).says(&["No space left"]);
    assert_eq!(kernels(&recording.consistent()), 3);
}

#[test]
fn a_long_reading_shows_its_progress_on_a_terminal_only() {
    let recording = Recording::new();
    run(recording.record(&["-q"], &LIVES.path).args(["work", "120000"])).success();
    let mut terminal = isolated("script");
    terminal
        .args(["-qec", &format!("{} report", *OFFLOAD), "/dev/null"])
        .env("TERM", "xterm")
        .current_dir(recording.path(""));
    assert!(run(&mut terminal).success().stdout.contains("Reading the trace"));
    assert_eq!(recording.run(&["report"]).success().stderr, "");
}

/// Each released version of the format has a sample, with the figures that it had when it was made.
#[test]
fn a_trace_of_format_1_opens_whole() {
    let recording = Recording::new();
    fs::copy(repository("tests/traces/format-1.trace"), recording.trace()).unwrap();
    let report = recording.consistent();
    let kept: Value = serde_json::from_slice(&fs::read(repository("tests/traces/format-1.json")).unwrap()).unwrap();
    assert_contains(&report, &kept);
    assert_eq!(json!([report["warnings"], kernels(&report)]), json!([[], 150]));
}

/// It has ranges, a pause, tasks, geometry, labels and callers.
#[test]
fn a_trace_of_format_1_with_annotations_opens_whole() {
    let recording = Recording::new();
    fs::copy(repository("tests/traces/format-1-annotated.trace"), recording.trace()).unwrap();
    let kept = fs::read(repository("tests/traces/format-1-annotated.json")).unwrap();
    assert_contains(&recording.report(), &serde_json::from_slice(&kept).unwrap());
    assert!(recording.run(&["verify"]).success().stdout.starts_with("No violations"));
}

/// A later report may have more fields.
fn assert_contains(actual: &Value, kept: &Value) {
    match kept {
        Value::Object(fields) => fields.iter().for_each(|(name, field)| assert_contains(&actual[name], field)),
        Value::Array(items) => items.iter().enumerate().for_each(|(index, item)| assert_contains(&actual[index], item)),
        _ => assert_eq!(actual, kept),
    }
}

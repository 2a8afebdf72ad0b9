//! The report's division of time, its gaps and its windows, against what the exported slices give.

use crate::support::recording::{Recording, chrome, otf2, rows};
use crate::support::{Binary, place, run};
use serde_json::{Value, json};
use std::collections::HashMap;
use std::sync::LazyLock;

const SOURCE: &str = "viewing/idle.c";
pub(super) static IDLE: LazyLock<Binary> = LazyLock::new(|| Binary::for_libgomp(SOURCE, &[]));

fn line(mark: &str) -> u64 {
    place(SOURCE, mark).split(':').nth(1).unwrap().parse().unwrap()
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap()
}

/// The nanoseconds in which a lane whose name starts with one of `lanes` has a slice.
fn covered(events: &[Value], lanes: &[&str]) -> u64 {
    let names = events.iter().filter(|event| event["name"] == "thread_name");
    let names: HashMap<_, _> = names.map(|lane| (&lane["tid"], lane["args"]["name"].as_str().unwrap())).collect();
    let slices = events
        .iter()
        .filter(|event| event["ph"] == "X" && lanes.iter().any(|lane| names[&event["tid"]].starts_with(lane)));
    let nanoseconds = |value: &Value| (value.as_f64().unwrap() * 1000.0).round() as u64;
    let mut times = Vec::from_iter(slices.map(|slice| (nanoseconds(&slice["ts"]), nanoseconds(&slice["dur"]))));
    times.sort();
    let add = |(sum, until): (u64, u64), (start, length): (u64, u64)| {
        (sum + (start + length).saturating_sub(until.max(start)), until.max(start + length))
    };
    times.into_iter().fold((0, 0), add).0
}

#[track_caller]
fn assert_near(one: u64, other: u64) {
    // The export moves work that seems to start a little before its call.
    assert!(one.abs_diff(other) < 200_000, "{one} is not {other}");
}

#[test]
fn the_headline_divides_the_run_and_names_the_gaps() {
    let recording = Recording::new();
    let summary = run(&mut recording.record(&[], &IDLE.path)).success().stderr.replace("\n  ", " ");
    let (report, events) = (recording.report(), chrome(&recording));
    let [device, waiting, host] = ["device_ns", "waiting_ns", "host_ns"].map(|part| number(&report["division"][part]));
    assert_near(device, covered(&events, &["device"]));
    assert_near(device + waiting, covered(&events, &["device", "main"]));
    assert_near(device + waiting + host, number(&report["elapsed_ns"]));
    assert!(host >= 300_000_000);
    assert!(number(&report["processes"][0]["start_up_ns"]) >= 100_000_000);

    let gaps = rows(&report, "idle_gaps");
    assert_near(gaps.iter().map(|gap| number(&gap["time_ns"])).sum(), number(&report["devices"][0]["idle_ns"]));
    let (before, after) = (line("before the gap"), line("after the gap"));
    let sleep = gaps.iter().find(|gap| gap["after"]["line"] == before && gap["before"]["line"] == after).unwrap();
    assert!(
        sleep["gaps"] == 5 && number(&sleep["longest_ns"]) >= 60_000_000 && number(&sleep["time_ns"]) >= 300_000_000
    );
    let sentence = format!("between acc compute at idle.c:{before} and acc compute at idle.c:{after}: 5 gaps of up to");
    assert!(
        summary.contains(&sentence) && summary.find("is device work") < summary.find("Where the time goes"),
        "{summary}"
    );
}

#[test]
fn windows_that_meet_add_up_to_the_run() {
    let recording = Recording::new();
    run(&mut recording.record(&[], &IDLE.path)).success();
    let whole = recording.report();
    // In the middle of a copy, and of the calls around it.
    let events = chrome(&recording);
    let copy = events.iter().filter(|event| event["name"] == "upload b").nth(5).unwrap();
    let edge = format!("{}ns", (1000.0 * (copy["ts"].as_f64().unwrap() + copy["dur"].as_f64().unwrap() / 2.0)) as u64);
    let [first, second] = ["--to", "--from"].map(|option| {
        recording.run(&["report", option, &edge, "--html", "page"]).success();
        recording.run(&["export", option, &edge, "--format", "otf2", "-o", "archive"]).success();
        serde_json::from_str::<Value>(&recording.run(&["report", "--json", option, &edge]).success().stdout).unwrap()
    });
    for path in [
        "/division/device_ns",
        "/division/waiting_ns",
        "/division/host_ns",
        "/devices/0/idle_ns",
        "/devices/0/uploads/bytes",
    ] {
        let [first, second, whole] = [&first, &second, &whole].map(|report| number(report.pointer(path).unwrap()));
        let slack = if path.ends_with("idle_ns") { whole / 5 } else { 2000 };
        assert!(
            first > 0 && second > 0 && (first + second).abs_diff(whole) <= slack,
            "{path}: {first} + {second} != {whole}"
        );
    }
    recording
        .run(&["report", "--from", "1h"])
        .exits(1)
        .says(&["the window would start at 3600 s, but the run ends at"]);
    // A window in which nothing happens.
    let gap = rows(&whole, "idle_gaps").iter().find(|gap| gap["after"]["line"] == line("before the gap")).unwrap();
    let [from, to] =
        [10, 20].map(|milliseconds| format!("{}ns", number(&gap["longest_start_ns"]) + milliseconds * 1_000_000));
    let idle = recording.run(&["report", "--from", &from, "--to", &to]).success().stdout.replace("\n  ", " ");
    assert!(idle.contains("one gap of 10.0 ms, or 100.0% of all its time"), "{idle}");
    recording.run(&["report", "--from", "2", "--to", "1 s"]).exits(1).says(&["which is not before its end"]);
    recording.run(&["report", "--range", "solve"]).exits(1).says(&["it has none, since its program marked none"]);
}

#[test]
fn a_kernel_that_hangs_is_unfinished_until_the_cut_and_the_work_behind_it_never_starts() {
    let recording = Recording::new();
    let summary = run(recording.record(&[], &IDLE.path).arg("hang")).stderr;
    assert!(
        ["The run was cut short at", "never started", "Threads at the cut"].iter().all(|part| summary.contains(part)),
        "{summary}"
    );
    let report = recording.report();
    let [hung, behind] = rows(&report, "kernels") else { panic!("{report}") };
    assert_eq!(json!([hung["line"], hung["calls"], hung["unfinished"]]), json!([line("hangs"), 1, 1]));
    assert!(number(&hung["time_ns"]) >= 300_000_000);
    assert_eq!(json!([behind["line"], behind["calls"], behind["never_started"]]), json!([line("never starts"), 0, 1]));
    let device = &report["devices"][0];
    assert_eq!(device["downloads"], json!({"calls": 0, "bytes": 0, "time_ns": 0, "never_started": 2}));
    assert_eq!(device["final_memory_bytes"], 2 << 19);
    assert_eq!([&device["frees"]["calls"], &device["frees"]["never_started"]], [0, 2]);
    let thread = &report["processes"][0]["threads"][0];
    assert_eq!(json!([thread["line"], thread["inside"]]), json!([line("never starts"), null]));

    let (events, archive) = (chrome(&recording), otf2(&recording));
    for name in ["kernel hang #0 (unfinished)", "download field (never started)", "submit download field", "cut short"]
    {
        assert!(events.iter().any(|event| event["name"] == name) && archive.contains(name), "{name}");
    }
}

//! Ranges, selections, queued releases and unfinished work, in traces whose every record is chosen.

mod support;

use offload_analysis::report::Report;
use offload_analysis::{Run, Selection, chrome, html};
use offload_trace::Activity::{Allocate, Compute, Download, Free, Initialize, Kernel, Upload, Wait};
use offload_trace::Language::{OpenAcc, OpenMp};
use offload_trace::{Activity, Annotation, Event, Flags, Geometry, Interval, NameId, Phase, Process, Queue, Site};
use offload_trace::{Stream, Trace, Writer, monotonic};
use proptest::prelude::*;
use serde_json::{Value, json};
use std::path::PathBuf;
use std::time::Duration;
use support::{instant, report, trace};

/// A process whose main thread is the calling one.
fn here() -> Process {
    Process { id: host_process::thread::id() as u32, ..Process::current() }
}

fn on_another_thread(writer: &Writer, write: impl FnOnce(&mut Stream) + Send) {
    std::thread::scope(|scope| _ = scope.spawn(|| write(&mut writer.stream())));
}

fn selected(trace: (PathBuf, Trace), selection: Selection) -> Value {
    let mut run = Run::new(vec![trace]);
    run.select(selection).unwrap();
    serde_json::from_str(&Report::of(&run).unwrap().json()).unwrap()
}

fn column(report: &Value, list: &str, row: impl Fn(&Value) -> Value) -> Vec<Value> {
    let mut rows = Vec::from_iter(report[list].as_array().unwrap().iter().map(row));
    rows.sort_by_key(Value::to_string);
    rows
}

/// Each upload's size is a power of two, so a sum says which are in it.
fn with_ranges() -> (PathBuf, Trace) {
    trace(&here(), |writer, stream| {
        let upload = |bytes| Event { bytes, ..instant(OpenMp, Upload, 0) };
        let push = |text| Annotation::PushRange { domain: 0, name: writer.name(text, "") };
        let pop = Annotation::PopRange { domain: 0 };
        stream.write(&upload(1));
        stream.annotate(&push("solve"));
        stream.write(&upload(2));
        stream.annotate(&push("halo 1"));
        stream.annotate(&push("solve"));
        stream.write(&upload(4));
        stream.annotate(&Annotation::TaskCreated { id: 9 });
        stream.annotate(&pop);
        stream.annotate(&pop);
        on_another_thread(writer, |worker| {
            worker.write(&upload(8));
            worker.annotate(&push("halo 2"));
            worker.write(&upload(16));
            worker.annotate(&pop);
            worker.annotate(&Annotation::StartRange { id: 5, name: writer.name("output", "") });
        });
        stream.annotate(&pop);
        stream.write(&upload(32));
        stream.annotate(&Annotation::EndRange { id: 5 });
        stream.annotate(&Annotation::Marker { name: writer.name("done", "") });
        on_another_thread(writer, |helper| {
            helper.annotate(&Annotation::TaskStarted { id: 9 });
            helper.write(&upload(64));
        });
        stream.write(&upload(128));
    })
}

#[test]
fn work_belongs_to_the_ranges_in_which_it_was_issued() {
    let rows = column(&report(vec![with_ranges()]), "ranges", |row| {
        json!([row["name"], row["calls"], row["uploads"]["bytes"]])
    });
    assert_eq!(Value::from(rows), json!([["halo 1", 1, 68], ["halo 2", 1, 16], ["output", 1, 32], ["solve", 2, 78]]));
    for (names, bytes) in [(&["solve"][..], 78), (&[" halo*"], 84), (&["output", "halo 2"], 48)] {
        let part =
            selected(with_ranges(), Selection::default().in_ranges(names.iter().map(|&name| name.into()).collect()));
        assert_eq!(part["devices"][0]["uploads"]["bytes"], bytes, "{names:?}");
    }
    let error = Run::new(vec![with_ranges()]).select(Selection::default().in_ranges(vec!["Solve".into()])).unwrap_err();
    assert_eq!(
        error.to_string(),
        r#"the run has no range called "Solve"; it has "halo 1", "halo 2", "output", "solve""#
    );
}

#[test]
fn ranges_that_are_never_ended_get_a_warning() {
    let report = report(vec![trace(&here(), |writer, stream| {
        for step in 0..300 {
            stream.annotate(&Annotation::PushRange { domain: 0, name: writer.name(&format!("step {step}"), "") });
            stream.write(&instant(OpenMp, Kernel, 0));
        }
    })]);
    assert!(report["warnings"][0].as_str().unwrap().ends_with("seems not to end them all; 50 ranges are left out"));
}

fn queued(activity: Activity, id: u64, position: u16) -> Event {
    let queue = Some(Queue { position, number: position.into() });
    Event { id, queue, bytes: 1000, flags: Flags::TIMED, ..instant(OpenAcc, activity, 0) }
}

fn executed(activity: Activity, id: u64, start: u64, end: u64) -> Event {
    Event { id, execution: Interval { start, end }, ..Event::new(Phase::Executed, OpenAcc, activity, 0) }
}

/// The releases' times are told after both allocations. The second has the first's address if that was done by then.
#[test]
fn a_release_counts_when_it_is_done() {
    for (flags, is_done_in_time, peak) in [
        (Flags::empty(), false, 300),
        (Flags::empty(), true, 200),
        (Flags::TIMED, false, 300),
        (Flags::TIMED, true, 200),
    ] {
        let report = report(vec![trace(&here(), |_, stream| {
            stream.write(&Event { address: 64, bytes: 100, ..instant(OpenAcc, Allocate, 0) });
            stream.write(&queued(Kernel, 1, 0));
            stream.write(&Event { address: 64, flags, ..queued(Free, 2, 0) });
            std::thread::sleep(Duration::from_millis(5));
            let early = monotonic();
            std::thread::sleep(Duration::from_millis(5));
            stream.write(&Event {
                address: if is_done_in_time { 64 } else { 512 },
                bytes: 200,
                ..instant(OpenAcc, Allocate, 0)
            });
            let done = if is_done_in_time { early } else { monotonic() + 5_000_000 };
            stream.write(&executed(Kernel, 1, done - 10, done));
            stream.write(&executed(Free, 2, done, done));
        })]);
        let device = &report["devices"][0];
        assert_eq!([&device["peak_memory_bytes"], &device["final_memory_bytes"]], [peak, 200], "{flags:?}");
    }
}

/// What is said of each piece of work, in the order of the ids, when only those in `done` get their times.
fn states(kind: &str, events: &[Event], done: &[u64]) -> Vec<String> {
    let report = report(vec![trace(&here(), |writer, stream| {
        stream.write(&Event { name: writer.name(kind, ""), ..instant(OpenAcc, Initialize, 0) });
        events.iter().for_each(|event| stream.write(&Event { name: writer.name(&event.id.to_string(), ""), ..*event }));
        done.iter().for_each(|&id| stream.write(&executed(Upload, id, monotonic(), monotonic())));
    })]);
    let state = |row: &Value| {
        ["unfinished", "never_started", "unconfirmed", "calls"].into_iter().find(|&state| row[state] == 1)
    };
    let rows = column(&report, "hotspots", |row| json!([row["name"], state(row)]));
    rows.iter().map(|row| row[1].as_str().unwrap().replace("calls", "done")).collect()
}

#[test]
fn work_without_times_is_called_unfinished_only_if_that_is_certain() {
    let waiting = Event::new(Phase::Begin, OpenAcc, Wait, 0);
    let one_queue = [queued(Upload, 1, 0), queued(Kernel, 2, 0), queued(Download, 3, 0), waiting];
    assert_eq!(states("cpu", &one_queue, &[1]), ["done", "unfinished", "never_started"]);
    assert_eq!(states("cpu", &one_queue, &[2]), ["unconfirmed", "done", "unfinished"]);
    // A GPU reports nothing until the wait ends.
    assert_eq!(states("cuda", &one_queue, &[]), ["unconfirmed", "unfinished", "never_started"]);
    assert_eq!(states("cuda", &one_queue[..3], &[]), ["unconfirmed"; 3]);
    assert_eq!(states("cuda", &[queued(Kernel, 1, 0), queued(Kernel, 2, 0), waiting], &[]), ["unconfirmed"; 2]);
    // The trace does not say which queues a queue waits for.
    let held = [
        queued(Kernel, 1, 0),
        Event { flags: Flags::empty(), ..queued(Wait, 0, 1) },
        queued(Kernel, 2, 1),
        queued(Kernel, 3, 2),
    ];
    assert_eq!(states("cpu", &held, &[]), ["unfinished", "unconfirmed", "unfinished"]);
    assert_eq!(states("cpu", &held, &[1]), ["done", "unfinished", "unfinished"]);
}

#[test]
fn a_submission_to_a_gpu_without_times_has_no_bandwidth() {
    let report = report(vec![trace(&here(), |writer, stream| {
        stream.write(&Event { name: writer.name("sm_90", ""), ..instant(OpenMp, Initialize, 0) });
        for phase in [Phase::Begin, Phase::End] {
            stream.write(&Event { bytes: 1 << 30, ..Event::new(phase, OpenMp, Upload, 0) });
        }
    })]);
    let device = &report["devices"][0];
    assert_eq!(report["hotspots"][0]["operation"], "submit upload");
    assert_eq!(
        json!([device["busy_ns"], device["bytes_per_second"], device["uploads"]["bytes"]]),
        json!([0, null, 1 << 30])
    );
    assert!(report["warnings"][0].as_str().unwrap().contains("only its submission is timed"));
}

/// It runs the kernel at line 1 for `times[0]` nanoseconds with a grid of that size, and so on.
fn kernels_of(process: Process, times: &[u64]) -> (PathBuf, Trace) {
    trace(&process, |writer, stream| {
        for (line, &time) in (1..).zip(times) {
            let (site, start) = (writer.site(Site { file: "a.c".into(), line, function: "main".into() }), monotonic());
            stream.write(&Event { site, phase: Phase::Begin, ..queued(Kernel, 1, 0) });
            stream.annotate(&Annotation::Geometry(Geometry { grid: [time as u32, 0, 0], block: [32, 4, 1] }));
            stream.write(&Event::new(Phase::End, OpenAcc, Kernel, 0));
            stream.write(&executed(Kernel, 1, start, start + time));
        }
    })
}

#[test]
fn a_kernel_has_its_least_mean_and_most_over_ranks() {
    let rank = |rank, times| kernels_of(Process { rank: Some(rank), ..here() }, times);
    let run = Run::new(vec![rank(0, &[100, 30]), rank(1, &[700]), rank(2, &[400, 60])]);
    let report = Report::of(&run).unwrap();
    let kernels = serde_json::from_str::<Value>(&report.json()).unwrap()["kernels"].take();
    let spread = |processes, least, mean, most, slowest| json!({"processes": processes, "least_ns": least, "mean_ns": mean, "most_ns": most, "slowest": slowest});
    assert_eq!(kernels[0]["over_processes"], spread(3, 100, 400, 700, "rank 1"));
    assert_eq!(kernels[1]["over_processes"], spread(2, 0, 30, 60, "rank 2"));
    assert_eq!(kernels[0]["grid"], json!({"least": [100, 1, 1], "most": [700, 1, 1]}));
    let text = report.text(10);
    assert!(
        text.contains("The slowest in device work is rank 1, with 700 ns") && text.contains("100 to 700   32x4"),
        "{text}"
    );
}

#[test]
fn different_programs_have_rows_of_their_own() {
    let program = |command: &str| kernels_of(Process { command: command.into(), ..here() }, &[100]);
    let apart = report(vec![program("./ocean 1"), program("bin/air")]);
    assert_eq!(
        Value::from(column(&apart, "kernels", |row| json!([row["program"], row["calls"]]))),
        json!([["air", 1], ["ocean", 1]])
    );
    assert!(apart["warnings"][0].as_str().unwrap().contains("different programs (air, ocean)"));
    let named = |name: &str| (PathBuf::from(name), program("ocean").1);
    assert_eq!(report(vec![named("a.trace.rank0"), named("a.trace.rank1.pid7-2")])["warnings"], json!([]));
    let added = report(vec![named("a.trace"), named("b.trace")]);
    assert_eq!(added["warnings"], json!(["the traces of 2 runs are added up; `offload diff` compares two"]));
}

fn annotation() -> impl Strategy<Value = Annotation> {
    (0..10, 0..3u32, 0..3u32).prop_map(|(kind, number, name)| match (kind, u64::from(number), NameId(name)) {
        (0, _, name) => Annotation::PushRange { domain: number, name },
        (1, ..) => Annotation::PopRange { domain: number },
        (2, id, name) => Annotation::StartRange { id, name },
        (3, id, _) => Annotation::EndRange { id },
        (4, _, name) => Annotation::Marker { name },
        (5, ..) => Annotation::Pause,
        (6, ..) => Annotation::Resume,
        (7, id, _) => Annotation::TaskCreated { id },
        (8, id, _) => Annotation::TaskStarted { id },
        _ => Annotation::Geometry(Geometry { grid: [u32::MAX; 3], block: [number; 3] }),
    })
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn annotations_in_any_order_give_well_formed_output(
        steps in prop::collection::vec((annotation(), 1..5u64, 0..5usize), 0..60),
        (from, length, in_range) in (0..40_000u64, 1..40_000u64, any::<bool>()),
    ) {
        let mut run = Run::new(vec![trace(&here(), |writer, stream| {
            stream.annotate(&Annotation::PushRange { domain: 0, name: writer.name("first", "") });
            for (annotation, phase, activity) in &steps {
                stream.annotate(annotation);
                let activity = [Compute, Kernel, Upload, Allocate, Free][*activity];
                stream.write(&Event { phase: Phase::from_code(*phase).unwrap(), address: 8, ..queued(activity, 1, 0) });
            }
        })]);
        let [from, to] = [from, from + length].map(|time| Some(Duration::from_nanos(time)));
        _ = run.select(Selection::default().between(from, to).in_ranges(Vec::from_iter(in_range.then(|| "first".into()))));
        let mut exported = Vec::new();
        chrome::write(&run, &mut exported).unwrap();
        assert!(serde_json::from_slice::<Value>(&exported).unwrap()["traceEvents"].is_array());
        assert!(!html::write(&run, std::io::sink()).unwrap().text(10).contains("NaN"));
    }
}

#[test]
fn loading_code_is_not_the_hosts_own_time_unless_the_device_started_with_the_program() {
    for (description, part) in [("cuda (H100)", "waiting_ns"), ("sm_90", "host_ns")] {
        let report = report(vec![trace(&here(), |writer, stream| {
            stream.write(&Event { name: writer.name(description, ""), ..instant(OpenMp, Initialize, 0) });
            std::thread::sleep(Duration::from_millis(2));
            stream.write(&instant(OpenMp, Activity::Load, 0));
        })]);
        assert_eq!(report["division"][part], report["elapsed_ns"], "{description}");
    }
}

#[test]
fn a_file_has_its_folder_only_if_another_has_its_name() {
    let run = Run::new(vec![trace(&here(), |writer, stream| {
        for (line, file) in (1..).zip(["a.c", "/src/a.c", "./a.c", "b.c", "air/b.c", "sea/b.c"]) {
            let site = writer.site(Site { file: file.into(), line, function: String::new() });
            stream.write(&Event { site, ..instant(OpenMp, Kernel, 0) });
        }
    })]);
    let text = Report::of(&run).unwrap().text(10);
    assert!(
        [" a.c:1", " a.c:2", " a.c:3", " air/b.c:5", " sea/b.c:6"].iter().all(|place| text.contains(place)),
        "{text}"
    );
}

#[test]
fn a_pause_is_no_part_of_a_range_and_its_work_keeps_the_device_busy() {
    const MS: u64 = 1_000_000;
    let nap = || std::thread::sleep(Duration::from_millis(20));
    let paused = || {
        trace(&here(), |writer, stream| {
            let push = |text| Annotation::PushRange { domain: 0, name: writer.name(text, "") };
            let pop = Annotation::PopRange { domain: 0 };
            stream.write(&instant(OpenAcc, Initialize, 0));
            [push("all"), Annotation::Pause, push("unseen")].iter().for_each(|each| stream.annotate(each));
            nap();
            [pop, Annotation::Resume].iter().for_each(|each| stream.annotate(each));
            let start = monotonic() + 5 * MS;
            nap();
            let execution = Interval { start, end: start + 10 * MS };
            stream.annotate(&Annotation::HiddenWork { language: OpenAcc, device: 0, execution });
            stream.annotate(&pop);
            stream.write(&queued(Upload, 1, 0));
        })
    };
    let report = report(vec![paused()]);
    let number = |path| report.pointer(path).unwrap().as_u64().unwrap();
    assert_eq!(column(&report, "ranges", |row| row["name"].clone()), ["all"]);
    assert!(number("/ranges/0/time_ns") + number("/processes/0/paused_ns") <= number("/elapsed_ns"));
    assert_eq!([number("/division/other_ns"), number("/division/device_ns")], [10 * MS; 2]);
    assert_eq!(number("/devices/0/idle_ns"), number("/division/host_ns"));
    // More work from the pause may be ahead of it.
    assert_eq!(number("/devices/0/uploads/unconfirmed"), 1);
    let mut exported = Vec::new();
    chrome::write(&Run::new(vec![paused()]), &mut exported).unwrap();
    assert_eq!(String::from_utf8(exported).unwrap().matches(r#""name":"paused""#).count(), 1);
}

#[test]
fn work_that_outlives_its_device_lasts_until_that_is_finalised() {
    let report = report(vec![trace(&here(), |writer, stream| {
        on_another_thread(writer, |helper| helper.write(&Event::new(Phase::Begin, OpenMp, Kernel, 0)));
        stream.annotate(&Annotation::TaskCreated { id: 1 });
        stream.write(&instant(OpenMp, Activity::Finalize, 0));
        std::thread::sleep(Duration::from_millis(20));
        stream.write(&instant(OpenMp, Activity::Shutdown, -1));
    })]);
    assert!(
        report["kernels"][0]["unfinished_ns"].as_u64().unwrap() + 19_000_000 < report["elapsed_ns"].as_u64().unwrap()
    );
    assert!(report["warnings"][1].as_str().unwrap().ends_with("issued 1 nowait construct that never started"));
}

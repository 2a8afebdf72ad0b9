//! Exact sums for traces whose every figure is chosen, and no panic on traces that make no sense.

mod support;

use offload_analysis::verify::Verdict;
use offload_analysis::{Run, chrome, html};
use offload_trace::Activity::{Allocate, Compute, Download, Free, Initialize, Kernel, Upload};
use offload_trace::Language::{OpenAcc, OpenMp};
use offload_trace::{Activity, Event, Flags, Interval, Language, NameId, Phase, Process, Queue, Site, SiteId};
use offload_trace::{Annotation, Contents, Stream, Trace, monotonic};
use proptest::prelude::*;
use serde_json::{Value, json};
use std::path::PathBuf;
use support::{instant, report, trace};

#[test]
fn overlapping_queues_give_exact_sums() {
    let report = report(vec![trace(&Process::current(), |writer, stream| {
        let site = writer.site(Site { file: "src/solver.c".into(), line: 17, function: "main".into() });
        let (u, kernel) = (writer.name("u", "src/solver.c:3"), writer.name("main._omp_fn.0", ""));
        let (start, construct) = (monotonic(), Event { site, ..Event::new(Phase::Begin, OpenAcc, Compute, 1) });
        let work = [(Upload, u, 4000, 0, 1000), (Kernel, kernel, 8, 500, 3500), (Download, u, 2000, 5000, 5500)];
        stream.write(&construct);
        for (address, bytes, activity) in [(16, 300, Allocate), (400, 50, Allocate), (16, 0, Free), (16, 100, Allocate)]
        {
            stream.write(&Event { address, bytes, name: u, ..instant(OpenAcc, activity, 1) });
        }
        for (id, (activity, name, bytes, ..)) in (1..).zip(work) {
            let queue = Some(Queue { position: id as u16, number: 0 });
            stream.write(&Event { id, name, bytes, queue, flags: Flags::TIMED, ..instant(OpenAcc, activity, 1) });
        }
        stream.write(&Event { phase: Phase::End, ..construct });
        for (id, (activity, .., from, to)) in [1, 2, 3].into_iter().zip(work).rev() {
            let execution = Interval { start: start + from, end: start + to };
            stream.write(&Event { id, execution, ..Event::new(Phase::Executed, OpenAcc, activity, 1) });
        }
    })]);
    let (device, construct) = (&report["devices"][0], &report["constructs"][0]);
    assert_eq!([&device["busy_ns"], &device["peak_memory_bytes"], &device["final_memory_bytes"]], [4000, 350, 150]);
    assert_eq!(device["bytes_per_second"], 4e9);
    assert_eq!(json!([construct["file"], construct["line"], construct["calls"]]), json!(["src/solver.c", 17, 1]));
    assert_eq!(construct["kernels"], json!({"calls": 1, "bytes": 0, "time_ns": 3000}));
    assert_eq!(report["variables"][0]["uploads"], json!({"calls": 1, "bytes": 4000, "time_ns": 1000}));
    let ranking = report["hotspots"].as_array().unwrap()[..3].iter().map(|row| json!([row["operation"], row["name"]]));
    assert_eq!(Value::from_iter(ranking), json!([["kernel", "main #0"], ["upload", "u"], ["download", "u"]]));
}

#[test]
fn machines_are_aligned_by_the_calendar_and_one_machine_by_its_own_clock() {
    const SECOND: u64 = 1_000_000_000;
    let here = Process { host: "a".into(), ..Process::current() };
    let rank = |rank, host: &str, ahead| {
        let process = Process { rank: Some(rank), host: host.into(), calendar: here.calendar + ahead, ..here.clone() };
        let mut written = 0;
        let trace = trace(&process, |_, stream| {
            stream.write(&instant(OpenMp, Initialize, 0));
            written = monotonic() - here.started;
        });
        (trace, written)
    };
    // The calendar was set forward between the first two.
    let (traces, written): (Vec<_>, Vec<_>) =
        [rank(0, "a", 0), rank(1, "a", SECOND / 2), rank(2, "b", 500 * SECOND)].into_iter().unzip();
    let report = report(traces);
    let start = |rank: usize| report["processes"][rank]["start_ns"].as_u64().unwrap();
    assert!(start(0) <= start(1) && start(1) < written[1] + SECOND / 100);
    assert!((500 * SECOND..500 * SECOND + written[2] + SECOND / 100).contains(&start(2)));
}

#[test]
fn a_device_is_known_by_its_kind_and_index_in_every_language() {
    let report = report(vec![trace(&Process::current(), |writer, stream| {
        for (language, number, kind, index) in
            [(OpenMp, 0, "cuda (H100)", 0), (OpenAcc, 0, "cpu", 0), (OpenMp, 3, "cpu (x)", 2), (OpenAcc, 2, "cpu", 2)]
        {
            stream.write(&Event { name: writer.name(kind, ""), bytes: index, ..instant(language, Initialize, number) });
            stream.write(&instant(language, Kernel, number));
        }
    })]);
    let devices = report["devices"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| json!([row["device"], row["name"], row["kernels"]["calls"]]));
    assert_eq!(Value::from_iter(devices), json!([[0, "cuda (H100)", 1], [3, "cpu (x)", 2], [0, "cpu", 1]]));
}

#[test]
fn threads_share_a_devices_lane_unless_their_work_overlaps() {
    let run = Run::new(vec![trace(&Process::current(), |writer, _| {
        let now = monotonic();
        for (id, start, end) in [(1, 0, 100), (2, 50, 150), (3, 100, 200)] {
            let execution = Interval { start: now + start, end: now + end };
            let events = [
                Event { id, flags: Flags::TIMED, ..instant(OpenMp, Kernel, 0) },
                Event { id, execution, ..Event::new(Phase::Executed, OpenMp, Kernel, 0) },
            ];
            let write = |mut stream: Stream| events.iter().for_each(|event| stream.write(event));
            std::thread::scope(|scope| _ = scope.spawn(|| write(writer.stream())));
        }
    })]);
    let mut exported = Vec::new();
    chrome::write(&run, &mut exported).unwrap();
    let exported: Value = serde_json::from_slice(&exported).unwrap();
    let of = |field: &'static str, value: &'static str| {
        exported["traceEvents"].as_array().unwrap().iter().filter(move |event| event[field] == value)
    };
    let lanes = of("ph", "f")
        .map(|arrow| &of("name", "thread_name").find(|lane| lane["tid"] == arrow["tid"]).unwrap()["args"]["name"]);
    assert_eq!(Vec::from_iter(lanes), ["device 0", "device 0, concurrent 2", "device 0"]);
}

/// Uploads of these hashes from these host addresses, each followed by a kernel.
fn advice_for(uploads: impl Iterator<Item = (u64, Option<u64>)>) -> Value {
    report(vec![trace(&Process { contents: Contents::Hashed, ..Process::current() }, |_, stream| {
        let now = monotonic();
        for (id, (host, hash)) in (1..).zip(uploads) {
            let (flags, execution) = (Flags::TIMED | Flags::HASHED, Interval { start: now, end: now + 100 });
            stream.write(&Event { id, host, address: host, bytes: 16, flags, ..instant(OpenMp, Upload, 0) });
            stream.write(&instant(OpenMp, Kernel, 0));
            stream.write(&Event { id, execution, ..Event::new(Phase::Executed, OpenMp, Upload, 0) });
            if let Some(hash) = hash {
                stream.write(&Event { id, hash, ..Event::new(Phase::Hashed, OpenMp, Upload, 0) });
            }
        }
    })])
}

#[test]
fn advice_counts_the_time_of_known_repeats_only() {
    // Other bytes, unknown ones, and an overlapping upload each end a run of the same.
    let hashes = [Some(7), Some(7), Some(8), Some(7), None, Some(7), Some(7), Some(7)].map(|hash| (64, hash));
    let report = advice_for(hashes.into_iter().chain([(72, Some(7)), (64, Some(7))]));
    let rows = report["advice"].as_array().unwrap().iter();
    let rows = rows.map(|row| json!([row["kind"], row["calls"], row["bytes"], row["time_ns"]]));
    assert_eq!(Value::from_iter(rows), json!([["duplicate transfer", 3, 48, 300]]));
}

#[test]
fn advice_goes_on_when_it_must_forget() {
    let (unanswered, distinct) = ([(32, None)].into_iter(), (10..80_000).map(|index| (16 * index, Some(index))));
    let report = advice_for(unanswered.chain(distinct).chain([(64, Some(1)); 3000]));
    assert_eq!(report["advice"][0]["calls"], 2999);
    assert!(report["warnings"][0].as_str().unwrap().contains("more ranges of data than advice keeps in mind"));
}

fn word() -> impl Strategy<Value = u64> {
    prop_oneof![4 => 0..4u64, 1 => Just(u64::MAX), 1 => any::<u64>()]
}

prop_compose! {
    fn event()(codes in (prop_oneof![4 => 1..=4u64, 1 => Just(7)], 0..3u64, 0..19u64), words in [word(), word(), word(), word(), word(), word(), word(), word()],
               flags in any::<u8>()) -> Event {
        let (phase, language) = (Phase::from_code(codes.0).unwrap(), Language::from_code(codes.1).unwrap());
        let [id, address, bytes, host, start, end, device, other] = words;
        let queue = other.is_multiple_of(2).then_some(Queue { position: other as u16, number: other as i32 });
        let (name, site, execution) = (NameId(other as u32), SiteId(host as u32), Interval { start, end });
        let base = Event::new(phase, language, Activity::from_code(codes.2).unwrap(), device as i32);
        Event { id, address, bytes, host, parent: other, name, site, flags: Flags::from_bits_truncate(flags), queue, execution, hash: start, ..base }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn nonsense_gives_well_formed_output(events in prop::collection::vec(event(), 0..150), text in any::<String>(), started in word()) {
        let name = format!("{text}\u{1b}</script>");
        let run = Run::new(vec![trace(&Process { started, contents: Contents::Hashed, command: name.clone(), ..Process::current() }, |writer, stream| {
            writer.name(&name, &name);
            writer.site(Site { file: name.clone(), line: 1, function: name.clone() });
            events.iter().for_each(|event| stream.write(event));
        })]);
        let (mut page, mut exported) = (Vec::new(), Vec::new());
        let report = html::write(&run, &mut page).unwrap();
        chrome::write(&run, &mut exported).unwrap();
        assert!(serde_json::from_slice::<Value>(&exported).unwrap()["traceEvents"].is_array());
        assert_eq!(serde_json::from_str::<Value>(&report.json()).unwrap()["events"], events.iter().filter(|event| event.phase != Phase::Hashed).count());
        let page = String::from_utf8(page).unwrap();
        assert_eq!(page.matches("</script").count(), 2 + page.matches(r#"<script type="text/plain""#).count());
        for shown in [report.text(usize::MAX), Verdict::of(&run).unwrap().text()] {
            assert!(!shown.contains(|letter: char| letter.is_control() && letter != '\n'));
        }
    }
}

/// Writes each event to the stream with that index, in this order.
fn interleaved(events: &[(usize, Event)]) -> (PathBuf, Trace) {
    trace(&Process::current(), |writer, _| {
        let mut streams = [writer.stream(), writer.stream()];
        for (stream, event) in events {
            streams[*stream].write(event);
        }
    })
}

#[test]
fn memory_that_is_reused_before_its_free_returns_stays_counted() {
    let data = |activity, address, bytes| Event { address, bytes, ..instant(OpenMp, activity, 0) };
    let report = report(vec![interleaved(&[
        (0, data(Allocate, 64, 100)),
        (0, Event { phase: Phase::Begin, ..data(Free, 64, 100) }),
        (1, data(Allocate, 64, 100)),
        (0, Event { phase: Phase::End, ..data(Free, 0, 0) }),
        (1, data(Allocate, 256, 30)),
    ])]);
    let device = &report["devices"][0];
    assert_eq!([&device["peak_memory_bytes"], &device["final_memory_bytes"]], [130, 130]);
}

#[test]
fn a_program_may_associate_its_own_memory_where_freed_memory_was() {
    let data = |activity, address, bytes| Event { address, bytes, host: 4096, ..instant(OpenMp, activity, 0) };
    let violations = |copy: Event| {
        let events = [
            instant(OpenMp, Initialize, 0),
            data(Allocate, 64, 100),
            data(Free, 64, 100),
            data(Activity::Associate, 80, 200),
            copy,
            instant(OpenMp, Activity::Finalize, 0),
        ];
        let verdict = Verdict::of(&Run::new(vec![interleaved(&events.map(|event| (0, event)))])).unwrap();
        Vec::from_iter(verdict.violations.into_keys())
    };
    assert_eq!(violations(data(Upload, 80, 200)), [""; 0]);
    assert_eq!(violations(data(Upload, 80, 201)), ["copies-inside"]);
}

#[test]
fn a_fault_in_every_rank_does_not_hide_another() {
    let rank = |rank| {
        trace(&Process { rank: Some(rank), ..Process::current() }, |_, stream| {
            stream.write(&Event::new(Phase::End, OpenMp, Compute, 0));
            if rank == 5 {
                stream.write(&Event::new(Phase::Begin, OpenMp, Compute, 0));
            }
        })
    };
    let verdict = Verdict::of(&Run::new((0..6).map(rank).collect())).unwrap();
    let paired = &verdict.violations["paired"];
    let problems = Vec::from_iter(paired.examples.iter().map(|(problem, _)| problem));
    assert_eq!(problems, ["rank 0: an end has no begin", "rank 5: a begin has no end"]);
    assert_eq!(paired.count, 7);
}

/// A rank whose line 7 uploads `table` for each of `kernels`, which writes it if true. `None` is a pause.
fn rank_that_updates(rank: u32, kernels: &[Option<bool>]) -> (PathBuf, Trace) {
    let process = Process { contents: Contents::Hashed, rank: Some(rank), ..Process::current() };
    trace(&process, |writer, stream| {
        let site = |line| writer.site(Site { file: "step.c".to_owned(), line, function: "step".to_owned() });
        let (name, flags) = (writer.name("table", ""), Flags::HASHED);
        for (id, kernel) in (1..).zip([Some(true)].iter().chain(kernels)) {
            let Some(has_written) = *kernel else {
                [Annotation::Pause, Annotation::Resume].iter().for_each(|annotation| stream.annotate(annotation));
                continue;
            };
            let site = site(if id == 1 { 3 } else { 7 });
            stream.write(&instant(OpenMp, Kernel, 0));
            stream.annotate(&Annotation::Replaced { address: 64, hash: 5 + u64::from(has_written) });
            stream.write(&Event {
                id,
                host: 64,
                address: 64,
                bytes: 4096,
                flags,
                site,
                name,
                ..instant(OpenMp, Upload, 0)
            });
            stream.write(&Event { id, hash: 5, ..Event::new(Phase::Hashed, OpenMp, Upload, 0) });
        }
        stream.write(&instant(OpenMp, Kernel, 0));
    })
}

#[test]
fn a_change_holds_for_all_ranks_and_is_not_safe_across_a_pause() {
    let advised = |other: &[Option<bool>]| {
        let report = report(vec![rank_that_updates(0, &[Some(false); 2]), rank_that_updates(1, other)]);
        let safe = Value::from_iter(report["changes"].as_array().unwrap().iter().map(|change| change["safe"].clone()));
        json!([report["advice"][0]["calls"], report["advice"][0]["site_calls"], safe])
    };
    assert_eq!(advised(&[Some(false)]), json!([3, 3, [true]]));
    assert_eq!(advised(&[Some(true)]), json!([2, 3, []]));
    assert_eq!(advised(&[None, Some(false)]), json!([2, 3, []]));
    assert_eq!(advised(&[Some(false), None]), json!([3, 3, [false]]));
}

#[test]
fn advice_counts_what_a_pause_keeps_it_from_judging() {
    let not_judged = |kernels| report(vec![rank_that_updates(0, kernels)])["advice_not_judged"].clone();
    let paused = not_judged(&[None, Some(true), Some(true), None, Some(true)]);
    assert_eq!(paused["after_pause"], 2);
    assert!(paused["reasons"][1].as_str().unwrap().contains("while the recording was paused"), "{paused}");
    assert_eq!(not_judged(&[Some(true)])["reasons"], json!([]));
}

//! `offload record --advise`, on CPU devices.

mod edits;
mod followed;
mod random;
mod traps;

use crate::support::advice::is_as_its_comments_say;
use crate::support::recording::{Recording, rows};
use crate::support::{Binary, repository, run};
use serde_json::{Value, json};

fn alone_and_in_threads(name: &str, program: &Binary) {
    for threads in [1, 3] {
        is_as_its_comments_say(name, &program.path, threads, |_| {});
    }
}

#[test]
fn openmp_in_c_and_cxx() {
    for name in ["advice/arrays.c", "advice/structs.cpp"] {
        alone_and_in_threads(name, &Binary::program(name));
    }
}

#[test]
fn openacc_in_c_and_cxx() {
    for name in ["advice/arrays.c", "advice/structs.cpp"] {
        alone_and_in_threads(name, &Binary::for_libacctarget(name, &[]));
    }
}

#[test]
fn routines_and_deferred_constructs() {
    is_as_its_comments_say("advice/routines.c", &Binary::program("advice/routines.c").path, 1, |_| {});
}

#[test]
fn async_queues() {
    is_as_its_comments_say("advice/queues.c", &Binary::for_libacctarget("advice/queues.c", &[]).path, 1, |_| {});
}

/// The run of `docs/advice.md`.
#[test]
fn every_view_has_the_line_and_the_change() {
    const CHANGE: &str = "#pragma omp target data map(to: conductance[0:4 * CELLS])";
    let (program, recording) = (Binary::program(repository("examples/heat.c").to_str().unwrap()), Recording::new());
    let summary = run(&mut recording.record(&["--advise"], &program.path)).success().stderr;
    let text = recording.run(&["report"]).success().stdout;
    recording.run(&["report", "--html", "page.html"]).success();
    let lines = Vec::from_iter(text.lines().map(str::trim));
    let step = lines.iter().position(|&line| line == "Inside the loop, just before heat.c:8, add:").expect(&text);
    assert_eq!(lines[step - 1], "If in doubt, do this instead:");
    assert_eq!(lines[step + 1], format!("`{}`", CHANGE.replace("data", "enter data")));
    for view in [summary, text, std::fs::read_to_string(recording.path("page.html")).unwrap()] {
        let view = Vec::from_iter(view.split_whitespace()).join(" ");
        assert!(!view.contains("Not known to be safe"), "{view}");
        assert!(
            ["Advice", "duplicate transfer", "23 of 24", "uploaded before at heat.c:8.", CHANGE]
                .iter()
                .all(|part| view.contains(part)),
            "{view}"
        );
    }
    let report = recording.consistent();
    let fields =
        |row: &Value| json!([row["kind"], row["operation"], row["name"], row["line"], row["calls"], row["bytes"]]);
    let mut advice = Vec::from_iter(rows(&report, "advice").iter().map(fields));
    advice.sort_by_key(Value::to_string);
    let (name, bytes) = ("conductance[0:4 * CELLS]", 23 << 25);
    assert_eq!(
        json!(advice),
        json!([
            ["duplicate transfer", "upload", name, 8, 23, bytes],
            ["repeated allocation", "allocate", name, 8, 23, bytes]
        ])
    );
}

#[test]
fn it_is_given_only_when_asked_for() {
    let (program, recording) = (Binary::program("advice/arrays.c"), Recording::new());
    run(recording.record(&["-q"], &program.path).args(["faulty", "1"])).passed();
    let plain = recording.report();
    assert!(plain["advice"].is_null() && !recording.run(&["report"]).stdout.contains("Advice"));
    run(recording.record(&["-q", "--advise"], &program.path).args(["faulty", "1"])).passed();
    assert_eq!(recording.report()["events"], plain["events"]);

    let mended = run(recording.record(&["--advise"], &program.path).args(["mended", "1"]));
    mended.success().says(&["No transfer or allocation was found to be wasted."]);
    let elsewhere = run(&mut recording.record(&["--advise", "--system-runtime"], &program.path));
    elsewhere.exits(2).says(&["'--advise' cannot be used with '--system-runtime'"]);
}

#[test]
fn a_kept_trace_gives_its_advice_unless_it_is_truncated() {
    let (recording, kept) =
        (Recording::new(), std::fs::read(repository("tests/traces/format-1-advised.trace")).unwrap());
    std::fs::write(recording.trace(), &kept).unwrap();
    let report = recording.consistent();
    let calls = |kind: &str| -> u64 {
        rows(&report, "advice").iter().filter(|row| row["kind"] == kind).map(|row| row["calls"].as_u64().unwrap()).sum()
    };
    let kinds = ["duplicate transfer", "round trip", "repeated allocation", "unused allocation", "unused transfer"];
    assert_eq!(kinds.map(calls), [5, 4, 6, 8, 5]);
    // It does not say what kernels wrote, nor whether a directive has a condition.
    assert!(rows(&report, "changes").iter().all(|change| change["safe"] == false));
    assert_eq!(rows(&report, "changes").len(), 6);

    std::fs::write(recording.trace(), &kept[..kept.len() - 8]).unwrap();
    let cut = recording.run(&["report"]).success().says(&["lacks events, so there is no advice for it"]);
    assert!(!cut.stdout.contains("Advice"));
}

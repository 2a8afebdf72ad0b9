//! Callers and labels, which tell apart the arrays behind one helper.

mod labels;

use crate::support::recording::{Recording, rows};
use crate::support::{Binary, Clang, LIBDIR, flags, flang, place, run, source};
use serde_json::Value;
use std::sync::LazyLock;

const PATHS: &str = "callers/paths.c";
const LAYERED: &str = "callers/layered.cpp";
const FIELDS: &str = "callers/fields.f90";

static FORTRAN: LazyLock<[Binary; 2]> = LazyLock::new(|| {
    let folder = LIBDIR.join("include");
    let with_shim =
        [&format!("-I{}", folder.display()), &*folder.join("offload-label-fortran.c").display().to_string()];
    [Binary::from(flang(&source(FIELDS)).args(flags(&["flang-22"]))), Binary::gcc_openmp(FIELDS, &with_shim)]
});

fn record(options: &[&str], program: &Binary) -> Recording {
    let recording = Recording::new();
    run(&mut recording.record(&[&["--quiet"], options].concat(), &program.path)).success();
    recording.consistent();
    recording
}

fn report(recording: &Recording, options: &[&str]) -> Value {
    serde_json::from_str(&recording.run(&[&["report", "--json"], options].concat()).success().stdout).unwrap()
}

/// The one row of `operation` whose calls each have that many bytes.
#[track_caller]
fn row<'a>(report: &'a Value, operation: &str, bytes: u64) -> &'a Value {
    let is_it = |row: &&Value| row["operation"] == operation && row["bytes"] == bytes * row["calls"].as_u64().unwrap();
    let found = Vec::from_iter(rows(report, "hotspots").iter().filter(is_it));
    assert_eq!(found.len(), 1, "{operation} of {bytes} bytes in {:#}", report["hotspots"]);
    found[0]
}

fn callers(place: &Value) -> &[Value] {
    place["callers"].as_array().map_or(&[], Vec::as_slice)
}

/// The callers of `row` are the lines of `program` with these marks.
#[track_caller]
fn is_called_from(row: &Value, program: &str, marks: &[&str]) {
    let line = |mark: &&str| place(program, mark).split(':').nth(1).unwrap().to_owned();
    let actual = Vec::from_iter(callers(row).iter().map(|caller| caller["line"].to_string()));
    assert_eq!(actual, Vec::from_iter(marks.iter().map(line)), "{row:#}");
}

fn has_the_direct_paths(report: &Value) {
    for (bytes, marks) in
        [(100, &["first"][..]), (200, &["second"]), (300, &["inlined", "third"]), (400, &["leaf", "recursion"])]
    {
        is_called_from(row(report, "upload", bytes), PATHS, marks);
    }
    assert_eq!(row(report, "upload", 100)["calls"], 3);
    is_called_from(row(report, "allocate", 500), PATHS, &["routine"]);
}

#[test]
fn rows_split_by_call_path_in_openmp() {
    let by_clang = Binary::offloading(Clang::V22, PATHS, &["-O2"]);
    is_called_from(row(&report(&record(&["--callers"], &by_clang), &[]), "upload", 900), PATHS, &["deferred routine"]);
    for program in [by_clang, Binary::gcc_openmp(PATHS, &["-O0"])] {
        let own = report(&record(&["--callers"], &program), &[]);
        has_the_direct_paths(&own);
        for (bytes, mark) in [(600, "every thread"), (700, "first task"), (800, "second task")] {
            is_called_from(row(&own, "upload", bytes), PATHS, &[mark]);
            assert_eq!(row(&own, "upload", bytes)["calls"], 3);
        }
        has_the_direct_paths(&report(&record(&["--callers", "--plugin-events"], &program), &[]));
    }
}

#[test]
fn rows_split_by_call_path_in_openacc_down_to_the_depth_that_is_asked_for() {
    let program = Binary::for_libgomp(PATHS, &[]);
    let recording = record(&["--callers"], &program);
    has_the_direct_paths(&report(&recording, &[]));
    assert!(recording.run(&["report", "--all"]).success().stdout.contains(" < paths.c:"));
    is_called_from(row(&report(&recording, &["--callers", "1"]), "upload", 300), PATHS, &["inlined"]);
    is_called_from(row(&report(&record(&["--callers=1"], &program), &[]), "upload", 300), PATHS, &["inlined"]);

    let without = record(&[], &program);
    for merged in [report(&recording, &["--callers", "0"]), report(&without, &[])] {
        let uploads = Vec::from_iter(rows(&merged, "hotspots").iter().filter(|row| row["operation"] == "upload"));
        assert!(uploads.len() == 1 && callers(uploads[0]).is_empty(), "{uploads:?}");
    }
    without.run(&["report", "--skip-file", "x"]).success().says(&["the trace has no callers"]);
}

#[test]
fn without_debug_information_callers_are_functions_and_offsets() {
    let report = report(&record(&["--callers"], &Binary::for_libgomp(PATHS, &["-g0"])), &[]);
    let [first, second] = [100, 200].map(|bytes| &callers(row(&report, "upload", bytes))[0]);
    assert!(first["function"] == "main" && second["function"] == "main" && first["file"] != second["file"], "{first}");
}

#[test]
fn a_librarys_own_frames_are_skipped() {
    let relay = Binary::tool(&source("callers/relay.c"), &[]);
    let by_clang = ["-O0", "-O2"].map(|level| Binary::offloading(Clang::V22, LAYERED, &[level, relay.name()]));
    for program in by_clang.into_iter().chain([Binary::gcc_openmp(LAYERED, &["-O0", relay.name()])]) {
        let recording = record(&["--callers"], &program);
        let all = report(&recording, &[]);
        is_called_from(row(&all, "upload", 100), LAYERED, &["direct"]);
        is_called_from(row(&all, "upload", 300), LAYERED, &["lambda", "for_each"]);
        is_called_from(row(&all, "allocate", 200), LAYERED, &["energy"]);
        is_called_from(&rows(&all, "kernels")[0], LAYERED, &["kernel"]);
        assert_eq!(callers(row(&all, "upload", 400))[1]["function"], "relay");
        for skip in [["--skip-library", relay.name()], ["--skip-file", "callers/rel*.c"], ["--skip-function", "Relay"]]
        {
            is_called_from(row(&report(&recording, &skip), "upload", 400), LAYERED, &["copy", "relay"]);
        }
    }
}

#[test]
fn fortran_has_callers() {
    for program in &*FORTRAN {
        let report = report(&record(&["--callers"], program), &[]);
        is_called_from(row(&report, "upload", 400), FIELDS, &["first"]);
        is_called_from(row(&report, "upload", 800), FIELDS, &["second"]);
    }
}

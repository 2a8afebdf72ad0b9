//! Mistakes on the host's side, and correct programs that the watch over their pages must not disturb.

use super::check;
use crate::support::{Binary, Clang, MPI_FLAGS, MPIRUN, OFFLOAD, isolated, place, run, scratch};
use serde_json::Value;

const SOURCE: &str = "checking/host.c";

/// The scene, and its one finding's kind, variable and count.
const CASES: &[(&str, &str, &str, u64)] = &[
    ("on_stack", "stale-host-read", "halo", 3),
    ("in_static", "stale-host-read", "table", 1),
    ("on_heap", "stale-host-read", "field[0:LARGE]", 1),
    ("copied", "stale-host-read", "table", 1),
    ("written_out", "stale-host-read", "table", 1),
    ("after_printing", "stale-host-read", "halo", 1),
    ("early_read", "unwaited-transfer", "result", 1),
    ("early_write", "unwaited-transfer", "table", 1),
    ("early_sum", "unwaited-transfer", "sum", 1),
    ("other_queue in ", "unwaited-result", "table", 1),
    ("early_download in ", "unwaited-result", "table", 1),
    ("device_pointer", "device-pointer-on-host", "", 1),
];

fn errors(report: &Value) -> Vec<(&str, &str, u64)> {
    let findings = report["findings"].as_array().unwrap().iter().filter(|finding| finding["severity"] == "error");
    let text = |value| Value::as_str(value).unwrap_or_default();
    findings.map(|each| (text(&each["kind"]), text(&each["variable"]), each["count"].as_u64().unwrap())).collect()
}

/// Only without optimisation does each access have its own line.
fn compare(language: &str, build: impl Fn(&[&str]) -> Binary) {
    let [faulty, mended] = [&["-O0"][..], &["-O2", "-DMENDED"]].map(build);
    for &(mark, kind, variable, count) in CASES {
        let scene = mark.trim_end_matches(" in ");
        let (output, report) = check(&faulty, &[scene]);
        assert_eq!(errors(&report), [(kind, variable, count)], "{scene}: {}", output.stderr);
        let mark = if mark == scene { mark.to_owned() } else { format!("{mark}{language}") };
        output.exits(1).says(&[&format!("{}error: ", place(SOURCE, &mark))]);
        assert_eq!(check(&mended, &[scene]).0.success().says(&["0 errors and 0 warnings"]).stdout, "right\n");
    }
    for program in [faulty, mended] {
        assert_eq!(check(&program, &["innocent"]).0.success().says(&["0 errors"]).stdout, "right\n");
    }
}

#[test]
fn with_clang() {
    compare("OpenMP", |flags| Binary::offloading(Clang::V22, SOURCE, flags));
}

#[test]
fn with_gccs_openmp() {
    compare("OpenMP", |flags| Binary::gcc_openmp(SOURCE, flags));
}

#[test]
fn with_openacc() {
    compare("OpenACC", |flags| Binary::for_libgomp(SOURCE, flags));
}

#[test]
fn system_calls_threads_signals_and_children_work_on_watched_pages() {
    let (output, report) = check(&Binary::program("checking/undisturbed.c"), &["stale"]);
    assert!(output.stdout.ends_with(" checks, 0 failed\n"), "{output:?}");
    assert_eq!(errors(&report), [("stale-host-read", "last", 1)]);
    output.says(&["some host pages could not be watched"]);
}

#[test]
fn a_host_that_cannot_be_watched_is_owned_up_to() {
    let output = check(&Binary::program("checking/undisturbed.c"), &["aio"]).0;
    output.success().says(&[
        "the host's own accesses were not checked",
        "asynchronous I/O",
        "; not all checks were made",
    ]);
}

#[test]
fn halos_that_go_through_mpi() {
    let (source, folder) = ("checking/halo.c", scratch());
    let program = Binary::offloading(Clang::V22, source, &MPI_FLAGS);
    let launch = |mistake: &str| {
        let line = format!("{} check --json found -- {MPIRUN} -n 2 {} {mistake}", *OFFLOAD, program.name());
        let output = run(isolated("sh").args(["-c", &line]).current_dir(&folder).env("HOME", folder.path()));
        let report: Value = serde_json::from_slice(&std::fs::read(folder.path().join("found")).unwrap()).unwrap();
        (output, report)
    };
    assert_eq!(launch("").0.success().says(&["0 errors"]).stdout, "right\nright\n");
    let (output, report) = launch("broadcast");
    assert_eq!(errors(&report), [("stale-host-read", "zeros[0:COUNT]", 1)]);
    output.says(&[&format!("{}error: ", place(source, "broadcast"))]);
    for (mistake, kind) in [("update", "stale-host-read"), ("wait", "unwaited-transfer")] {
        let (output, report) = launch(mistake);
        // Both sizes, in each step on each rank.
        assert_eq!(
            errors(&report).iter().map(|error| (error.0, error.2)).collect::<Vec<_>>(),
            [(kind, 12)],
            "{}",
            output.stderr
        );
        output.says(&[&format!("{}error: the host reads ", place(source, "send")), "'edge[0:count", "MPI_Isend"]);
    }
}

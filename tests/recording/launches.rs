//! Kernels' shapes, the threads that issue deferred constructs, and the times of queued releases.

use crate::support::c_interface::{host_kernels, with_own_header};
use crate::support::launches::{LAUNCHES, releases_follow_the_kernel, shapes, the_main_thread_issues_the_tasks};
use crate::support::recording::{Recording, rows};
use crate::support::{Binary, ompt_logger, run};

fn record(options: &[&str], program: &Binary, arguments: &[&str]) -> Recording {
    let recording = Recording::new();
    run(recording.record(&[&["--quiet"], options].concat(), &program.path).args(arguments)).success();
    recording.consistent();
    recording
}

#[test]
fn openmp_has_what_its_clauses_ask_for_and_the_issuing_thread() {
    let tool = ompt_logger(&[]);
    for program in [Binary::program(LAUNCHES), Binary::gcc_openmp(LAUNCHES, &[])] {
        for options in [&[][..], &["--plugin-events"]] {
            assert_eq!(shapes(&record(options, &program, &["shapes"])), ["3 of 32", "- of -"]);
        }
        // The other tool has the host's events.
        for options in [&[][..], &["--tool", tool.name()]] {
            the_main_thread_issues_the_tasks(&record(options, &program, &["tasks"]));
        }
        releases_follow_the_kernel(&record(&["--buffers"], &program, &["releases", "1000"]));
    }
}

#[test]
fn openacc_has_what_its_clauses_ask_for_and_releases_behind_other_queues() {
    let program = Binary::for_libgomp(LAUNCHES, &[]);
    for options in [&[][..], &["--plugin-events"]] {
        assert_eq!(shapes(&record(options, &program, &["shapes"])), ["3 of 32x2", "- of -"]);
        releases_follow_the_kernel(&record(options, &program, &["releases", "30000000"]));
    }
}

#[test]
fn the_c_interface_has_shapes_labels_and_releases_behind_other_queues() {
    let (program, kernels, recording) = (with_own_header("recording/launches_ol.c"), host_kernels(), Recording::new());
    run(recording.record(&["--quiet", "--callers"], &program.path).arg("cpu").env("TEST_IMAGE", &kernels.path))
        .success();
    assert!(rows(&recording.consistent(), "variables").iter().any(|row| row["name"] == "scratch"));
    assert_eq!(shapes(&recording), ["3x2 of 4"]);
    releases_follow_the_kernel(&recording);
}

//! Tools, recording and checking, in a process without libomp.

use crate::support::recording::{Recording, rows};
use crate::support::{Binary, assert_same, heard, offload, ompt_logger, run, source};
use std::sync::LazyLock;

static TRACED: LazyLock<Binary> = LazyLock::new(|| Binary::gcc_openmp("gcc_openmp/traced.f90", &[]));

#[test]
fn a_tool_hears_each_construct_with_its_line() {
    let expected = std::fs::read_to_string(source("gcc_openmp/traced.log")).unwrap();
    assert_same(&heard(&run(&mut TRACED.with_tools(&[&ompt_logger(&[])])), "tool"), &expected);
}

#[test]
fn a_recording_is_consistent_and_has_the_kernels_lines() {
    let recording = Recording::new();
    run(&mut recording.record(&["--buffers"], &TRACED.path)).success();
    let verdict = recording.run(&["verify"]).success().stdout;
    assert!(verdict.contains("device records") && !verdict.contains(" 0 of them"), "{verdict}");
    run(&mut recording.record(&[], &TRACED.path)).success();
    let text = recording.run(&["report"]).success().stdout;
    let mut calls = Vec::from_iter(rows(&recording.consistent(), "kernels").iter().map(|row| row["calls"].as_u64()));
    calls.sort();
    assert_eq!(calls, [Some(1), Some(3)]);
    let names_kernel_at = |place| text.lines().any(|line| line.contains("kernel ") && line.contains(place));
    assert!(names_kernel_at("traced.f90:9") && names_kernel_at("traced.f90:15"), "{text}");
}

#[test]
fn a_check_watches_every_region() {
    run(offload().args(["check", "--", TRACED.name()])).success().says(&["0 errors and 0 warnings in 4 kernels\n"]);
}

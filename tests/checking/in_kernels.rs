//! Libraries that use device memory, declared variables, late mistakes and far overruns.

use super::check;
use crate::support::{Binary, Clang, Output, flags, flang, offload, place, run, source};
use serde_json::Value;
use std::sync::LazyLock;

const SOURCE: &str = "checking/in_kernels.c";
static FAULTY: LazyLock<Binary> = LazyLock::new(|| Binary::offloading(Clang::V22, SOURCE, &["-O1"]));
static MENDED: LazyLock<Binary> = LazyLock::new(|| Binary::offloading(Clang::V22, SOURCE, &["-O1", "-DMENDED"]));

/// The kind and variable of each error.
fn errors(report: &Value) -> Vec<[&str; 2]> {
    let errors = report["findings"].as_array().unwrap().iter().filter(|finding| finding["severity"] == "error");
    errors.map(|finding| ["kind", "variable"].map(|field| finding[field].as_str().unwrap_or_default())).collect()
}

#[track_caller]
fn assert_right(scene: &str, summary: &str) -> Output {
    let output = check(&MENDED, &[scene]).0.success().says(&[summary]);
    assert_eq!(output.stdout, "right\n", "{scene}");
    output
}

#[track_caller]
fn assert_found(scene: &str, mark: &str, error: [&str; 2]) {
    let (output, report) = check(&FAULTY, &[scene]);
    assert_eq!(errors(&report), [error], "{}", output.stderr);
    output.says(&[&format!("{}error", place(SOURCE, mark))]);
    assert_right(scene, "0 errors and 0 warnings");
}

#[test]
fn what_a_library_writes_or_reads_counts() {
    assert_right("library_writes", "0 errors and 0 warnings");
    assert_right("library_reads", "0 errors and 0 warnings");
    assert_right("library_rewrites", "0 errors and 2 warnings").says(&["unless a library has written the old value"]);
}

#[test]
fn declared_variables_are_checked() {
    assert_found("declared_stale", "declared_stale", ["stale-read", "increment"]);
    assert_found("declared_array", "declared_array", ["stale-read", "table"]);
    assert_found("declared_overwritten", "declared_overwritten", ["overwritten-host-data", "table"]);
    assert_right("declared_innocent", "0 errors and 0 warnings");
}

#[test]
fn flangs_declared_variables_are_checked() {
    let program = Binary::from(flang(&source("checking/declared.f90")).args(flags(&["flang-22"])));
    assert_eq!(errors(&check(&program, &["stale"]).1), [["stale-read", "factor"]]);
    assert_eq!(check(&program, &[]).0.success().stdout, "right\n");
}

#[test]
fn a_change_is_found_at_whichever_launch_it_comes() {
    assert_found("late", "late", ["stale-read", "source"]);
}

#[test]
fn sampling_is_said_and_can_be_turned_off() {
    const SAMPLED: &str = "not every read near a section's ends";
    assert!(!assert_right("steady", "0 errors and 0 warnings").stderr.contains("not every read"));
    let exhaustive =
        |list: &str| run(offload().args(["check", &format!("--exhaustive={list}"), "--", FAULTY.name(), "late_index"]));
    exhaustive("in_kernels.c:1").success().says(&[SAMPLED, "--exhaustive=in_kernels.c:1 matched no kernel"]);
    let output =
        exhaustive(place(SOURCE, "late_index").trim_end_matches(": ")).exits(1).says(&["byte 512 of 'a[0:N]'"]);
    assert!(!output.stderr.contains(SAMPLED) && !output.stderr.contains("matched no"), "{}", output.stderr);
}

#[test]
fn a_far_overrun_names_its_own_variable() {
    assert_found("far_after", "far", ["outside-section", "row[0:N]"]);
    assert_found("far_before", "far", ["outside-section", "row[0:N]"]);
}

#[test]
fn blocks_of_one_name_each_have_their_problem() {
    let (output, report) = check(&FAULTY, &["same_names"]);
    let stale = report["findings"].as_array().unwrap().iter().filter(|finding| finding["kind"] == "stale-read");
    assert_eq!(stale.map(|finding| finding["count"].as_u64().unwrap()).sum::<u64>(), 2, "{}", output.stderr);
}

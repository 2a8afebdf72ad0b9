//! `offload record`, `verify` and `report` on programs that use the C interface.

use crate::support::c_interface::{PARTS, for_llvm, for_offload, host_kernels, with_own_header};
use crate::support::recording::{Recording, rows};
use crate::support::{Binary, run};
use serde_json::Value;

/// The report of a trace that breaks no rule.
fn report(program: &Binary, options: &[&str], arguments: &[&str]) -> Value {
    let (recording, kernels) = (Recording::new(), host_kernels());
    let mut command = recording.record(&[&["--advise"], options].concat(), &program.path);
    let output = run(command.args(arguments).env("TEST_IMAGE", &kernels.path)).success();
    assert!(output.stdout.contains(" checks, 0 failed\n"), "{output:?}");
    recording.consistent()
}

fn scenario(options: &[&str], name: &str) -> Value {
    report(&with_own_header("c_interface/recorded.c"), options, &[name])
}

fn advice(report: &Value) -> Vec<&str> {
    rows(report, "advice").iter().map(|row| row["kind"].as_str().unwrap()).collect()
}

#[test]
fn the_whole_interface_gives_consistent_traces() {
    let parts = [&["cpu"][..], &PARTS].concat();
    for (program, arguments, kernel) in [(for_llvm(), &parts[..], "add"), (for_offload(), &["cpu"], "increment")] {
        let report = report(&program, &[], arguments);
        assert!(rows(&report, "kernels").iter().any(|row| row["name"] == kernel), "{report}");
    }
}

#[test]
fn a_queued_upload_whose_source_changes_is_no_duplicate() {
    assert_eq!(advice(&scenario(&[], "changing_source")), [""; 0]);
}

#[test]
fn memory_that_a_graph_uses_is_neither_repeated_nor_unused() {
    let report = scenario(&[], "graph");
    assert_eq!(advice(&report), [""; 0], "{report}");
}

#[test]
fn a_long_name_is_shown_and_a_failed_allocation_is_not() {
    let report = scenario(&[], "extremes");
    assert!(rows(&report, "variables").iter().any(|row| row["name"].as_str().is_some_and(|name| name.len() > 60_000)));
    assert!(!report.to_string().contains(&(1_u64 << 60).to_string()));
}

#[test]
fn the_setting_for_isolated_devices_applies() {
    let report = scenario(&["--device", "isolated"], "graph");
    assert!(rows(&report, "devices")[0]["name"].as_str().unwrap().starts_with("isolated"), "{report}");
}

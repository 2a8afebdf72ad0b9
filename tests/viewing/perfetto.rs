//! Perfetto's own importer takes the Chrome export with nothing dropped.

use super::figures::IDLE;
use crate::support::programs::PIPELINE;
use crate::support::recording::{Recording, chrome};
use crate::support::{isolated, repository, run, source};
use serde_json::{Value, json};
use std::path::Path;

const QUERY: &str = "select json_object(
    'X', (select count(*) from slice where dur >= 0), 's', (select count(*) from flow), 'C', (select count(*) from counter),
    'problems', (select json_group_array(name) from stats where severity != 'info' and value > 0))";

#[track_caller]
fn assert_imported_whole(recording: &Recording) {
    let events = chrome(recording);
    recording.run(&["export", "--format", "chrome", "-o", "chrome.json"]).success();
    let engine = Path::new(env!("CARGO_TARGET_TMPDIR")).join("../xtask/perfetto-52");
    assert!(engine.exists(), "Perfetto's importer is missing; `cargo xtask test` installs it");
    let mut node = isolated("node");
    node.arg(source("viewing/perfetto.mjs")).arg(engine).arg(recording.path("chrome.json")).arg(QUERY);
    let imported: Value = serde_json::from_str(&run(&mut node).success().stdout).unwrap();
    let count = |phase: &str| events.iter().filter(|event| event["ph"] == phase).count();
    assert!(count("s") > 0);
    assert_eq!(imported, json!({"X": count("X"), "s": count("s"), "C": count("C"), "problems": []}));
}

#[test]
fn it_takes_both_languages_with_queues() {
    let recording = Recording::new();
    run(recording.record(&["--buffers"], &PIPELINE.path).arg("200")).success();
    assert_imported_whole(&recording);
}

#[test]
fn it_takes_a_run_that_was_cut_short() {
    let recording = Recording::new();
    run(recording.record(&[], &IDLE.path).arg("hang"));
    assert_imported_whole(&recording);
}

#[test]
fn it_takes_ranges_pauses_and_deferred_constructs() {
    let recording = Recording::new();
    std::fs::copy(repository("tests/traces/format-1-annotated.trace"), recording.trace()).unwrap();
    assert_imported_whole(&recording);
}

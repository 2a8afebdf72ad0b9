//! Reads what a recording says of kernels' shapes, deferred constructs and releases.

use super::recording::{Recording, chrome};
use serde_json::Value;

pub(crate) const LAUNCHES: &str = "recording/launches.c";

fn is_called(slice: &Value, start: &str) -> bool {
    slice["ph"] == "X" && slice["name"].as_str().unwrap().starts_with(start)
}

fn kernels(recording: &Recording) -> Vec<Value> {
    let mut kernels = Vec::from_iter(chrome(recording).into_iter().filter(|slice| is_called(slice, "kernel")));
    kernels.sort_by(|one, other| one["ts"].as_f64().unwrap().total_cmp(&other["ts"].as_f64().unwrap()));
    // Without times of its own, a kernel is on its thread's lane too.
    kernels.dedup_by_key(|kernel| kernel["name"].clone());
    kernels
}

/// Each kernel's grid and block, such as "3 of 32x2".
pub(crate) fn shapes(recording: &Recording) -> Vec<String> {
    let size = |kernel: &Value, key| kernel["args"][key].as_str().unwrap_or("-").to_owned();
    kernels(recording).iter().map(|kernel| format!("{} of {}", size(kernel, "grid"), size(kernel, "block"))).collect()
}

/// All memory is released in the end, and none before the one kernel has ended.
#[track_caller]
pub(crate) fn releases_follow_the_kernel(recording: &Recording) {
    const ROUNDING_US: f64 = 0.01;
    let [kernel] = &kernels(recording)[..] else { panic!("there is not one kernel") };
    let end = kernel["ts"].as_f64().unwrap() + kernel["dur"].as_f64().unwrap();
    let level = |counter: Value| (counter["ts"].as_f64().unwrap(), counter["args"]["bytes"].as_u64().unwrap());
    let levels = Vec::from_iter(chrome(recording).into_iter().filter(|event| event["ph"] == "C").map(level));
    let first_release = levels.windows(2).find(|pair| pair[1].1 < pair[0].1).unwrap()[1].0;
    assert!(first_release + ROUNDING_US >= end && levels.last().unwrap().1 == 0, "{levels:?}, and {kernel}");
}

/// The scene `tasks` has four deferred constructs, which the main thread issues.
#[track_caller]
pub(crate) fn the_main_thread_issues_the_tasks(recording: &Recording) {
    let (events, main) = (chrome(recording), recording.report()["processes"][0]["pid"].clone());
    let issues = Vec::from_iter(events.iter().filter(|slice| is_called(slice, "issue omp ")));
    assert!(issues.len() == 4 && issues.iter().all(|issue| issue["tid"] == main), "{issues:?}");
}

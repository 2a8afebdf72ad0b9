//! What a recording says of a GPU's launches and releases.

use crate::gpu_support::{GFX90A, Program, SM_90, SMALL_GPU, Session};
use crate::support::launches::{LAUNCHES, releases_follow_the_kernel, shapes, the_main_thread_issues_the_tasks};
use crate::support::recording::Recording;
use drivers::{Build, Release};
use serde_json::Value;

/// With the launches that the driver got.
fn record(build: Build, options: &[&str], arguments: &[&str]) -> (Recording, Vec<Value>) {
    let (recording, release) = (Recording::new(), if build == GFX90A { Release::Rocm6 } else { Release::Cuda13 });
    let command = recording.record(&[&["--quiet"], options].concat(), &Program::new(build, LAUNCHES).path);
    let (output, log) = Session::new(command, &[release.folder()]).envs(&SMALL_GPU).args(arguments).logged();
    output.success();
    recording.consistent();
    (recording, log.launches().into_iter().cloned().collect())
}

#[test]
fn a_kernel_has_the_grid_and_block_that_the_driver_got() {
    let text = |sizes: &Value| {
        let all = Vec::from_iter(sizes.as_array().unwrap().iter().map(Value::to_string)).join("x");
        all.trim_end_matches("x1").to_owned()
    };
    for build in [SM_90, GFX90A, Build::Nvptx, Build::NvptxOpenMp] {
        for options in [&[][..], &["--plugin-events"]] {
            let (recording, launches) = record(build, options, &["shapes"]);
            let own = launches.iter().filter(|launch| launch["launch"].as_str().unwrap().contains("shapes"));
            let expected = Vec::from_iter(own.map(|own| format!("{} of {}", text(&own["grid"]), text(&own["block"]))));
            assert_eq!((shapes(&recording), expected.len()), (expected.clone(), 2), "{build:?}");
        }
    }
}

#[test]
fn a_release_counts_when_the_gpu_has_reached_it() {
    for (build, spins) in [(SM_90, "50000"), (GFX90A, "20000000"), (Build::Nvptx, "50000")] {
        for options in [&[][..], &["--plugin-events"]] {
            releases_follow_the_kernel(&record(build, options, &["releases", spins]).0);
        }
    }
}

#[test]
fn a_deferred_construct_has_its_issuing_thread() {
    for build in [SM_90, Build::NvptxOpenMp] {
        the_main_thread_issues_the_tasks(&record(build, &[], &["tasks"]).0);
    }
}

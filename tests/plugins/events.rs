//! What a plugin hears.

use super::{LOGGER, THREE, log, plugin, scenario};
use crate::support::programs::PIPELINE;
use crate::support::recording::{Recording, kernels, rows};
use crate::support::{Binary, assert_same, place, run, source};
use serde_json::Value;
use std::collections::BTreeSet;

/// `file:line: ` as the logger prints it.
fn at(file: &str, mark: &str) -> String {
    place(&format!("plugins/{file}"), mark).replace("plugins/", "")
}

/// Leaves out the lines whose order depends on a queue's thread, and the part of a kernel's name that depends on its file.
fn steady_part(log: &str) -> String {
    let lines = log.lines().filter(|line| !line.contains(" complete "));
    let shorten = |word: &str| if word.starts_with("__omp_offloading_") { "KERNEL" } else { word }.to_owned();
    String::from_iter(lines.map(|line| Vec::from_iter(line.split(' ').map(shorten)).join(" ") + "\n"))
}

#[test]
fn one_plugin_hears_three_languages_that_share_an_array() {
    let log = log(&run(scenario(&mut THREE.with_tools(&[&LOGGER]), "share")).passed(), "plugin");
    let [declaration, region, entry, launch, exit, kernel] =
        ["the declaration", "the region", "the C entry", "the C launch", "the C exit", "OpenMP's kernel"]
            .map(|mark| at("three.c", mark));
    let (declaration, openacc) = (declaration.trim_end_matches(": "), at("three_acc.c", "OpenACC's kernel"));
    let expected = format!(
        "\
start 1
ol 0 initialize cpu 0
ol 0 load
omp 0 initialize cpu 0
omp 0 load
omp 0 enter{{ 0 'target data entry' at {region}in share
omp 0 allocate cells 256
omp 0 map cells 256
omp 0 declared {declaration}
omp 0 upload cells 256
omp 0 wait
omp 0 }}enter
acc 0 initialize cpu 0
acc 0 compute{{ 0 'compute' at {openacc}in add_with_openacc
acc 0 launch add_with_openacc._omp_fn.0 0,0,0 by 0,0,0 with 0
acc 0 wait
acc 0 }}compute
ol 0 enter{{ 0 'olxMapEnter' at {entry}in add_with_ol
ol 0 }}enter
ol 0 compute{{ 0 'olxLaunchKernel' at {launch}in add_with_ol
ol 0 launch increment 2,3,4 by 5,6,7 with 8
ol 0 }}compute
ol 0 exit{{ 0 'olxMapExit' at {exit}in add_with_ol
ol 0 }}exit
omp 0 compute{{ 0 'target' at {kernel}in share
omp 0 launch KERNEL 2,0,0 by 0,0,0 with 0
omp 0 wait
omp 0 }}compute
omp 0 exit{{ 0 'target data exit' at {region}in share
omp 0 download cells 256
omp 0 unmap cells 256
omp 0 release cells 256
omp 0 wait
omp 0 }}exit
ol 0 unload
ol 0 finalize
acc 0 finalize
omp 0 unload
omp 0 finalize
finish
"
    );
    assert_same(&steady_part(&log), &expected);
    let completed = log.lines().filter_map(|line| Some(line.split_once(" complete ")?.1));
    assert_eq!(Vec::from_iter(completed), ["upload", "launch", "launch", "launch", "download"]);
}

#[test]
fn work_that_the_program_does_not_wait_for_is_marked() {
    let log = log(&run(scenario(&mut THREE.with_tools(&[&LOGGER]), "queues")).passed(), "plugin");
    let kernel = format!("{}in add_on_openacc_queue", at("three_acc.c", "OpenACC's async kernel"));
    for part in [
        &format!(
            "acc 0 compute{{ async 7 'compute' at {kernel}\nacc 0 wait{{ async 7 'wait' at {kernel}\nacc 0 }}wait\n"
        ),
        "acc 0 }wait\nacc 0 launch async add_on_openacc_queue._omp_fn.0 0,0,0 by 0,0,0 with 0\nacc 0 }compute\n",
        "ol 0 upload async mine 256\n",
        "ol 0 }exit\nol 0 wait\n",
        "omp 0 compute{ nowait 0 'target' at ",
        "omp 0 download nowait cells 256\n",
    ] {
        assert!(steady_part(&log).contains(part), "no {part:?} in:\n{log}");
    }
    assert_eq!(log.matches(" complete ").count(), 9);
}

/// A plugin that is alone has each operation described once, for both its events.
#[test]
fn a_plugin_hears_the_same_alone_as_beside_another() {
    let fields = plugin(&source("plugins/fields.c"), &[]);
    let [alone, beside] = [&[&fields][..], &[&fields, &LOGGER]]
        .map(|plugins| log(&run(PIPELINE.with_tools(plugins).arg("3")).success(), "fields"));
    // Each round allocates, maps, uploads, unmaps and releases it.
    assert_eq!(alone.matches(" weights ").count(), 3 * 5, "{alone}");
    assert_same(&alone, &beside);
}

#[test]
fn gccs_openmp_is_heard_with_a_load_for_its_code() {
    let program = Binary::gcc_openmp(source("../examples/saxpy.c").to_str().unwrap(), &[]);
    let log = log(&run(&mut program.with_tools(&[&LOGGER])).success(), "plugin");
    assert!(log.starts_with("start 1\nomp 0 initialize cpu 0\nomp 0 load\n") && log.contains("at saxpy.c:"), "{log}");
    assert!(log.contains("._omp_fn.") && log.ends_with("omp 0 unload\nomp 0 finalize\nfinish\n"), "{log}");
}

#[test]
fn a_plugins_trace_of_three_busy_languages_breaks_no_rule_and_agrees_with_the_tools() {
    let [as_plugin, as_tools] = [&["--plugin-events"][..], &[]].map(|options| {
        let recording = Recording::new();
        let options = [options, &["--quiet", "--tool", LOGGER.name()]].concat();
        let mut command = recording.record(&options, &THREE.path);
        // libomp fails an assertion when several threads give its helper threads work.
        command.env("LIBOMP_USE_HIDDEN_HELPER_TASK", "0");
        let log = log(&run(scenario(&mut command, "busy")).passed(), "plugin");
        let counts =
            ["acc 0 initialize", "ol 0 initialize", "ol 0 copy 256 to 1", "omp 1 copy 256 to 0", "omp 0 fill - 256"];
        assert_eq!(counts.map(|event| log.matches(event).count()), [2, 2, 1, 1, 1]);
        let report = recording.consistent();
        assert_eq!(kernels(&report), 4 * 4 * 20);
        let keys = ["/name", "/calls", "/uploads/bytes", "/downloads/bytes", "/other_transfers/bytes"];
        let figures = |row: &Value| keys.map(|key| row.pointer(key).map(Value::to_string));
        ["kernels", "variables"].map(|list| BTreeSet::from_iter(rows(&report, list).iter().map(figures)))
    });
    assert_eq!(as_plugin, as_tools);
}

//! Tools in a process that has no libomp, which the runtime starts by itself.

use crate::support::recording::{Recording, rows};
use crate::support::{Binary, Clang, LIBDIR, Output, assert_same, gnu, ompt_logger, run, source};

/// 1 is `ompt_set_never`, the answer for a host event.
const ONE_ROUND_TRIP: &str = "\
start host 4 devices 4 always 8 threads 1
initialize 0
data begin kind 1 from 4 null to 0 null bytes 12 -
data end kind 1 from 4 null to 0 bytes 12 -
data begin kind 2 from 4 to 0 bytes 12 -
data end kind 2 from 4 to 0 bytes 12 -
data begin kind 3 from 0 to 4 bytes 12 -
data end kind 3 from 0 to 4 bytes 12 -
data begin kind 4 from 0 to -1 null bytes 12 -
data end kind 4 from 0 to -1 null bytes 12 -
finalize 0
end
";

fn program(extra: &[&str]) -> Binary {
    let mut compiler = gnu(&source("ompt/without_libomp.c"));
    compiler.args(extra).arg(LIBDIR.join("libomptarget.so.22.1")).arg(format!("-Wl,-rpath,{}", LIBDIR.display()));
    Binary::from(compiler.args(["-pthread", "-ldl"]))
}

fn log_of(output: &Output, name: &str) -> String {
    let prefix = format!("{name}: ");
    output.stdout.lines().filter_map(|line| Some(format!("{}\n", line.strip_prefix(&prefix)?))).collect()
}

#[test]
fn a_tool_is_started_wherever_it_is_and_hears_the_device_routines() {
    let (plain, tool) = (program(&[]), ompt_logger(&[]));
    let linked = program(&["-Wl,--no-as-needed", tool.name()]);
    for command in [
        plain.alone().env("OMP_TOOL_LIBRARIES", &tool.path),
        plain.alone().env("LD_PRELOAD", &tool.path),
        &mut plain.with_tools(&[&tool]),
        &mut linked.alone(),
        &mut linked.on_offload(),
    ] {
        assert_same(&log_of(&run(command).passed(), "tool"), ONE_ROUND_TRIP);
    }
    assert_eq!(log_of(&run(linked.alone().env("OMP_TOOL", "disabled")).passed(), "tool"), "");
}

#[test]
fn an_initializer_that_uses_a_device_costs_no_tool_its_events() {
    let (program, second) = (program(&[]), ompt_logger(&["-DNAME=\"second\""]));
    let first = ompt_logger(&["-DUSES_DEVICE"]);
    let output = run(&mut program.with_tools(&[&first, &second])).passed();
    for name in ["tool", "second"] {
        assert_same(&log_of(&output, name), ONE_ROUND_TRIP);
    }
}

#[test]
fn threads_that_race_to_their_first_call_wait_for_every_tool() {
    let (program, first, second) = (program(&[]), ompt_logger(&[]), ompt_logger(&["-DNAME=\"second\""]));
    let output = run(program.with_tools(&[&first, &second]).arg("threads")).passed();
    for log in ["tool", "second"].map(|name| log_of(&output, name)) {
        let count = |word| log.lines().filter(|line| line.starts_with(word)).count();
        assert_eq!(
            ["start", "initialize", "data", "finalize", "end", "WRONG"].map(count),
            [1, 4, 32, 4, 1, 0],
            "{log}"
        );
    }
}

#[test]
fn a_libomp_that_comes_later_does_not_start_the_tool_again() {
    let library = Binary::offloading(Clang::V22, "openmp/library.c", &["-shared", "-fPIC"]);
    let (program, tool) = (program(&[]), ompt_logger(&[]));
    let output = run(program.alone().env("OMP_TOOL_LIBRARIES", &tool.path).args(["one", library.name()])).passed();
    let log = log_of(&output, "tool");
    let count = |word| log.lines().filter(|line| line.starts_with(word)).count();
    assert_eq!(["start", "initialize", "load", "finalize", "end", "WRONG"].map(count), [1, 1, 1, 1, 1, 0], "{log}");
    assert!(log.contains("submit end"), "{log}");
}

#[test]
fn the_device_routines_are_recorded() {
    let (program, recording) = (program(&[]), Recording::new());
    run(&mut recording.record(&["--quiet"], &program.path)).passed();
    let report = recording.consistent();
    assert_eq!(rows(&report, "devices").len(), 1, "{report}");
}

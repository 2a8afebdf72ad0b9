//! What OMPT tools hear. The logs in this folder are what `logger.c` must print.

mod beside_recorder;
mod dialects;
mod without_libomp;

use crate::support::{Binary, Clang, LIBDIR, assert_same, cpu_target, heard, ompt_logger, repository, run, source};
use std::process::Command;

fn expected(log: &str) -> String {
    std::fs::read_to_string(source(&format!("ompt/{log}.log"))).unwrap()
}

#[test]
fn each_construct_and_routine_raises_its_events_in_both_forms() {
    let (emi, plain) = (ompt_logger(&[]), ompt_logger(&["-DPLAIN"]));
    for (name, clang) in [("constructs", Clang::V22), ("deferred", Clang::V22), ("deferred", Clang::V19)] {
        let program = Binary::offloading(clang, &format!("ompt/{name}.c"), &[]);
        for (form, tool) in [("emi", &emi), ("plain", &plain)] {
            assert_same(&heard(&run(&mut program.with_tools(&[tool])), "tool"), &expected(&format!("{name}.{form}")));
        }
    }
}

/// LLVM initialises devices that are not used, and has no map or unload events, names, lines or size for a delete.
#[test]
fn llvm_raises_the_same_events_as_far_as_it_goes() {
    let (program, tool) = (Binary::program("ompt/constructs.c"), ompt_logger(&[]));
    let common = |command: &mut Command| -> Vec<String> {
        let lines = heard(&run(command), "tool");
        let kinds = ["load", "region", "data", "submit"];
        let cut = |line: &str| match line.split(' ').collect::<Vec<_>>()[..] {
            ["data", _, "kind", "4", ref rest @ ..] => format!("delete {}", rest[..rest.len() - 2].join(" ")),
            [ref words @ .., _] if words[0] == "data" || words[0] == "region" => words.join(" "),
            _ => line.to_owned(),
        };
        lines.lines().filter(|line| kinds.iter().any(|kind| line.starts_with(kind))).map(cut).collect()
    };
    let ours = common(&mut program.with_tools(&[&tool]));
    assert_eq!(ours, common(program.on_llvm().env("OMP_TOOL_LIBRARIES", &tool.path)));
    assert!(ours.len() > 20);
}

#[test]
fn a_tool_hears_the_same_wherever_it_is() {
    const PROGRAM: &str = "ompt/constructs.c";
    let (tool, code, log) = (ompt_logger(&[]), source("ompt/logger.c"), expected("constructs.emi"));
    let program = Binary::program(PROGRAM);
    let with_code = Binary::offloading(Clang::V22, PROGRAM, &[code.to_str().unwrap()]);
    let linked = Binary::offloading(Clang::V22, PROGRAM, &["-Wl,--no-as-needed", tool.name()]);
    for launch in [Binary::on_offload, Binary::on_libdir] {
        for command in [
            &mut launch(&with_code),
            &mut launch(&linked),
            launch(&program).env("LD_PRELOAD", &tool.path),
            launch(&program).env("OMP_TOOL_LIBRARIES", &tool.path),
        ] {
            assert_same(&heard(&run(command), "tool"), &log);
        }
    }
    assert_eq!(heard(&run(with_code.on_offload().env("OMP_TOOL", "disabled")), "tool"), "");
}

#[test]
fn several_tools_each_hear_everything_and_the_first_hears_the_host_too() {
    let program = Binary::program("ompt/deferred.c");
    let shy = ompt_logger(&["-DNAME=\"shy\"", "-DDECLINE"]);
    let (first, second, third) =
        (ompt_logger(&[]), ompt_logger(&["-DNAME=\"second\""]), ompt_logger(&["-DNAME=\"third\"", "-DPLAIN"]));
    let output = run(&mut program.with_tools(&[&shy, &first, &second, &first, &third]));
    let without_host =
        |log| expected(log).replace("threads 5\nhost thread\n", "threads 1\n").replace("host thread\n", "");
    assert_eq!(heard(&output, "shy").lines().count(), 1);
    assert_same(&heard(&output, "tool"), &expected("deferred.emi"));
    assert_same(&heard(&output, "second"), &without_host("deferred.emi"));
    assert_same(&heard(&output, "third"), &without_host("deferred.plain"));
}

#[test]
fn a_tool_that_cannot_start_is_reported() {
    let (program, tool) = (Binary::program("ompt/constructs.c"), ompt_logger(&[]));
    let no_tool = Binary::tool(&source("openmp/plain_host.c"), &[]);
    let list = format!("/absent.so:{}:{}", no_tool.name(), tool.name());
    let output = run(program.on_offload().env("OMP_TOOL_LIBRARIES", list)).success();
    assert!(output.stdout.ends_with("tool: finalize 0\ntool: end\n"));
    output.says(&["cannot load the tool /absent.so: ", "it defines no ompt_start_tool"]);
}

#[test]
fn a_tool_that_libomp_started_first_still_gets_the_callbacks() {
    let (early, code) = (Binary::tool(&source("ompt/early_start.c"), &["-fopenmp"]), source("ompt/logger.c"));
    let program = Binary::offloading(
        Clang::V22,
        "ompt/constructs.c",
        &["-Wl,--no-as-needed", early.name(), code.to_str().unwrap()],
    );
    let (heard, expected) = (heard(&run(&mut program.on_offload()), "tool"), expected("constructs.emi"));
    assert!(!heard.contains("always 8"), "libomp must have started the tool");
    assert_same(heard.split_once('\n').unwrap().1, expected.split_once('\n').unwrap().1);
}

#[test]
fn a_tools_static_objects_outlive_its_devices() {
    let tool = Binary::tool(&source("ompt/statics.cpp"), &[]);
    let (program, expected) = (Binary::program("ompt/constructs.c"), "device ends with 2 objects alive\n");
    assert_eq!(run(&mut program.with_tools(&[&tool])).success().stdout, expected);
    assert!(run(program.on_llvm().env("OMP_TOOL_LIBRARIES", &tool.path)).success().stdout.starts_with(expected));
}

#[test]
fn a_region_ends_and_its_device_is_finalised_before_a_mistake_stops_the_program() {
    let output = run(Binary::program("openmp/mistakes.c").with_tools(&[&ompt_logger(&[])]).arg("present")).exits(1);
    let last: Vec<_> = output.stdout.lines().rev().take(3).collect();
    assert!(matches!(last[..], ["tool: finalize 0", "tool: unload 0", end] if end.contains("region end")), "{last:?}");
}

#[test]
fn deferred_regions_name_their_tasks_and_a_finalised_tool_hears_no_more() {
    let program = Binary::program("ompt/task_data.c");
    run(&mut program.on_offload()).passed();
    // The other tool goes on: it hears of the second device, and ends with the process.
    let output = run(&mut program.with_tools(&[&ompt_logger(&[])])).passed();
    assert!(
        output.stdout.ends_with("tool: finalize 1\ntool: end\n") && !output.stdout.contains("WRONG"),
        "{}",
        output.stdout
    );
}

#[test]
fn callbacks_may_use_the_runtime_while_many_threads_make_their_first_call() {
    let program = Binary::program("ompt/reentry.c");
    for _ in 0..20 {
        run(&mut program.on_offload()).passed();
    }
}

#[test]
fn traces_are_whole_with_buffers_of_any_size() {
    let program = Binary::program("ompt/tracing.c");
    for records in ["1", "1.5", "3", "1000"] {
        for scenario in ["contents", "control", "racing", "flushing"] {
            run(program.on_offload().args([scenario, records])).passed();
        }
        let output = run(program.on_offload().args(["exit", records])).passed();
        assert!(output.stdout.ends_with("at the end: 1 kernels, 0 buffers out\n"), "{}", output.stdout);
    }
    for records in ["0", "0.5"] {
        let output = run(program.on_offload().args(["exit", records])).passed_in(&LIBDIR);
        assert!(output.stdout.ends_with("at the end: 0 kernels, 0 buffers out\n"), "{}", output.stdout);
        output.says(&["7 trace records of device 0 were dropped"]);
    }
}

#[test]
fn each_tool_has_its_own_trace() {
    let tracer = Binary::tool(&repository("examples/tracer.c"), &[]);
    let output = run(Binary::program("ompt/tracing.c").with_tools(&[&tracer]).args(["control", "2"])).passed();
    assert_eq!(output.stderr.matches("device 0: kernel, ").count(), 6, "{}", output.stderr);
}

#[test]
fn the_examples_work_together() {
    let mut compiler = Clang::V22.plain(&repository("examples/saxpy.c"));
    let program = Binary::from(compiler.args(["-fopenmp", cpu_target()]));
    let [events, tracer] =
        ["events", "tracer"].map(|name| Binary::tool(&repository(&format!("examples/{name}.c")), &[]));
    let output = run(&mut program.with_tools(&[&events, &tracer])).success();
    assert_eq!(output.stdout, "y[10] = 41, computed on device 0 of 4\n");
    output.says(&["saxpy.c:17\n  launch\n", "  download y, 4000 bytes\n", "device 0: upload of 4000 bytes, "]);
}

//! What acc_prof tools hear. `constructs.log` is what `logger.c` must print.

use crate::support::{Binary, LIBDIR, acc_logger, assert_same, heard, run, source};
use std::collections::BTreeSet;

const PROGRAM: &str = "openacc/constructs.c";

fn expected() -> String {
    std::fs::read_to_string(source("openacc/constructs.log")).unwrap()
}

#[test]
fn a_tool_hears_all_25_events_wherever_it_is() {
    let (tool, code, log) = (acc_logger(&[]), source("openacc/logger.c"), expected());
    assert_eq!(log.lines().filter_map(|line| line.split(' ').next()).collect::<BTreeSet<_>>().len(), 25);
    let program = Binary::for_libgomp(PROGRAM, &[]);
    let with_code = Binary::for_libgomp(PROGRAM, &[code.to_str().unwrap()]);
    let with_code_and_runtime = Binary::for_libacctarget(PROGRAM, &[code.to_str().unwrap()]);
    let linked = Binary::for_libacctarget(PROGRAM, &["-Wl,--no-as-needed", tool.name()]);
    for command in [
        &mut program.with_tools(&[&tool]),
        program.on_offload().env("ACC_PROFLIB", &tool.path),
        program.with_tools(&[&tool]).env("LD_PRELOAD", &tool.path),
        program.on_offload().env("LD_PRELOAD", &tool.path),
        &mut with_code.on_offload(),
        &mut with_code_and_runtime.alone(),
        &mut linked.alone(),
    ] {
        assert_same(&heard(&run(command), "acc"), &log);
    }
}

#[test]
fn without_debug_information_only_the_function_is_known() {
    let output = run(&mut Binary::for_libgomp(PROGRAM, &["-g0"]).with_tools(&[&acc_logger(&[])]));
    assert!(heard(&output, "acc").lines().next().unwrap().ends_with("| main -:-1"), "{}", output.stdout);
}

#[test]
fn a_library_that_is_no_tool_is_reported() {
    let no_tool = Binary::tool(&source("openmp/plain_host.c"), &[]);
    let list = format!("/absent.so;{}", no_tool.name());
    let output = run(Binary::for_libgomp(PROGRAM, &[]).on_offload().env("ACC_PROFLIB", list)).success();
    output.says(&["the profiling library /absent.so is not used: ", "it defines no acc_register_library"]);
}

#[test]
fn callbacks_are_ordered_counted_and_toggled() {
    let output = run(&mut Binary::for_libgomp("openacc/callbacks.c", &[]).on_offload()).passed_in(&LIBDIR);
    output.says(&["acc_prof_register ignores event 26"]);
}

const COMPLETIONS: &str = "openacc/completions.c";

#[test]
fn each_operation_has_an_id_of_its_own_and_completes_once() {
    run(&mut Binary::for_libacctarget(COMPLETIONS, &[]).alone()).passed();
}

#[test]
fn a_kernel_or_completion_can_exit_with_work_behind_it() {
    let program = Binary::for_libacctarget(COMPLETIONS, &[]);
    for place in ["kernel", "completion"] {
        run(program.alone().args([place, "exit"])).exits(3);
    }
}

#[test]
fn a_wait_from_a_kernel_or_completion_for_the_work_behind_it_is_an_error() {
    let program = Binary::for_libacctarget(COMPLETIONS, &[]);
    for place in ["kernel", "completion"] {
        for (how, what) in [("wait", "acc wait at "), ("dependent", "acc_wait at "), ("any", "acc_wait_any at ")] {
            run(program.alone().args([place, how])).exits(1).says(&[what, "cannot wait for work"]);
        }
        run(program.alone().args([place, "shutdown"])).exits(1).says(&["acc_shutdown at ", "cannot wait for work"]);
        run(program.alone().args([place, "any_other"])).passed();
    }
}

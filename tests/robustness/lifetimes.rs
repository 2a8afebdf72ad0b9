//! Libraries that come and go, hosts without OpenMP, `fork` and `exit`.

use super::{amount, with_both};
use crate::support::{Binary, Clang, offload, run, source};

fn library() -> Binary {
    Binary::offloading(Clang::V22, "openmp/library.c", &["-shared", "-fPIC"])
}

#[test]
fn a_library_comes_and_goes_with_no_growth_while_a_thread_offloads() {
    let (program, library) = (Binary::program("robustness/churn.c"), library());
    run(program.on_offload().args([library.name(), "1000"])).passed();
}

#[test]
fn python_uses_an_offloading_library() {
    let (mut python, library) = (offload(), library());
    python.args(["run", "--", "/usr/bin/python3"]).arg(source("robustness/host.py")).arg(&library.path);
    assert_eq!(run(python.env("OMP_TARGET_OFFLOAD", "mandatory")).success().stdout, "[10, 11, 12, 13]\n");
}

#[test]
fn a_child_offloads_though_it_was_forked_amid_other_threads() {
    run(with_both("forking.c", &[]).on_offload().arg(amount(100, 3000).to_string())).passed();
}

#[test]
fn a_program_exits_with_work_in_flight() {
    let lingering = Binary::tool(&source("robustness/slow_to_end.c"), &[]);
    let program = with_both("leaving.c", &[lingering.name()]);
    for _ in 0..amount(10, 500) {
        assert!(run(&mut program.on_offload()).passed().stdout.ends_with("late: 2\n"));
    }
}

#[test]
fn a_tool_may_block_and_change_its_callbacks_while_others_run() {
    let program = with_both("unruly_tool.c", &[]);
    (0..amount(1, 50)).for_each(|_| _ = run(&mut program.on_offload()).passed());
}

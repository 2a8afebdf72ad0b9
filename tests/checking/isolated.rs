//! `offload run --device isolated`.

use crate::support::{Binary, OFFLOAD, isolated, offload, place, run};
use std::process::Command;
use std::sync::LazyLock;

const SOURCE: &str = "checking/isolated.c";
static PROGRAM: LazyLock<Binary> = LazyLock::new(|| Binary::program(SOURCE));

fn on_isolated(program: &Binary) -> Command {
    let mut command = offload();
    command.args(["run", "--device", "isolated", "--", program.name()]).env("OMP_TARGET_OFFLOAD", "mandatory");
    command
}

fn scene(name: &str) -> Command {
    let mut command = on_isolated(&PROGRAM);
    command.arg(name);
    command
}

#[test]
fn a_kernel_runs_in_another_process_and_prints_in_its_turn() {
    assert_eq!(run(&mut scene("prints")).success().stdout, "before\non device 1, initial 0\napart 1, children 0\n");
}

#[test]
fn a_kernel_rounds_as_the_thread_that_launches_it() {
    assert_eq!(run(&mut scene("rounds")).success().stdout, "0x1.555554p-2 0x1.555554p-2\n");
}

#[test]
fn a_host_pointer_faults_and_the_program_says_where() {
    let output = run(&mut scene("faults")).exits(1).says(&[
        &place(SOURCE, "faults"),
        "used the illegal address 0x",
        "`offload check` says",
    ]);
    assert_eq!(output.stdout, "last words\n");
}

/// On aarch64 an unlimited stack has the effect of `setarch -L`.
#[test]
fn the_helper_is_tebibytes_away_in_every_address_layout() {
    for start in ["exec", "exec setarch -L", "exec setarch -R", "ulimit -s unlimited && exec"] {
        let mut shell = isolated("sh");
        shell.args([
            "-c",
            &format!(r#"{start} "$0" run --device isolated -- "$1" distance"#),
            *OFFLOAD,
            PROGRAM.name(),
        ]);
        let tebibytes: u64 = run(&mut shell).success().stdout.trim().parse().unwrap();
        assert!(tebibytes >= 8, "{start}: {tebibytes}");
    }
}

#[test]
fn the_helper_is_set_to_start_no_tools() {
    assert_eq!(
        run(scene("settings").env("OMP_TOOL", "enabled").env("OFFLOAD_TOOLS", "")).success().stdout,
        "disabled, none\n"
    );
}

#[test]
fn the_helpers_death_is_an_error() {
    run(&mut scene("loses")).exits(1).says(&[&place(SOURCE, "loses"), "has ended", "it was killed"]);
}

/// The output is read to its end, which comes only when the helper has gone.
#[test]
fn the_helper_ends_with_the_program() {
    assert!(matches!(run(&mut scene("dies")).status, None | Some(137)));
}

#[test]
fn many_threads_share_the_channel() {
    assert_eq!(run(&mut scene("threads")).success().stdout, "3998000\n");
}

#[test]
fn a_forked_child_is_refused_and_the_parent_goes_on() {
    assert_eq!(run(&mut scene("forks")).success().says(&["after fork"]).stdout, "child 1, same helper 1\n");
}

#[test]
fn a_missing_helper_is_named() {
    run(scene("prints").env("OFFLOAD_ISOLATED_HELPER", "/none"))
        .exits(1)
        .says(&["start the helper process /none", "`offload libdir` prints"]);
}

#[test]
fn the_programs_for_cpu_devices_pass() {
    for name in ["globals.c", "mappers.c", "structs.c", "tasks.c"] {
        run(&mut on_isolated(&Binary::program(&format!("openmp/{name}")))).passed();
    }
    run(&mut on_isolated(&Binary::for_libacctarget("openacc/data.c", &[]))).passed();
}

//! The runtime's own threads, as guests in a program's process.

use crate::support::{Binary, OFFLOAD, isolated, isolated_for, run, scratch};

const PROGRAM: &str = "robustness/own_threads.c";

fn in_both_languages() -> [Binary; 2] {
    [Binary::for_libgomp(PROGRAM, &[]), Binary::program(PROGRAM)]
}

#[test]
fn the_process_ends_with_the_programs_last_thread() {
    let folder = scratch();
    for (program, end) in in_both_languages().iter().zip(["the exit handler has run\n", ""]) {
        for launcher in [&["run"][..], &["run", "--device", "isolated"], &["record", "--quiet"]] {
            // With no rounds, the runtime's first use comes after `main` has ended.
            for rounds in ["0", "20"] {
                let mut command = isolated_for(20, *OFFLOAD);
                command.args(launcher).args(["--", program.name(), "exit", rounds]).current_dir(&folder);
                assert_eq!(run(&mut command).passed().stdout, format!("2 checks, 0 failed\n{end}"));
            }
        }
    }
}

#[test]
fn they_take_none_of_the_programs_signals() {
    for program in in_both_languages() {
        run(program.on_offload().arg("signals")).passed();
    }
}

#[test]
fn a_kernel_has_the_main_threads_stack_or_more() {
    let [openacc, openmp] = in_both_languages();
    for (program, device) in [(openacc, "cpu"), (openmp, "isolated")] {
        for (limit, mebibytes) in [("1024", "48"), ("262144", "200"), ("unlimited", "200")] {
            let mut shell = isolated("sh");
            shell.args(["-c", r#"ulimit -S -s "$0" && exec "$@""#, limit, *OFFLOAD, "run", "--device", device]);
            run(shell.args(["--", program.name(), "stack", mebibytes])).passed();
        }
    }
}

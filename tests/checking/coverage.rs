//! A run that was not checked, or not to its end, does not pass for a clean one.

use crate::support::programs::{SURROUNDINGS_OPENACC, SURROUNDINGS_OPENMP};
use crate::support::recording::{Recording, shell};
use crate::support::{Binary, Output, is_aarch64};
use serde_json::Value;

/// `verdict` is what the summary's last line has after the counts.
#[track_caller]
fn falls_short(line: &str, program: &Binary, verdict: &str) -> Output {
    let recording = Recording::new();
    let output = shell(&recording, &format!("exec $0 check --json findings -- {line}"), program);
    assert!(output.stderr.ends_with(&format!("; {verdict}\n")), "{output:?}");
    let findings: Value = serde_json::from_slice(&std::fs::read(recording.path("findings")).unwrap()).unwrap();
    assert_eq!(findings["complete"], false);
    output
}

#[test]
fn work_that_ran_on_the_host_fails_the_check() {
    for (setting, program, cause) in [
        ("OMP_TARGET_OFFLOAD=disabled", &SURROUNDINGS_OPENMP, "OpenMP has no device"),
        ("OFFLOAD_CPU_DEVICES=0", &SURROUNDINGS_OPENMP, "OpenMP has no device"),
        ("OFFLOAD_ISOLATED_HELPER=/none", &SURROUNDINGS_OPENMP, "cannot start the helper process /none"),
        ("ACC_DEVICE_TYPE=host", &SURROUNDINGS_OPENACC, "OpenACC's device is the host"),
    ] {
        falls_short(&format!("env {setting} $1"), program, "nothing was checked").exits(125).says(&[cause]);
    }
    let twice = r#"sh -c "$1; OMP_TARGET_OFFLOAD=disabled $1""#;
    falls_short(twice, &SURROUNDINGS_OPENMP, "part of the run was not checked").exits(125);
}

#[test]
fn a_program_without_work_passes_but_says_so() {
    falls_short("true", &SURROUNDINGS_OPENMP, "no kernel was checked").success().says(&["true itself has no OpenMP"]);
    for program in [&SURROUNDINGS_OPENMP, &SURROUNDINGS_OPENACC] {
        falls_short("$1 idle", program, "no kernel was checked").success();
    }
}

#[test]
fn a_run_that_died_says_so() {
    let output = falls_short("$1 dies", &SURROUNDINGS_OPENMP, "the run was cut short").says(&["killed by signal 9"]);
    assert_ne!(output.status, Some(0));
    falls_short(r#"sh -c "$1 dies; true""#, &SURROUNDINGS_OPENMP, "the run was cut short")
        .says(&["a process of the run died"]);
    falls_short(r#"sh -c "$1; exit 3""#, &SURROUNDINGS_OPENMP, "the program failed").exits(3);
}

#[test]
fn kernels_that_cannot_be_watched_are_owned_up_to() {
    falls_short("env OFFLOAD_GCC_DECLARED=shared $1", &SURROUNDINGS_OPENACC, "not all checks were made").success();
}

#[test]
fn a_processor_without_single_steps_finds_what_pages_show_and_says_so() {
    let (openmp, openacc) = (Binary::program("checking/twins.c"), Binary::for_libgomp("checking/twins_acc.c", &[]));
    for (program, scene, kind) in [
        (&openmp, "null", "illegal-address"),
        (&openmp, "write_past_end", "outside-section"),
        (&openacc, "released", "after-release"),
    ] {
        let (output, report) = super::check(program, &[scene]);
        assert_eq!(report["findings"][0]["kind"], kind, "{scene}: {}", output.stderr);
        assert_eq!(output.stderr.contains("only whole pages can be watched"), is_aarch64(), "{}", output.stderr);
    }
}

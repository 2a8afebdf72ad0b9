//! A kernel's fault is laid to its construct, whichever call learns of it.

use crate::gpu_support::{GFX90A, Program, SM_90};
use crate::support::{LIBDIR, Output, place};
use drivers::{Build, Release};

const FILE: &str = "gpu/faults.c";

/// The second launch fails with `code`, and the first has been waited for by then.
fn faulting(program: &Program, how: &str, code: u32) -> Output {
    let output = program.on_offload().args(&[how]).env("DOUBLE_FAULT", format!("*:2:{code}")).run();
    let names_finished = ["early", "early region"].iter().any(|mark| output.stderr.contains(&line(mark)));
    assert!(output.stdout.is_empty() && !names_finished, "{output:?}");
    output
}

fn line(mark: &str) -> String {
    place(FILE, mark).trim_end_matches([':', ' ']).to_owned()
}

#[test]
fn a_deferred_region_is_named_for_each_compiler() {
    let amd = Program::new(GFX90A, FILE).on_driver(Release::Rocm7);
    for program in [Program::new(SM_90, FILE), amd, Program::new(Build::NvptxOpenMp, FILE)] {
        let blame = format!("{} used an illegal address", line("deferred region"));
        faulting(&program, "", 700).exits(1).says(&["; the target region at ", &blame, "`offload check`"]);
    }
}

#[test]
fn without_debug_information_the_function_and_line_are_named() {
    let blame =
        format!("the target region at line {} in main used", line("deferred region").rsplit(':').next().unwrap());
    faulting(&Program::with_flags(SM_90, FILE, &["-g0"]), "", 700).exits(1).says(&[&blame]);
}

#[test]
fn a_wait_names_the_kernels_that_were_unfinished() {
    let program = Program::with_flags(Build::Nvptx, FILE, &[&format!("-L{}", LIBDIR.display()), "-lacctarget"]);
    let blame = format!("{} used an illegal address", line("first"));
    faulting(&program, "alone", 700).exits(1).says(&[&place(FILE, "wait"), "; the compute construct at ", &blame]);
    // The construct on the other queue learns of it, or else the wait does.
    faulting(&program, "two queues", 700).exits(1).says(&[&line("first")]);
    let parts = ["2 kernels were unfinished, and one of them used", &line("first"), &line("second")];
    faulting(&program, "replay", 700).exits(1).says(&parts);
}

#[test]
fn only_a_bad_address_is_blamed_on_the_maps() {
    for (code, deed) in [
        (700, "used an illegal address"),
        (710, "failed an assertion"),
        (714, "overflowed its stack"),
        (715, "stopped at a trap"),
        (716, "used a misaligned address"),
        (718, "called an address that is no function"),
        (719, "stopped at a trap or another exception"),
    ] {
        let output = faulting(&Program::new(SM_90, FILE), "", code).exits(1).says(&[deed]);
        assert_eq!(output.stderr.contains("no clause maps"), code == 700, "{}", output.stderr);
    }
}

#[test]
fn a_fault_in_other_code_is_not_laid_to_a_finished_region() {
    let session = Program::new(SM_90, FILE).on_offload().env("DOUBLE_FAIL", "cuLaunchKernel:2:700");
    session.run().exits(1).says(&["this runtime had no kernel running"]);
}

#[test]
fn the_region_is_named_where_rocm_aborts() {
    let output = faulting(&Program::new(GFX90A, FILE).on_driver(Release::Rocm6), "", 700);
    let output =
        output.says(&[&format!("{} was unfinished on device hip:0", line("deferred region")), "`offload check`"]);
    assert!(matches!(output.status, None | Some(134)), "{output:?}");
}

#[test]
fn executed_mistakes_are_told_apart() {
    const REAL: &str = "gpu/real_faults.c";
    let region = place(REAL, "region").trim_end_matches([':', ' ']).to_owned();
    for (build, how, deed) in [
        (SM_90, "address", "used an illegal address"),
        // LLVM's `assert` ends in a trap.
        (SM_90, "assert", "stopped at a trap or another exception; look for a call of abort, a failed assertion"),
        (SM_90, "trap", "stopped at a trap"),
        (SM_90, "call", "called an address that is no function"),
        (Build::NvptxOpenMp, "address", "used an illegal address"),
        (Build::NvptxOpenMp, "trap", "stopped at a trap"),
    ] {
        Program::new(build, REAL).on_offload().args(&[how]).run().exits(1).says(&[&format!("{region} {deed}")]);
    }
}

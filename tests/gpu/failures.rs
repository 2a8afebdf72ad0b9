//! Fails each driver call of a program in turn. A run must end with a right result or with the driver's error by name.

use crate::gpu_support::{GFX90A, Program, SM_90, SMALL_GPU, Session, TWO_GPUS};
use drivers::Build;

fn survives_each_failure(session: impl Fn() -> Session, error: &str) {
    let (output, log) = session().logged();
    output.passed();
    let calls = log.calls();
    let mut wrong = Vec::new();
    for (number, name) in (1..).zip(&calls) {
        let output = session().env("DOUBLE_FAIL", format!("*:{number}")).run();
        let is_right = output.status == Some(0) && output.stdout.contains(" checks, 0 failed\n");
        let is_reported = output.status == Some(1) && output.stderr.contains(error);
        if !is_right && !is_reported {
            wrong.push(format!("call {number}, {name}: {output:?}\n"));
        }
    }
    assert!(calls.len() > 30 && wrong.is_empty(), "of {} calls:\n{}", calls.len(), wrong.concat());
}

fn of_program(build: Build, name: &str) {
    let (program, error) =
        (Program::new(build, name), if build == GFX90A { "hipErrorUnknown" } else { "CUDA_ERROR_UNKNOWN" });
    survives_each_failure(|| program.on_offload().envs(&TWO_GPUS).envs(&SMALL_GPU), error);
}

#[test]
fn constructors() {
    of_program(SM_90, "gpu/constructors.cpp");
}

#[test]
fn reductions() {
    of_program(GFX90A, "gpu/reductions.c");
}

#[test]
fn attached_pointers() {
    of_program(SM_90, "gpu/structs.c");
}

#[test]
fn gathered_copies() {
    let openacc = Program::with_flags(Build::Nvptx, "gpu/calls_openacc.c", &["-DOPENS_LIBRARIES"]);
    for (program, error) in [(Program::new(GFX90A, "gpu/calls.c"), "hipErrorUnknown"), (openacc, "CUDA_ERROR_UNKNOWN")]
    {
        survives_each_failure(|| program.on_offload().env("OFFLOAD_GPU_SLABS", ""), error);
    }
}

#[test]
fn deferred_constructs() {
    of_program(SM_90, "gpu/nowait.c");
}

#[test]
fn two_devices() {
    of_program(SM_90, "gpu/devices.c");
    of_program(GFX90A, "gpu/devices.c");
}

#[test]
fn openacc() {
    of_program(Build::Nvptx, "gpu/openacc.c");
}

#[test]
fn with_a_tool_that_wants_device_times() {
    let program = Program::new(SM_90, "gpu/device_times.c");
    survives_each_failure(|| program.on_offload().env("SPINS", "1000"), "CUDA_ERROR_UNKNOWN");
}

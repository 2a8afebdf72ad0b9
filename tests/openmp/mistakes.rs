//! Bad input gets a message with its cause and place, and then falls back or stops.

use crate::support::{Binary, Clang, Output, run};
use std::fs;

const PROGRAM: &str = "openmp/mistakes.c";

fn place(mark: &str) -> String {
    crate::support::place(PROGRAM, mark)
}

fn make(program: &Binary, mistake: &str, policy: &str) -> Output {
    run(program.on_offload().arg(mistake).env("OMP_TARGET_OFFLOAD", policy))
}

/// What the program printed before is not lost.
#[track_caller]
fn stopped(output: Output) -> Output {
    assert_eq!(output.stdout, "started\n", "{}", output.stderr);
    output.exits(1).says(&["offload: error: "])
}

#[track_caller]
fn went_on(output: Output) -> Output {
    assert_eq!(output.stdout, "started\nresult 1\n", "{}", output.stderr);
    output.success().says(&["offload: warning: "])
}

#[test]
fn a_wrong_map_stops_the_program_and_names_the_variable() {
    let program = Binary::program(PROGRAM);
    for (mistake, parts) in [
        ("present", &["'numbers' (declared at ", "32 bytes", "must be present on device 0"][..]),
        ("update", &["target update at ", "'numbers[2:2]'", "must be present"]),
        ("extend", &["'numbers[2:6]'", "extends 'numbers[0:4]'"]),
        ("negative", &["'numbers[0:-length]'", "impossible size of -8 bytes"]),
        ("null", &["'null[2:length]'", "of a null pointer"]),
        ("memory", &["device 0 is out of memory", "'huge[0:"]),
    ] {
        for policy in ["default", "mandatory"] {
            stopped(make(&program, mistake, policy)).says(parts).says(&[&place(mistake)]);
        }
    }
    went_on(make(&program, "release", "mandatory")).says(&[
        &place("release"),
        "extends 'numbers[0:4]'",
        "stays mapped",
    ]);
    make(&program, "subscript", "mandatory")
        .success()
        .says(&[&place("subscript"), "leading subscript of 'grid[3][0:2:2]'"]);
}

#[test]
fn without_debug_information_the_place_is_an_offset() {
    let program = Binary::offloading(Clang::V22, PROGRAM, &["-g0"]);
    stopped(make(&program, "present", "default"))
        .says(&[&format!("target at {}+0x", program.name()), "an unnamed variable"]);
}

#[test]
fn a_bad_device_number_follows_the_policy() {
    let program = Binary::program(PROGRAM);
    let cause = "there is no device 9; use 0 to 3 for a device, or 4 for the host";
    let output = went_on(make(&program, "9", "default")).says(&[cause, &place("region"), "Using the host instead"]);
    assert_eq!(output.stderr.lines().count(), 3, "one warning for each place:\n{}", output.stderr);
    stopped(make(&program, "9", "mandatory")).says(&[cause, "OMP_TARGET_OFFLOAD is mandatory"]);
    stopped(make(&program, "-2", "default")).says(&["omp_invalid_device"]);
    assert_eq!(make(&program, "4", "mandatory").success().stderr, "");
}

#[test]
fn an_unknown_abi_version_follows_the_policy() {
    let program = Binary::program(PROGRAM);
    for (mistake, cause) in [("version", "kernel arguments of version 9"), ("entries", "offload entries of version 7")]
    {
        went_on(make(&program, mistake, "default")).says(&[cause]);
        stopped(make(&program, mistake, "mandatory")).says(&[cause]);
    }
}

#[test]
fn a_routine_reports_and_returns_its_failure() {
    let program = Binary::program(PROGRAM);
    went_on(make(&program, "routines", "default")).says(&[
        "omp_target_free at ",
        "is not a live allocation of device 0",
        "its destination is a null pointer",
        "no association on device 0 starts at",
        "the subvolume has no dimensions",
        "out of memory",
        "there is no device 17",
    ]);
    stopped(make(&program, "routines", "mandatory")).says(&["error: omp_target_alloc at "]);
}

/// Overwrites bytes of the ELF header of the image inside a binary.
fn damage_image(binary: &Binary, offset: usize, with: &[u8]) {
    let mut bytes = fs::read(&binary.path).unwrap();
    let image = 1 + bytes[1..].windows(4).position(|window| window == b"\x7fELF").unwrap();
    bytes[image + offset..][..with.len()].copy_from_slice(with);
    fs::write(&binary.path, bytes).unwrap();
}

#[test]
fn an_image_that_cannot_run_follows_the_policy() {
    const MACHINE: usize = 18;
    const SEGMENT_TABLE: usize = 32;
    for (offset, with, cause) in [
        (MACHINE, &[183, 0][..], "device 0 cannot run an image for aarch64; it needs an image for x86_64"),
        (SEGMENT_TABLE, &[0xff; 4], "the image for device 0 is damaged"),
    ] {
        let program = Binary::program(PROGRAM);
        damage_image(&program, offset, with);
        // Writing an executable races with other threads' forks, so a copy made by another process is what runs.
        let copy = Binary::from(std::process::Command::new("sh").args(["-c", r#"cp "$0" "$2""#, program.name()]));
        went_on(make(&copy, "none", "default")).says(&[cause, &place("region")]);
        stopped(make(&copy, "none", "mandatory")).says(&[cause]);
    }
}

#[test]
fn there_is_no_falling_back_while_the_device_has_data() {
    let library = Binary::offloading(Clang::V22, "openmp/library.c", &["-shared", "-fPIC"]);
    let program = Binary::offloading(Clang::V22, "openmp/libraries.c", &[library.name()]);
    damage_image(&library, 18, &[190, 0]);
    let output = run(program.on_offload().env("OMP_TARGET_OFFLOAD", "default")).exits(1);
    output.says(&["library.c:", "an image for NVIDIA GPUs", "the host would not see the data on the device"]);
}

//! Which runtime gets a program, and whether its regions have memory of their own.

use crate::support::recording::Recording;
use crate::support::{Binary, run};

const PROGRAM: &str = "gcc_openmp/where.c";
const ON_A_DEVICE: &str = "4 devices, initial 0, shared 0, present 0\n";
const ON_THE_HOST: &str = "0 devices, initial 1, shared 1, present 1\n";

#[test]
fn a_setting_or_an_image_for_amd_leaves_constructs_and_routines_to_libgomp() {
    let (preloaded, linked) = (Binary::gcc_openmp(PROGRAM, &[]), Binary::linked_gcc_openmp(PROGRAM, &[]));
    assert_eq!(run(&mut preloaded.alone()).success().stdout, ON_THE_HOST);
    for command in [&|| preloaded.on_offload(), &(|| linked.alone()) as &dyn Fn() -> _] {
        let says = |setting: (&str, &str), argument: &str| {
            let output = run(command().env_remove("OMP_TARGET_OFFLOAD").envs([setting]).arg(argument)).success();
            output.stdout + &output.stderr
        };
        let choice = |value| ("OFFLOAD_GCC_OPENMP", value);
        assert_eq!(says(choice("offload"), ""), ON_A_DEVICE);
        assert_eq!(says(choice("libgomp"), ""), ON_THE_HOST);
        assert_eq!(says(choice("offload"), "register_for_amd"), ON_THE_HOST);
        assert_eq!(says(choice("shared-memory"), ""), "4 devices, initial 0, shared 1, present 0\n");
        assert_eq!(says(("OMP_TARGET_OFFLOAD", "disabled"), ""), ON_THE_HOST);
    }
    run(linked.alone().env("OFFLOAD_GCC_OPENMP", "gomp")).exits(1).says(&["offload, shared-memory or libgomp"]);
}

#[test]
fn a_recording_says_why_libgomp_has_the_program() {
    let (program, recording) = (Binary::gcc_openmp(PROGRAM, &[]), Recording::new());
    let record = || {
        let mut command = recording.record(&[], &program.path);
        command.env_remove("OMP_TARGET_OFFLOAD");
        command
    };
    run(record().arg("register_for_amd")).success().says(&["such as an AMD GPU. Tools get none of its events"]);
    run(record().env("OFFLOAD_GCC_OPENMP", "libgomp"))
        .success()
        .says(&["among them: OFFLOAD_GCC_OPENMP is set to libgomp"]);
}

#[test]
fn an_unknown_map_kind_stops_the_program() {
    run(Binary::gcc_openmp(PROGRAM, &[]).on_offload().arg("use_a_new_kind")).exits(1).says(&[
        "target data entry at ",
        "where.c:",
        "map kind 0x7b",
        "OFFLOAD_GCC_OPENMP=libgomp",
    ]);
}

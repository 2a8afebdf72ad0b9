//! What `record` and `check` say of a run that put no work on a device.

use crate::support::recording::Recording;
use crate::support::{Binary, Clang, gnu, offload, run, scratch, source};

const IDLE: &str = "command/idle.c";

#[track_caller]
fn both_say(program: &Binary, reason: &str) {
    run(&mut Recording::new().record(&[], &program.path)).success().says(&["no kernel or copy among them: ", reason]);
    run(offload().arg("check").arg(&program.path)).success().says(&["no kernel ran on a device: ", reason]);
}

fn by_gcc(flags: &[&str]) -> Binary {
    Binary::from(gnu(&source(IDLE)).args(["-fopenmp", "-foffload=disable"]).args(flags))
}

#[test]
fn a_build_without_device_code_is_named() {
    both_say(&Binary::from(Clang::V22.plain(&source(IDLE)).arg("-fopenmp")), "build it with -fopenmp-targets");
    both_say(&by_gcc(&["-DHOST_ONLY"]), "gcc found no target construct in it");
    both_say(&Binary::from(&mut gnu(&source(IDLE))), "itself has no OpenMP or OpenACC");
}

#[test]
fn a_right_build_is_not_blamed() {
    let library = by_gcc(&["-DLIBRARY", "-shared", "-fPIC"]);
    let folder = scratch();
    let main = folder.path().join("main.c");
    std::fs::write(&main, "int work(int); int main(int count, char **arguments) { return work(count); }").unwrap();
    let with_library = Binary::from(gnu(&main).arg(library.name()));
    for program in [Binary::program(IDLE), by_gcc(&[]), with_library] {
        both_say(&program, "but this run reached no kernel");
    }
}

#[test]
fn a_static_libgomp_is_named() {
    both_say(&by_gcc(&["-static"]), "is linked statically");
    both_say(&by_gcc(&["-l:libgomp.a"]), "has libgomp linked into it");
}

#[test]
fn a_setting_is_named_if_it_concerns_the_program() {
    let program = Binary::program(IDLE);
    let with = |name, value| {
        let recording = Recording::new();
        run(recording.record(&[], &program.path).env_remove("OMP_TARGET_OFFLOAD").env(name, value)).success()
    };
    with("OMP_TARGET_OFFLOAD", " Disabled").says(&["OMP_TARGET_OFFLOAD is set to disabled"]);
    with("OFFLOAD_CPU_DEVICES", "0").says(&["OFFLOAD_CPU_DEVICES is set to 0"]);
    with("ACC_DEVICE_TYPE", "host").says(&["but this run reached no kernel"]);
}

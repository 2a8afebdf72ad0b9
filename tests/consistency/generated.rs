//! Programs made from seeds, on CPU devices. `OFFLOAD_TEST_SEEDS=100` tries that many of each kind.

use crate::support::recording::{Recording, final_memory, kernels};
use crate::support::{Binary, flags, gnu, run, scratch};
use generator::Language::{self, OpenAcc, OpenMp};
use generator::recipe::{Recipe, SETTING};
use std::path::Path;
use std::process::Command;

fn check(languages: &'static [Language], build: fn(&Path) -> Binary) {
    for seed in 0..std::env::var("OFFLOAD_TEST_SEEDS").map_or(3, |count| count.parse().unwrap()) {
        let recipe = Recipe { seed, languages, devices: 3, shares_devices: true };
        println!("{recipe:?}");
        let (program, folder) = (recipe.program(), scratch());
        let source = folder.path().join("generated.c");
        std::fs::write(&source, program.source).unwrap();
        let binary = build(&source);
        for options in [&["-q"][..], &["-q", "--buffers"], &["-q", "--plugin-events"]] {
            let recording = Recording::new();
            run(recording.record(options, &binary.path).envs([SETTING])).passed();
            assert_eq!(kernels(&recording.consistent()), program.kernels);
        }
        let recording = Recording::new();
        let option = ["--buffers", "--plugin-events", "--advise"][seed as usize % 3];
        run(recording.record_with_pauses(&["-q", option], &binary.path).envs([SETTING])).passed();
        let report = recording.consistent_but_paused();
        assert!((1..program.kernels).contains(&kernels(&report)) && final_memory(&report) == 0, "{report}");
    }
}

fn by_gcc(source: &Path, language: &str) -> Command {
    let mut gcc = gnu(source);
    gcc.args(flags(&["gcc", language]));
    gcc
}

#[test]
fn openmp() {
    check(&[OpenMp], |source| Binary::program(source.to_str().unwrap()));
}

#[test]
fn openacc() {
    check(&[OpenAcc], |source| Binary::for_libgomp(source.to_str().unwrap(), &[]));
}

#[test]
fn both() {
    check(&[OpenMp, OpenAcc], |source| Binary::mixed(source, source));
}

#[test]
fn gcc_openmp() {
    check(&[OpenMp], |source| Binary::from(&mut by_gcc(source, "--openmp")));
}

#[test]
fn gcc_openmp_and_openacc() {
    check(&[OpenMp, OpenAcc], |source| {
        let openacc = Binary::from(by_gcc(source, "--openacc").arg("-c"));
        Binary::from(by_gcc(source, "--openmp").arg(openacc.name()))
    });
}

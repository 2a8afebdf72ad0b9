//! Programs made from seeds, on CPU devices. `OFFLOAD_TEST_SEEDS=100` tries that many of each kind.

use crate::support::recipe::Language::{self, OpenAcc, OpenMp};
use crate::support::recipe::{Recipe, SETTING};
use crate::support::recording::{Recording, kernels};
use crate::support::{Binary, run, scratch};

fn check(languages: &'static [Language]) {
    for seed in 0..std::env::var("OFFLOAD_TEST_SEEDS").map_or(3, |count| count.parse().unwrap()) {
        let recipe = Recipe { seed, languages, devices: 3, shares_devices: true };
        println!("{recipe:?}");
        let (program, folder) = (recipe.program(), scratch());
        let source = folder.path().join("generated.c");
        std::fs::write(&source, program.source).unwrap();
        let binary = match languages {
            [OpenMp] => Binary::program(source.to_str().unwrap()),
            [OpenAcc] => Binary::for_libgomp(source.to_str().unwrap(), &[]),
            _ => Binary::mixed(&source, &source),
        };
        for options in [&["-q"][..], &["-q", "--buffers"]] {
            let recording = Recording::new();
            run(recording.record(options, &binary.path).envs([SETTING])).passed();
            assert_eq!(kernels(&recording.consistent()), program.kernels);
        }
    }
}

#[test]
fn openmp() {
    check(&[OpenMp]);
}

#[test]
fn openacc() {
    check(&[OpenAcc]);
}

#[test]
fn both() {
    check(&[OpenMp, OpenAcc]);
}

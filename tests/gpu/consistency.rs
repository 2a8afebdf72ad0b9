//! The consistency suite on the GPU back ends, where device times come late and on other threads.

use crate::gpu_support::{GFX90A, Program, SM_90, TWO_GPUS};
use crate::support::paths::shared_headers;
use crate::support::recording::{Recording, final_memory, kernels, rows};
use crate::support::{Binary, gnu, run, scratch};
use drivers::{Build, Release};
use generator::Language::{self, OpenAcc, OpenMp};
use generator::recipe::{Recipe, SETTING};
use serde_json::{Value, json};
use std::path::Path;

/// Gives the report, whose first devices are GPUs with times of their own.
fn recorded(build: Build, program: &Path, settings: &[(&str, &str)]) -> Value {
    let (release, kind) = if build == GFX90A { (Release::Rocm6, "hip") } else { (Release::Cuda13, "cuda") };
    let [as_plugin, report] = [&["-q", "--plugin-events"][..], &["-q"]].map(|options| {
        let recording = Recording::new();
        let mut command = recording.record(options, program);
        command.envs(settings.iter().copied());
        run(command.env("LD_LIBRARY_PATH", release.folder()).envs(TWO_GPUS).env("KMP_WARNINGS", "0")).passed();
        assert!(!recording.run(&["verify"]).success().stdout.contains(" 0 of them device records"));
        let report = recording.consistent();
        assert!(rows(&report, "devices").iter().any(|device| device["name"].as_str().unwrap().starts_with(kind)));
        report
    });
    assert_eq!(kernels(&as_plugin), kernels(&report));
    report
}

fn written(build: Build, names: &[&str]) {
    for name in names {
        assert!(kernels(&recorded(build, &Program::new(build, name).path, &[])) > 0);
    }
}

/// With both languages, OpenACC has CPU devices under the numbers that OpenMP has GPUs under.
fn generated(build: Build, languages: &'static [Language]) {
    for seed in 0..std::env::var("OFFLOAD_TEST_SEEDS").map_or(1, |count| count.parse().unwrap()) {
        let recipe = Recipe { seed, languages, devices: 2, shares_devices: false };
        println!("{recipe:?}");
        let (program, folder) = (recipe.program(), scratch());
        let (file, path) = (folder.path().join("generated.c"), folder.path().join("generated"));
        std::fs::write(&file, program.source).unwrap();
        let mut flags = vec!["-D_GNU_SOURCE=".to_owned(), format!("-I{}", shared_headers().display())];
        build.twin(&file, &flags, &path).unwrap();
        let other = (languages.len() > 1)
            .then(|| Binary::from(gnu(&file).args(["-c", "-fPIC", "-fopenacc", "-foffload=disable"])));
        if let Some(object) = &other {
            flags.extend(
                [object.name(), "-lomp", "-lomptarget", "/usr/lib/x86_64-linux-gnu/libgomp.so.1"].map(str::to_owned),
            );
        }
        build.program(&file, &flags, &path).unwrap();
        assert_eq!(kernels(&recorded(build, &path, &[SETTING])), program.kernels);

        let (recording, release) = (Recording::new(), if build == GFX90A { Release::Rocm6 } else { Release::Cuda13 });
        let mut command = recording.record_with_pauses(&["-q"], &path);
        command.env("LD_LIBRARY_PATH", release.folder()).envs(TWO_GPUS).envs([SETTING, ("KMP_WARNINGS", "0")]);
        run(&mut command).passed();
        let report = recording.consistent_but_paused();
        assert!((1..program.kernels).contains(&kernels(&report)) && final_memory(&report) == 0, "{report}");
    }
}

const OPENMP: [&str; 5] = ["gpu/globals.c", "gpu/constructors.cpp", "gpu/structs.c", "gpu/nowait.c", "gpu/devices.c"];

#[test]
fn openmp_on_cuda() {
    written(SM_90, &OPENMP);
    generated(SM_90, &[OpenMp]);
}

#[test]
fn openmp_on_hip() {
    written(GFX90A, &OPENMP);
    generated(GFX90A, &[OpenMp]);
}

#[test]
fn openacc_on_cuda() {
    written(Build::Nvptx, &["gpu/openacc.c", "openacc/data.c", "openacc/attach.cpp"]);
    generated(Build::Nvptx, &[OpenAcc]);
}

#[test]
fn gccs_openmp_on_cuda() {
    written(Build::NvptxOpenMp, &["gpu/gcc_openmp.c"]);
}

#[test]
fn both_languages() {
    generated(SM_90, &[OpenMp, OpenAcc]);
    generated(GFX90A, &[OpenMp, OpenAcc]);
}

#[test]
fn openacc_devices_of_two_types_stay_apart() {
    let report = recorded(Build::Nvptx, &Program::new(Build::Nvptx, "gpu/device_types.c").path, &[]);
    let devices = rows(&report, "devices").iter().map(|device| json!([device["name"], device["kernels"]["calls"]]));
    // `finish()` runs one more kernel.
    assert_eq!(Value::from_iter(devices), json!([["cuda", 4], ["cpu", 5]]));
}

//! The generated programs on the drivers' doubles, whose streams do their work as late as they may.

use crate::gpu_support::{GFX90A, SM_90};
use crate::support::generated::{Language, Runner, check};
use crate::support::offload;
use crate::support::paths::shared_headers;
use drivers::{Build, Release};
use std::path::Path;

fn on_double(name: &'static str, build: Build, release: Release, file: &Path) -> Runner {
    // Optimising takes clang four times as long.
    let level = if build == Build::Nvptx { "-O1" } else { "-O0" };
    let (include, program) = (format!("-I{}", shared_headers().display()), file.with_file_name(name));
    let flags = ["-g", level, "-D_GNU_SOURCE=", &include];
    build.program(file, &flags, &program).unwrap();
    build.twin(file, &flags, &program).unwrap();
    Runner::new(name, move || {
        let mut command = offload();
        command.args(["run", "--"]).arg(&program).env("LD_LIBRARY_PATH", release.folder());
        command.env("DOUBLE_CUDA", "sm_90,sm_90,sm_90").env("DOUBLE_HIP", "gfx90a,gfx90a,gfx90a");
        // Work that is already as late as it may be needs no delay.
        command.env("OMP_TARGET_OFFLOAD", "mandatory").env("WITHOUT_DELAYS", "1");
        command
    })
}

#[test]
fn openmp() {
    check(Language::OpenMp, |file| {
        vec![on_double("cuda", SM_90, Release::Cuda13, file), on_double("hip", GFX90A, Release::Rocm6, file)]
    });
}

#[test]
fn openacc() {
    check(Language::OpenAcc, |file| vec![on_double("cuda", Build::Nvptx, Release::Cuda13, file)]);
}

//! Advice on the GPU back ends, where a download lands after its callbacks have ended.

use crate::gpu_support::{GFX90A, Program, SM_90};
use crate::support::advice::is_as_its_comments_say;
use drivers::{Build, Release};

fn advised(build: Build, name: &str, threads: u64) {
    let (program, release) =
        (Program::new(build, name), if build == GFX90A { Release::Rocm6 } else { Release::Cuda13 });
    is_as_its_comments_say(name, &program.path, threads, |command| {
        command.env("LD_LIBRARY_PATH", release.folder()).env("KMP_WARNINGS", "0").env("DOUBLE_PAGEABLE", "deferred");
    });
}

#[test]
fn openmp() {
    advised(SM_90, "advice/arrays.c", 3);
    advised(SM_90, "advice/routines.c", 1);
    advised(GFX90A, "advice/structs.cpp", 3);
}

#[test]
fn openacc() {
    advised(Build::Nvptx, "advice/arrays.c", 3);
    advised(Build::Nvptx, "advice/queues.c", 1);
}

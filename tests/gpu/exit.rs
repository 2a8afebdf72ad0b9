//! Offloading while the program exits. A driver ends in an exit handler that is newer than the program's.

use crate::gpu_support::{GFX90A, Program, SM_90};
use drivers::Build;

#[test]
fn earlier_destructors_and_handlers_can_offload() {
    for build in [SM_90, GFX90A, Build::Nvptx, Build::NvptxOpenMp] {
        let program = Program::new(build, "gpu/at_exit.cpp");
        for first_use in ["main", "handler"] {
            let (output, log) = program.on_offload().args(&[first_use]).logged();
            let output = output.success();
            assert_eq!((&*output.stdout, &*output.stderr), ("handler 7\ndestructor 7\n", ""), "{build:?}");
            assert!(log.launches().len() >= 2 && log.has_ended(), "{build:?}");
        }
        let (output, log) = program.on_offload().args(&["nowhere"]).logged();
        output.success();
        assert_eq!(log.calls(), [""; 0], "{build:?}");
    }
}

#[test]
fn the_program_may_start_the_driver_itself() {
    for build in [SM_90, Build::Nvptx] {
        let output = Program::with_flags(build, "gpu/at_exit.cpp", &["-DWITH_DRIVER"]).on_offload().run();
        assert_eq!(output.success().stdout, "handler 7\ndestructor 7\n", "{build:?}");
    }
}

#[test]
fn memory_can_be_released_after_the_drivers_end() {
    for build in [SM_90, Build::Nvptx, Build::NvptxOpenMp] {
        let library = Program::with_flags(build, "gpu/late_release.c", &["-DLIBRARY", "-shared", "-fPIC"]);
        let output = Program::new(build, "gpu/late_release.c").on_offload().args(&[library.name()]).run().success();
        assert!(output.stdout.ends_with("0 failed\nreleased\n") && !output.stderr.contains("offload:"), "{build:?}");
    }
}

#[test]
fn target_tasks_finish_before_the_driver_ends() {
    for build in [SM_90, GFX90A] {
        for arguments in [&[][..], &["with the device started"]] {
            let (output, log) = Program::new(build, "gpu/unfinished.c").on_offload().args(arguments).logged();
            let output = output.success();
            assert_eq!((&*output.stdout, &*output.stderr, log.launches().len()), ("20\n", "", 20), "{build:?}");
        }
    }
}

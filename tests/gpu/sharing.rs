//! Programs that call CUDA or HIP themselves, beside their directives.

use crate::gpu_support::{GFX90A, Program, SM_90, TWO_GPUS};
use crate::support::{LIBDIR, scratch};
use drivers::{Build, Release};

#[test]
fn gccs_work_is_ordered_with_the_default_stream() {
    for build in [Build::Nvptx, Build::NvptxOpenMp] {
        let program = Program::new(build, "gpu/default_stream.c");
        for pageable in ["staged", "deferred"] {
            program.on_offload().env("DOUBLE_PAGEABLE", pageable).run().passed();
        }
        program.on_peer().args(&["keep"]).run().success();
    }
}

#[test]
fn other_programs_keep_streams_that_wait_for_nothing() {
    let (folder, recorder) = (scratch(), LIBDIR.join("liboffload-recorder.so"));
    let openacc = Program::new(Build::Nvptx, "gpu/openacc.c");
    let recorded = openacc.with_tools(&[recorder.to_str().unwrap()]).env("OFFLOAD_TRACE", folder.path().join("trace"));
    for session in [openacc.on_offload(), recorded, Program::new(SM_90, "gpu/interop.c").on_offload()] {
        let (output, log) = session.logged();
        output.passed();
        assert_eq!(log.kinds_of_streams(), ["NonBlocking"].into());
    }
}

#[test]
fn a_context_that_the_program_created_stays_current() {
    for build in [SM_90, Build::Nvptx, Build::NvptxOpenMp] {
        let program = Program::new(build, "gpu/own_context.c");
        program.on_offload().run().passed();
        let after_its_end = program.on_offload().args(&["go on"]).run();
        if build == SM_90 {
            after_its_end.passed();
        } else {
            after_its_end.exits(1).says(&["which the program has destroyed"]);
        }
    }
}

#[test]
fn cudas_device_follows_the_constructs_and_hips_does_not() {
    let cuda = Program::new(SM_90, "gpu/current_device.c");
    cuda.on_offload().envs(&TWO_GPUS).run().passed();
    for release in [Release::Rocm6, Release::Rocm7] {
        let hip = Program::with_flags(GFX90A, "gpu/current_device.c", &["-DFOR_HIP"]).on_driver(release);
        hip.on_offload().envs(&TWO_GPUS).run().passed_in(&LIBDIR);
    }
}

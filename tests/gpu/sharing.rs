//! Programs that call CUDA or HIP themselves, beside their directives.

use crate::gpu_support::{Program, SM_90};
use crate::support::{LIBDIR, scratch};
use drivers::Build;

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

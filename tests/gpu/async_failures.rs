//! Queued work fails, and the program does not wait for that queue. It must hear of the failure all the same.

use crate::gpu_support::{Program, Session, cubin};
use crate::support::c_interface::with_own_header;
use drivers::{Build, Cuda, Release};

#[test]
fn openacc_stops_at_whatever_learns_of_the_failure() {
    let program = Program::new(Build::Nvptx, "gpu/async_failure.c");
    let refusal = ("DOUBLE_FAIL", "cuMemcpyDtoHAsync_v2:1", "CUDA_ERROR_UNKNOWN");
    let fault = ("DOUBLE_FAULT", "main:1", "CUDA_ERROR_ILLEGAL_ADDRESS");
    for (setting, value, error) in [refusal, fault] {
        for (next, place, status) in [
            ("free", "acc_free", 1),
            ("shutdown", "acc_shutdown", 1),
            ("other queue", "acc_wait", 1),
            ("poll", "acc_async_test", 1),
            ("exit", "at the program's end", 1),
            ("exit with 7", "at the program's end", 7),
        ] {
            let output =
                program.on_offload().args(&[next]).env(setting, value).run().exits(status).says(&[place, error]);
            assert_eq!((&*output.stdout, output.stderr.lines().count()), ("submitted\n", 1), "{output:?}");
        }
    }
}

#[test]
fn a_driver_that_has_ended_before_the_program_is_no_failure() {
    let session = Program::new(Build::Nvptx, "gpu/async_failure.c").on_offload().args(&["exit"]);
    assert_eq!(
        session.env("DOUBLE_FAIL", "cuEventSynchronize:1+:4,cuStreamSynchronize:1+:4").run().success().stderr,
        ""
    );
}

#[test]
fn the_c_interface_reports_a_failure_at_shutdown_at_the_latest() {
    let (program, image) = (with_own_header("c_interface/async_failure.c"), cubin(Cuda::V13));
    for asker in ["other GPU", "event", "nobody", "nobody, and destroyed"] {
        let session = Session::new(program.on_offload(), &[Release::Cuda13.folder()]).args(&[asker]);
        let session = session.envs(&[("DOUBLE_CUDA", "sm_90,sm_90"), ("DOUBLE_FAULT", "add:1")]);
        session.env("TEST_IMAGE", &image.path).run().passed();
    }
}

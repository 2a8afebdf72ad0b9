//! The core's C interface on a GPU, beside LLVM's liboffload.

use crate::gpu_support::{Session, VERSION_5, cubin};
use crate::support::c_interface::{PARTS, for_llvm, for_offload, host_kernels, kernels, with_own_header};
use crate::support::{Binary, LLVM_LIBRARIES};
use drivers::{Cuda, Release};
use std::process::Command;

#[test]
fn a_gpu_answers_as_on_llvm() {
    let (program, image) = (for_llvm(), cubin(Cuda::V13));
    let on = |session: Session| session.args(&["gpu"]).args(&PARTS).env("TEST_IMAGE", &image.path);
    let theirs = on(Session::new(program.alone(), &[Release::Cuda13.folder(), LLVM_LIBRARIES.as_ref()]));
    let theirs = theirs.env("DOUBLE_PAGEABLE", "staged").env("DOUBLE_CONTEXTS", "inferred").run();
    let ours = on(Session::new(program.on_offload(), &[Release::Cuda13.folder()])).run();
    assert_eq!(ours.passed().stdout, theirs.passed_in(LLVM_LIBRARIES.as_ref()).stdout);
}

#[test]
fn a_callbacks_wait_for_the_work_behind_it_is_refused() {
    let program = with_own_header("c_interface/callbacks.c");
    for release in [Release::Cuda13, Release::Rocm7] {
        Session::new(program.on_offload(), &[release.folder()]).args(&["gpu"]).run().passed();
    }
}

#[test]
fn a_replay_that_nobody_listens_to_is_one_of_the_drivers_graphs() {
    let (program, twin) = (for_offload(), host_kernels());
    let amd_flags = ["--target=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib", "-nostdlib", "-O1", VERSION_5[0]];
    let (nvidia, amd) = (cubin(Cuda::V12), Binary::from(Command::new("clang-22").args(amd_flags).arg(kernels("c"))));
    for (release, image, launcher, launches) in [
        (Release::Cuda12, &nvidia, "cuGraphLaunch", 3),
        (Release::Rocm7, &amd, "hipGraphLaunch", 3),
        (Release::Rocm5, &amd, "hipGraphLaunch", 0),
    ] {
        let session = Session::new(program.on_offload(), &[release.folder()]).args(&["gpu"]);
        let session = session.envs(&[("DOUBLE_CUDA", "sm_90,sm_90"), ("DOUBLE_HIP", "gfx90a,gfx90a")]);
        let (output, log) = session.env("TEST_IMAGE", &image.path).env("DOUBLE_TWINS", &twin.path).logged();
        output.passed();
        assert_eq!(log.count(launcher), launches, "{release:?}");
    }
}

//! What HIP does in another way than CUDA, or than the HSA interface that LLVM uses.

use crate::gpu_support::{GFX90A, Program, TWO_GPUS, VERSION_5};
use crate::support::LIBDIR;
use drivers::Release;

#[test]
fn constructors_know_their_device_and_destructors_run_at_exit() {
    let program = Program::with_flags(GFX90A, "gpu/constructors.cpp", &["-DKNOWS_ITS_DEVICE"]);
    let (output, log) = program.on_offload().envs(&TWO_GPUS).logged();
    output.passed();
    let count = |kernel: &str| log.launches().iter().filter(|launch| launch["launch"] == kernel).count();
    assert_eq!([count("amdgcn.device.init"), count("amdgcn.device.fini")], [2, 2]);
}

#[test]
fn a_kernel_whose_need_is_not_known_gets_llvms_stack() {
    let stack = |name, settings: &[(&str, &str)]| {
        let (output, log) = Program::new(GFX90A, name).on_offload().envs(settings).logged();
        output.passed();
        log.launches()[0]["stack"].clone()
    };
    assert_eq!(stack("gpu/indirect.c", &[]), 16384);
    assert_eq!(stack("gpu/indirect.c", &[("LIBOMPTARGET_STACK_SIZE", "4096")]), 4096);
    assert_eq!(stack("gpu/firstprivate.c", &[]), 1024);

    let old = Program::with_flags(GFX90A, "gpu/constructors.cpp", &VERSION_5).on_driver(Release::Rocm5);
    old.on_offload().run().passed_in(&LIBDIR).says(&["has only HIP's own stack"]);
}

#[test]
fn a_grid_has_fewer_than_2_to_the_32_threads() {
    let session = Program::new(GFX90A, "gpu/many_teams.c").on_offload().env("DOUBLE_KERNELS", "skipped");
    let (output, log) = session.logged();
    output.success();
    let launch = log.launches()[0];
    assert_eq!([&launch["grid"][0], &launch["block"][0]], [u32::MAX / 256, 256]);
}

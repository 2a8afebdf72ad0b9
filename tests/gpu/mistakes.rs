//! Bad input: each kind has a message of its own, and a program that can go on does.

use crate::gpu_support::{GFX90A, LIMITS, Program, SM_90, Session, VERSION_5, with_cpu_code};
use crate::support::{Binary, Output, place};
use drivers::{Build, Cuda, Release, toolkit};
use std::path::Path;

const WHERE: &str = "gpu/where.c";
const ON_HOST: &str = "0 devices, ran on the host, got 7\n";

#[track_caller]
fn prints(output: Output, expected: &str) -> Output {
    let output = output.success();
    assert_eq!(output.stdout, expected, "{}", output.stderr);
    output
}

/// A program for the GPU alone stops or uses the host, as it is told, and one with CPU code uses the CPU devices.
#[track_caller]
fn leaves_no_gpu(build: Build, arrange: impl Fn(Session) -> Session, cause: &[&str]) {
    let program = Program::new(build, WHERE);
    let stopped = arrange(program.on_offload()).run().exits(1).says(cause).says(&[&place(WHERE, "region")]);
    assert_eq!(stopped.stdout, "");
    prints(arrange(program.on_offload()).env("OMP_TARGET_OFFLOAD", "default").run(), ON_HOST).says(cause);
    prints(arrange(with_cpu_code(build).on_offload()).run(), "4 devices, ran on a device, got 7\n");
}

#[test]
fn no_driver() {
    // This machine may have a real driver, so the library that is found first is not one.
    let folder = crate::support::scratch();
    for name in ["libcuda.so.1", "libamdhip64.so.5", "libamdhip64.so.6", "libamdhip64.so.7", "libamdhip64.so"] {
        std::fs::write(folder.path().join(name), "").unwrap();
    }
    let hide = |session: Session| session.libraries(&[folder.path()]);
    leaves_no_gpu(SM_90, hide, &["there is no cuda driver", "libcuda.so.1", "install NVIDIA's driver"]);
    leaves_no_gpu(GFX90A, hide, &["there is no hip driver", "libamdhip64.so", "install ROCm"]);
}

#[test]
fn a_library_that_is_no_whole_driver() {
    let stubs = toolkit::cuda(Cuda::V13).join("lib64/stubs");
    leaves_no_gpu(SM_90, |session| session.libraries(&[&stubs]), &["the cuda driver does not start", "cuInit"]);

    let (other, folder) = (Binary::tool(&crate::support::source("gpu/add_one.c"), &[]), crate::support::scratch());
    std::os::unix::fs::symlink(&other.path, folder.path().join("libcuda.so.1")).unwrap();
    leaves_no_gpu(SM_90, |session| session.libraries(&[folder.path()]), &["the cuda driver lacks cuInit"]);
}

#[test]
fn no_device() {
    let none = |session: Session| session.env("DOUBLE_CUDA", "").env("DOUBLE_HIP", "");
    leaves_no_gpu(SM_90, none, &["the cuda driver finds no GPU", "CUDA_ERROR_NO_DEVICE"]);
    leaves_no_gpu(GFX90A, none, &["the hip driver finds no GPU", "hipErrorInvalidDevice"]);
}

#[test]
fn no_device_on_the_real_hip_runtime() {
    // These hide any GPU that this machine has.
    let real = |session: Session| {
        session
            .libraries(&[Path::new("/usr/lib/x86_64-linux-gnu")])
            .env("HIP_VISIBLE_DEVICES", "-1")
            .env("ROCR_VISIBLE_DEVICES", "-1")
    };
    leaves_no_gpu(GFX90A, real, &["the hip driver finds no GPU", " gave hipError"]);
}

#[test]
fn a_driver_that_does_not_match_its_kernel_module() {
    let mismatch = |session: Session| session.env("DOUBLE_FAIL", "cuInit:1+:803");
    leaves_no_gpu(SM_90, mismatch, &["the cuda driver does not start", "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"]);
}

#[test]
fn an_image_for_another_gpu() {
    let other = |session: Session| session.env("DOUBLE_CUDA", "sm_80").env("DOUBLE_HIP", "gfx908");
    leaves_no_gpu(SM_90, other, &["cuda:0 is an sm_80", "built for sm_90", "--offload-arch=sm_80"]);
    leaves_no_gpu(GFX90A, other, &["hip:0 is an gfx908", "built for gfx90a", "--offload-arch=gfx908"]);
}

#[test]
fn an_image_that_is_too_new_for_the_driver() {
    let program = Program::new(SM_90, WHERE).on_driver(Release::Cuda12);
    program.on_offload().run().exits(1).says(&["cuda:0", "too new for a driver of CUDA 12.4", "--cuda-path"]);
    let output = program.on_offload().env("OMP_TARGET_OFFLOAD", "default").run();
    prints(output, "1 devices, ran on the host, got 7\n").says(&["CUDA_ERROR_INVALID_IMAGE"]);
}

#[test]
fn a_code_object_that_is_too_new_for_rocm() {
    let on_rocm_5 = |flags| Program::with_flags(GFX90A, WHERE, flags).on_driver(Release::Rocm5).on_offload().run();
    on_rocm_5(&[]).exits(1).says(&["version 6, which needs ROCm 6.3, and this is ROCm 5.2", VERSION_5[0]]);
    prints(on_rocm_5(&VERSION_5), "1 devices, ran on a device, got 7\n");
}

#[test]
fn a_generic_target_is_for_the_processors_that_llvm_lists() {
    let flags = ["--no-offload-arch=gfx90a", "--offload-arch=gfx9-4-generic"];
    let on = |gpu| Program::with_flags(GFX90A, WHERE, &flags).on_offload().env("DOUBLE_HIP", gpu).run();
    prints(on("gfx950"), "1 devices, ran on a device, got 7\n");
    on("gfx90a").exits(1).says(&["built for gfx9-4-generic", "--offload-arch=gfx90a"]);
}

#[test]
fn an_image_that_is_only_bitcode() {
    for build in [SM_90, GFX90A] {
        let program = Program::with_flags(build, WHERE, &["-fopenmp-target-jit"]);
        program.on_offload().run().exits(1).says(&["bitcode", "-fopenmp-target-jit"]);
        let output = program.on_offload().env("OMP_TARGET_OFFLOAD", "default").run().success().says(&["bitcode"]);
        assert!(output.stdout.ends_with("ran on the host, got 7\n"), "{}", output.stdout);
    }
}

#[test]
fn out_of_memory() {
    for (build, device, error) in
        [(SM_90, "cuda:0", "CUDA_ERROR_OUT_OF_MEMORY"), (GFX90A, "hip:0", "hipErrorOutOfMemory")]
    {
        let mapping =
            |bytes| Program::new(build, WHERE).on_offload().env("DOUBLE_MEMORY", "50000000").args(&[bytes]).run();
        let cause = [&format!("device {device} is out of memory: 60000000 bytes for 'buffer[0:size]'"), error];
        mapping("60000000").exits(1).says(&cause).says(&[&place(WHERE, "region")]);
        // No rounding up by a pool may refuse what fits.
        prints(mapping("49000000"), "1 devices, ran on a device, got 7\n");
    }
}

#[test]
fn a_kernel_fault() {
    for (build, name, device, error) in [
        (SM_90, WHERE, "cuda:0", "CUDA_ERROR_ILLEGAL_ADDRESS"),
        (SM_90, "gpu/nowait.c", "cuda:0", "CUDA_ERROR_ILLEGAL_ADDRESS"),
        (Build::Nvptx, "gpu/openacc.c", "cuda:0", "CUDA_ERROR_ILLEGAL_ADDRESS"),
    ] {
        // The host cannot take over, since the kernel may have done part of its work.
        let session = Program::new(build, name).on_offload().env("OMP_TARGET_OFFLOAD", "default");
        let output = session.env("DOUBLE_FAULT", "*:1").run().exits(1);
        let output = output.says(&[&format!("a kernel faulted on device {device}"), error, &format!("{name}:")]);
        assert_eq!(output.stdout, "");
    }
}

#[test]
fn limits_that_the_driver_cannot_set() {
    let session = Program::with_flags(GFX90A, "gpu/limits.c", &VERSION_5).on_driver(Release::Rocm5).on_offload();
    session.envs(&LIMITS).run().exits(1).says(&["hipDeviceSetLimit"]);
}

#[test]
fn openacc_without_a_gpu() {
    let program = Program::new(Build::Nvptx, "openacc/data.c");
    let none = || program.on_offload().env("DOUBLE_CUDA", "");
    none().env("ACC_DEVICE_TYPE", "nvidia").run().exits(1).says(&["acc compute construct", "CUDA_ERROR_NO_DEVICE"]);
    none().run().passed_in(&crate::support::LIBDIR);
}

/// A cubin does not name its compiler, but the executable does.
#[test]
fn code_from_a_newer_clang_is_not_run() {
    let program = Program::with_flags(SM_90, "openmp/newer_abi.c", &["-DCOMMENT=\"clang version 24.1.0\""]);
    program.on_offload().args(&["region"]).run().exits(1).says(&["built by clang 24"]);
}

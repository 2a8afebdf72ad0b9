//! flang's images for GPUs load, and their kernels are launched as their clauses say.

use crate::gpu_support::Session;
use crate::support::{Binary, flang, source};
use drivers::{Clang, Cuda, Release, toolkit};
use serde_json::json;

fn build(name: &str, architecture: &str, vendor: &str) -> Binary {
    let path =
        format!("{}:{}", toolkit::cuda_keeping_ptx(Cuda::V13).join("bin").display(), std::env::var("PATH").unwrap());
    let mut compiler = flang(&source(name));
    compiler.args(["-g0", "-fopenmp", &format!("--offload-arch={architecture}"), "-nogpulib", "-Xoffload-linker"]);
    compiler.arg(toolkit::device_runtime(Clang::V22).join(format!("libomptarget-{vendor}.bc"))).env("PATH", &path);
    Binary::from(&mut compiler)
}

#[test]
fn sixty_four_of_its_deferred_regions_run_at_once() {
    let program = build("gpu/in_flight.f90", "sm_90", "nvptx");
    assert_eq!(Session::new(program.on_offload(), &[Release::Cuda13.folder()]).run().success().stdout, "4096\n");
}

#[test]
fn its_kernels_are_launched_on_both_vendors_gpus() {
    for (architecture, vendor, release) in [("sm_90", "nvptx", Release::Cuda13), ("gfx90a", "amdgpu", Release::Rocm6)] {
        let program = build("gpu/fortran_kernels.f90", architecture, vendor);
        let (output, log) = Session::new(program.on_offload(), &[release.folder()]).logged();
        let output = output.success();
        // The kernels for AMD have no twins, and so no effect.
        let total = if release == Release::Cuda13 { "500500\n" } else { "0\n" };
        assert_eq!((&*output.stdout, &*output.stderr), (total, ""));
        let [plain, reduction] = log.launches()[..] else { panic!("{architecture}: not two launches") };
        assert_eq!((&plain["grid"], &plain["block"]), (&json!([5, 1, 1]), &json!([64, 1, 1])));
        assert!(plain["before"][1].as_str().unwrap().starts_with(&"07000000".repeat(4)), "{plain}");
        assert!(reduction["launch_environment"].is_object(), "{reduction}");
    }
}

//! Which devices a program gets, and `offload devices`.

use crate::gpu_support::{Program, SM_90, Session, TWO_GPUS, with_cpu_code};
use crate::support::{Binary, offload};
use drivers::Release;
use serde_json::{Value, json};

fn devices(arguments: &[&str], releases: [Release; 2]) -> Session {
    Session::new(offload(), &releases.map(Release::folder)).args(&["devices"]).args(arguments)
}

#[test]
fn the_command_lists_the_gpus_of_both_vendors_without_starting_them() {
    let (output, log) =
        devices(&["--json"], [Release::Cuda12, Release::Rocm7]).env("DOUBLE_CUDA", "sm_90,sm_80").logged();
    let listing: Value = serde_json::from_str(&output.success().stdout).unwrap();
    let fields = ["kind", "architecture", "compute_units", "memory_bytes", "driver_version"];
    let gpus: Vec<_> = (0..3).map(|index| json!(fields.map(|field| &listing["devices"][index][field]))).collect();
    let expected = json!([
        ["cuda", "sm_90", 132, 16_u64 << 30, "12.4"],
        ["cuda", "sm_80", 132, 16_u64 << 30, "12.4"],
        ["hip", "gfx90a:sramecc+:xnack-", 104, 16_u64 << 30, "7.0"],
    ]);
    assert_eq!(
        (json!(gpus), &listing["devices"][3]["kind"], &listing["absent"]),
        (expected, &json!("cpu"), &json!([]))
    );
    assert_ne!(listing["devices"][0]["uid"], listing["devices"][1]["uid"]);
    assert_eq!(log.count("cuDevicePrimaryCtxRetain") + log.count("hipSetDevice"), 0);

    let table = devices(&[], [Release::Cuda13, Release::Rocm5]).run().success().stdout;
    let row = |device| table.lines().find(|line| line.starts_with(device)).unwrap_or_else(|| panic!("{table}"));
    assert!(row("cuda:0").ends_with("Double of sm_90 (sm_90, driver 13.0)") && row("hip:0").ends_with("driver 5.2)"));
}

#[test]
fn the_command_says_why_a_back_end_is_absent_and_what_to_do() {
    let session =
        devices(&[], [Release::Cuda13, Release::Rocm6]).env("DOUBLE_HIP", "").env("DOUBLE_FAIL", "cuInit:1:803");
    let output = session.run().success();
    let output = output.says(&["CUDA_ERROR_SYSTEM_DRIVER_MISMATCH", "kernel module", "finds no GPU", "rocminfo"]);
    assert_eq!(output.stdout.lines().count(), 5, "{}", output.stdout);
}

#[test]
fn a_program_gets_the_gpus_that_its_code_fits_and_then_the_cpu_devices() {
    let count = |session: Session| {
        let (output, log) = session.logged();
        let devices: usize = output.success().stdout.split(' ').next().unwrap().parse().unwrap();
        (devices, log.launches().len())
    };
    let (gpu, both) = (Program::new(SM_90, "gpu/where.c"), with_cpu_code(SM_90));
    assert_eq!(count(gpu.on_offload().env("DOUBLE_CUDA", "sm_80,sm_90,sm_90")), (2, 1));
    assert_eq!(count(both.on_offload().envs(&TWO_GPUS)), (6, 1));
    assert_eq!(count(both.on_offload().env("OMP_DEFAULT_DEVICE", "1")), (5, 0));
    assert_eq!(count(both.on_offload().env("OFFLOAD_DEVICE_KINDS", "cpu,cuda")), (5, 0));
    assert_eq!(count(both.on_offload().env("OFFLOAD_DEVICE_KINDS", "cuda")), (1, 1));
    both.on_offload().env("OFFLOAD_DEVICE_KINDS", "gpu").run().exits(1).says(&["OFFLOAD_DEVICE_KINDS is set to 'gpu'"]);
}

#[test]
fn a_program_that_has_no_use_for_a_gpu_calls_no_driver() {
    let drivers = [Release::Cuda13.folder(), Release::Rocm6.folder()];
    for program in [Binary::program("gpu/where.c"), Binary::for_libgomp("openacc/data.c", &[])] {
        let (output, log) = Session::new(program.on_offload(), &drivers).env("LD_DEBUG", "files").logged();
        let loaded = output.success().stderr;
        assert!(log.calls().is_empty() && !loaded.contains("libcuda") && !loaded.contains("libamdhip64"));
    }
    let (output, log) = with_cpu_code(SM_90).on_offload().env("OFFLOAD_DEVICE_KINDS", "cpu").logged();
    assert!(output.success().stdout.starts_with("4 devices") && log.calls().is_empty());
}

//! OpenMP programs as gcc builds them for PTX, with libgomp's own plugin on the same double as the witness.

use crate::gpu_support::{Program, Session, TWO_GPUS};
use crate::support::{Binary, LIBDIR, assert_same, heard, ompt_logger, run, source};
use drivers::{Build, Release};
use serde_json::Value;

fn program() -> Program {
    Program::new(Build::NvptxOpenMp, "gpu/gcc_openmp.c")
}

fn passes(session: Session) -> Vec<Value> {
    let (output, log) = session.logged();
    output.passed();
    assert!(!log.launches().is_empty() && log.launches().iter().all(|launch| launch["libgomp"]["has_stacks"] == true));
    log.launches().into_iter().cloned().collect()
}

/// All that a kernel gets, but for addresses.
fn describe(launch: &Value) -> String {
    let fields = ["launch", "device", "grid", "block", "shared_memory", "libgomp"].map(|key| launch[key].to_string());
    format!("{} {}\n", fields.join(" "), launch["arguments"][2])
}

#[test]
fn launches_are_those_of_libgomp() {
    // With fewer registers for each processor, those limit the teams.
    for settings in [&TWO_GPUS[..], &[("DOUBLE_ATTRIBUTES", "82=32768")]] {
        let ours = passes(program().on_offload().envs(settings));
        let (output, theirs) = program().on_peer().envs(settings).logged();
        assert!(output.success().stdout.ends_with(" 0 failed\n"));
        assert_same(
            &String::from_iter(ours.iter().map(describe)),
            &String::from_iter(theirs.launches().into_iter().map(describe)),
        );
    }
    passes(program().on_driver(Release::Cuda12).on_offload().env("DOUBLE_PAGEABLE", "staged"));
}

#[test]
fn a_program_without_kernels_has_its_data_on_the_gpu() {
    let program = Binary::gcc_openmp("gpu/gcc_data_only.c", &[]);
    let (output, log) = Session::new(program.on_offload(), &[Release::Cuda13.folder()]).logged();
    assert!(output.success().stdout == "7\n" && log.count("cuMemAlloc") > 0);
    let without_gpu = run(&mut program.on_offload()).success();
    assert_eq!((&*without_gpu.stdout, &*without_gpu.stderr), ("7\n", ""));
}

#[test]
fn fortrans_descriptors() {
    let (output, log) = Program::new(Build::NvptxOpenMp, "gpu/gcc_openmp.f90").on_offload().logged();
    assert_eq!((&*output.success().stdout, log.launches().len()), ("right\n", 3));
}

#[test]
fn stacks_are_kept_between_launches_unless_memory_runs_out() {
    let repeated = passes(program().on_offload().args(&["repeat"]));
    let (_, log) = program().on_offload().args(&["repeat"]).logged();
    assert!(repeated.len() == 21 && log.count("cuMemAlloc") < 10 && log.count("cuMemFree") == 0);

    // Of 2 GiB, the stacks of 1,056 teams take more than half, and the program then wants seven eighths.
    let crowded = passes(program().on_offload().args(&["crowd", "0x70000000"]).env("DOUBLE_MEMORY", "2147483648"));
    assert_eq!([0, 1].map(|index| crowded[index]["grid"][0].as_u64()), [Some(1056), Some(132)]);
}

#[test]
fn with_shared_memory_a_link_variable_is_the_hosts() {
    let shared = [("OFFLOAD_GCC_OPENMP", "shared-memory"), ("DOUBLE_ATTRIBUTES", "88=1")];
    // Only the check for separate memory fails.
    let stdout = program().on_offload().envs(&shared).run().exits(1).stdout;
    assert!(stdout.contains("probe[0] is 1") && stdout.ends_with(" 1 failed\n"), "{stdout}");
}

#[test]
fn the_kernels_of_several_threads_do_not_disturb_each_other() {
    assert_eq!(passes(program().on_offload().args(&["threads"])).len(), 41);
}

#[test]
fn a_program_gets_the_gpus_or_else_the_cpu_devices() {
    let run = |settings: &[(&str, &str)]| {
        let (output, log) = program().on_offload().args(&["count"]).envs(&TWO_GPUS).envs(settings).logged();
        let output = output.passed_in(&LIBDIR);
        (
            output.stdout.lines().next().unwrap().to_owned(),
            log.launches().len(),
            output.stderr.contains("Using CPU devices"),
        )
    };
    assert_eq!(run(&[]), ("2 devices, and 0 at first".into(), 2, false));
    assert_eq!(run(&[("ASK_EARLY", "1")]), ("2 devices, and 2 at first".into(), 2, false));
    assert_eq!(run(&[("OFFLOAD_DEVICE_KINDS", "cuda,cpu")]), ("6 devices, and 0 at first".into(), 2, false));
    assert_eq!(run(&[("OFFLOAD_DEVICE_KINDS", "cpu")]), ("4 devices, and 0 at first".into(), 0, false));
    assert_eq!(run(&[("DOUBLE_CUDA", "")]), ("4 devices, and 0 at first".into(), 0, true));
}

#[test]
fn a_refused_image_and_a_fault_stop_the_program() {
    let refused = program().on_offload().env("DOUBLE_FAIL", "cuLinkComplete:1:218").run();
    refused.exits(1).says(&["loading gcc's PTX at ", "CUDA_ERROR_INVALID_PTX"]);
    let faulted = program().on_offload().env("DOUBLE_FAULT", "sum_up:1").run();
    faulted.exits(1).says(&["gcc_openmp.c:", "CUDA_ERROR_ILLEGAL_ADDRESS"]);
}

#[test]
fn a_tool_hears_the_same_events_as_on_a_cpu_device() {
    let (tool, program) = (ompt_logger(&[]), Program::new(Build::NvptxOpenMp, "gcc_openmp/traced.f90"));
    let output = program.with_tools(&[tool.name()]).env("DOUBLE_CUDA", "sm_90,sm_90,sm_90,sm_90").run();
    assert_same(&heard(&output, "tool"), &std::fs::read_to_string(source("gcc_openmp/traced.log")).unwrap());
}

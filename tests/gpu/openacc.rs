//! OpenACC programs that check themselves, as gcc builds them for PTX.

use crate::gpu_support::{Program, Session, TWO_GPUS};
use crate::support::{Binary, LIBDIR, run, source};
use drivers::{Build, Release};

fn passes(name: &str) {
    for (release, pageable) in [(Release::Cuda12, "staged"), (Release::Cuda13, "deferred")] {
        let program = Program::new(Build::Nvptx, name).on_driver(release);
        let (output, log) = program.on_offload().env("DOUBLE_PAGEABLE", pageable).logged();
        output.passed();
        assert!(log.launches().len() > 1);
    }
}

#[test]
fn constructs_queues_and_declared_variables() {
    passes("gpu/openacc.c");
}

#[test]
fn declared_variables_start_afresh_after_a_shutdown() {
    passes("gpu/openacc_restart.c");
}

#[test]
fn an_async_kernel_leaves_the_hosts_loop_counter_alone() {
    passes("gpu/async_counter.c");
}

#[test]
fn data_clauses() {
    passes("openacc/data.c");
}

#[test]
fn attached_pointers() {
    passes("openacc/attach.cpp");
}

#[test]
fn pointers_without_a_clause() {
    passes("openacc/pointers.c");
}

#[test]
fn a_struct_whose_member_alone_has_a_clause() {
    passes("openacc/members.cpp");
}

#[test]
fn fortrans_deviceptr() {
    let (output, _) = Program::new(Build::Nvptx, "openacc/deviceptr.f90").on_offload().logged();
    assert_eq!(output.success().stdout, "right\n");
}

#[test]
fn constants() {
    passes("mapping/constants.c");
}

#[test]
fn graphs() {
    // libgomp lacks these routines.
    let flags = ["-L", LIBDIR.to_str().unwrap(), "-lacctarget"];
    let (output, log) = Program::with_flags(Build::Nvptx, "openacc/graphs.c", &flags).on_offload().logged();
    output.passed();
    assert_eq!(log.launches().len(), 18);
}

#[test]
fn queues_are_streams_that_can_be_borrowed_and_lent() {
    passes("gpu/openacc_interop.c");
}

#[test]
fn settings_choose_the_gpu() {
    for name in ["gpu/openacc.c", "gpu/openacc_interop.c"] {
        let (output, log) =
            Program::new(Build::Nvptx, name).on_offload().envs(&TWO_GPUS).env("ACC_DEVICE_NUM", "1").logged();
        output.passed();
        assert!(!log.launches().is_empty() && log.launches().iter().all(|launch| launch["device"] == 1));
    }
}

#[test]
fn a_setting_gives_the_gangs_that_a_kernel_leaves_open() {
    let program = Program::new(Build::Nvptx, "gpu/openacc.c");
    for (setting, is_expected) in [("", false), ("37:2", true)] {
        let (output, log) = program.on_offload().env("GOMP_OPENACC_DIM", setting).logged();
        output.passed();
        assert_eq!(log.launches().iter().any(|launch| launch["grid"][0] == 37), is_expected);
    }
}

#[test]
fn only_a_reduction_gets_fewer_gangs_than_fill_the_gpu_twice() {
    let session = Program::new(Build::Nvptx, "gpu/gangs.c").on_offload();
    let (output, log) = session.env("DOUBLE_ATTRIBUTES", "16=2").logged();
    output.passed();
    let gangs = Vec::from_iter(log.launches().iter().take(3).map(|launch| launch["grid"][0].as_u64().unwrap()));
    assert_eq!(gangs, [128, 128, 64]);
}

#[test]
fn a_program_without_kernels_has_its_data_on_the_gpu() {
    let program = Binary::from(Build::Nvptx.compiler(&source("gpu/gcc_data_only.c")).arg("-w"));
    for kind in ["", "nvidia"] {
        let session = Session::new(program.on_offload(), &[Release::Cuda13.folder()]);
        let (output, log) = session.env("ACC_DEVICE_TYPE", kind).logged();
        assert!(output.success().stdout == "7\n" && log.count("cuMemAlloc") > 0);
    }
    let without_gpu = run(&mut program.on_offload()).success();
    assert_eq!((&*without_gpu.stdout, &*without_gpu.stderr), ("7\n", ""));
}

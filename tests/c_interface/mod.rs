//! The core's C interface, beside LLVM's liboffload.

mod recorded;

use crate::support::c_interface::{PARTS, for_llvm, for_offload, host_kernels, with_llvms_header, with_own_header};
use crate::support::{Binary, Clang, LIBDIR, LLVM_LIBRARIES, repository, run};

#[test]
fn the_host_device_answers_as_llvms_does() {
    // LLVM's has no memory, queues or programs, and crashes if it is asked for one.
    let (program, arguments) = (for_llvm(), ["host", "properties", "arguments"]);
    let theirs = run(program.on_llvm().args(arguments)).passed_in(LLVM_LIBRARIES.as_ref()).stdout;
    // It gives its address bits as its clock rates too.
    let theirs = [13, 14].iter().fold(theirs, |text, property| {
        text.replace(&format!("property {property} has 4 bytes: 64 "), &format!("property {property} has 4 bytes: 0 "))
    });
    assert_eq!(run(program.on_offload().args(arguments)).passed().stdout, theirs);
    assert_eq!(run(program.on_libdir().args(arguments)).passed().stdout, theirs);
}

#[test]
fn a_program_for_llvms_library_runs_kernels_on_a_cpu_device() {
    let kernels = host_kernels();
    run(for_llvm().on_offload().arg("cpu").args(PARTS).env("TEST_IMAGE", &kernels.path)).passed();
}

#[test]
fn listeners_leases_graphs_and_bad_input() {
    let kernels = host_kernels();
    run(for_offload().on_offload().arg("cpu").env("TEST_IMAGE", &kernels.path)).passed();
}

#[test]
fn a_callbacks_wait_for_the_work_behind_it_is_refused() {
    run(with_own_header("c_interface/callbacks.c").on_offload().arg("cpu")).passed();
}

#[test]
fn a_handle_that_another_thread_has_destroyed_is_refused() {
    let kernels = host_kernels();
    run(with_llvms_header("c_interface/stale_handles.c").on_offload().env("TEST_IMAGE", &kernels.path)).passed();
}

#[test]
fn errors_last_and_take_bounded_memory() {
    run(&mut with_own_header("c_interface/many_errors.c").on_offload()).passed();
}

#[test]
fn the_host_device_has_its_own_name_and_survives_a_fork() {
    run(&mut with_own_header("c_interface/host_device.c").on_offload()).passed();
}

#[test]
fn a_device_takes_a_thousand_leases_and_says_when_it_has_too_many() {
    run(&mut with_own_header("c_interface/many_leases.c").on_offload()).passed();
}

#[test]
fn a_host_function_cannot_shut_down_a_language_whose_data_the_work_behind_it_uses() {
    let program = Binary::for_libacctarget("c_interface/shutdown_in_callback.c", &[]);
    run(&mut program.on_offload()).exits(1).says(&["acc_shutdown at ", "cannot wait for work"]);
}

#[test]
fn a_third_front_end_shares_data_with_openmp_and_hears_only_itself() {
    let (folder, include) = (repository("examples/front_end"), LIBDIR.join("include"));
    let kernels = Binary::tool(&folder.join("kernels.c"), &[]);
    let language = folder.join("vectors.c");
    let flags =
        [language.to_str().unwrap(), "-I", include.to_str().unwrap(), "-L", LIBDIR.to_str().unwrap(), "-loffload"];
    let program = Binary::offloading(Clang::V22, folder.join("main.c").to_str().unwrap(), &flags);
    let tool = Binary::tool(&repository("examples/events.c"), &[]);
    let output = run(program.with_tools(&[&tool]).arg(&kernels.path)).success();
    let shared = "copy factor, launch scale";
    let heard = output.stdout.replace("\nvectors: ", ", ");
    assert_eq!(heard, format!("vectors: initialise, {shared}, copy own, {shared}, copy own, finalise\n21 5\n"));
    let moves = output.stderr.lines().filter_map(|line| line.strip_prefix("  "));
    let expected =
        ["allocate shared, 8000 bytes", "launch", "download shared, 8000 bytes", "release  shared, 8000 bytes"];
    assert_eq!(Vec::from_iter(moves), expected);
}

//! OpenACC's directives and routines, on programs that check themselves.

mod fortran_table;
mod profiling;

use crate::support::recording::{Recording, kernels};
use crate::support::{Binary, offload, place, run};

#[test]
fn data_clauses_on_a_program_that_is_linked_to_libgomp() {
    let program = Binary::for_libgomp("openacc/data.c", &[]);
    assert!(run(&mut program.on_offload()).passed().stdout.contains("wrote to the host 0 times"));
    let literal = run(program.on_offload().env("OFFLOAD_ACC_TRANSLATE_POINTERS", "0")).passed();
    assert!(literal.stdout.contains("wrote to the host 2 times"));
    // libgomp runs it on the host, which the harness must notice.
    assert!(run(&mut program.alone()).exits(1).stdout.contains("probe[0] is 1, not 0"));
}

fn passes_at_every_level(name: &str) {
    for level in ["-O0", "-O2"] {
        run(&mut Binary::for_libacctarget(name, &[level]).alone()).passed();
    }
}

#[test]
fn data_clauses() {
    passes_at_every_level("openacc/data.c");
}

#[test]
fn attached_pointers() {
    passes_at_every_level("openacc/attach.cpp");
}

#[test]
fn declare_and_routine() {
    passes_at_every_level("openacc/declare.c");
}

#[test]
fn async_queues() {
    passes_at_every_level("openacc/async.c");
}

#[test]
fn async_scalars() {
    passes_at_every_level("openacc/scalars.c");
}

const POINTERS: &str = "openacc/pointers.c";

#[test]
fn pointers_without_a_clause() {
    passes_at_every_level(POINTERS);
    run(&mut Binary::for_libgomp(POINTERS, &["-no-pie", "-gz"]).on_offload()).passed();
}

#[test]
fn without_types_a_low_address_is_a_number_and_the_runtime_says_so() {
    let output = run(Binary::for_libgomp(POINTERS, &["-no-pie", "-g1"]).on_offload().arg("either")).exits(1);
    assert!(output.stdout.contains("field[1] is 0") && output.stdout.contains(", 1 failed"), "{output:?}");
    output.says(&[&place(POINTERS, "either"), "is taken as a number"]);
}

#[test]
fn an_async_kernel_does_not_give_a_pointer_back_and_the_runtime_says_so() {
    let output = run(Binary::for_libgomp(POINTERS, &[]).on_offload().arg("later")).success();
    output.says(&[&place(POINTERS, "later"), "the host's pointer stays as it was"]);
}

#[test]
fn a_struct_whose_member_alone_has_a_clause() {
    const MEMBERS: &str = "openacc/members.cpp";
    passes_at_every_level(MEMBERS);
    run(&mut Binary::for_libgomp(MEMBERS, &["-g0", "-DONLY_METHOD"]).on_offload())
        .says(&["a struct that is not present"]);
}

#[test]
fn fibers() {
    passes_at_every_level("openacc/fibers.c");
}

#[test]
fn fortrans_deviceptr() {
    let program = Binary::for_libgomp("openacc/deviceptr.f90", &[]);
    assert_eq!(run(&mut program.on_offload()).success().stdout, "right\n");
}

#[test]
fn routines() {
    passes_at_every_level("openacc/routines.c");
}

#[test]
fn arrays_and_routines_in_fortran() {
    assert_eq!(run(&mut Binary::for_libacctarget("openacc/arrays.f90", &[]).alone()).success().stdout, "offload 3\n");
}

#[test]
fn a_class_variables_allocatable_member() {
    let program = Binary::for_libgomp("openacc/class_member.f90", &[]);
    assert_eq!(run(&mut program.on_offload()).success().stdout, "0\n16\n");
}

const GRAPHS: &str = "openacc/graphs.c";

#[test]
fn graphs() {
    passes_at_every_level(GRAPHS);
    assert_eq!(run(&mut Binary::for_libacctarget("openacc/graphs.f90", &[]).alone()).success().stdout, "800\n");
    let (program, recording) = (Binary::for_libacctarget(GRAPHS, &[]), Recording::new());
    run(&mut recording.record(&["--quiet"], &program.path)).passed();
    assert_eq!(kernels(&recording.consistent()), 4 * 3 + 1 + 2 * 2 + 1);
}

#[test]
fn a_recording_queue_refuses_a_wait_and_a_graph_its_misuse() {
    let program = Binary::for_libacctarget(GRAPHS, &[]);
    run(program.alone().arg("wait")).success().says(&["warning: a wait for queue 1 is refused"]);
    run(program.alone().env("ACC_DEVICE_TYPE", "host")).exits(1).says(&["the host has none"]);
    run(offload().arg("check").arg(&program.path)).exits(1).says(&["`offload check` does all work at once"]);
    for (mistake, cause) in [
        ("twice", "queue 1 is recording already"),
        ("unbegun", "queue 2 is not recording"),
        ("sync", "acc_async_sync names none"),
        ("kernels", "cannot be recorded; use parallel"),
        ("unmapped", "which have been unmapped since it was recorded"),
        ("shutdown", "no graph of the current device"),
    ] {
        run(program.alone().arg(mistake)).exits(1).says(&[cause, &place(GRAPHS, mistake)]);
    }
}

#[test]
fn gccs_openmp_comes_here_too_unless_a_setting_leaves_it_to_libgomp() {
    let program = Binary::gcc_openmp("openacc/with_openmp.c", &["-fopenacc"]);
    let left = run(program.on_offload().env_remove("OMP_TARGET_OFFLOAD").env("OFFLOAD_GCC_OPENMP", "libgomp"));
    assert_eq!(left.success().stdout, run(&mut program.alone()).success().stdout);
    let ours = run(&mut program.on_offload()).success().stdout;
    assert_eq!(ours, "2 threads, sums 3 3, 4 devices, host 4, initial 0, device 0 has everything 0\n");
}

const MISTAKES: &str = "openacc/mistakes.c";

#[test]
fn a_mistake_stops_the_program_with_its_cause_and_line() {
    let program = Binary::for_libgomp(MISTAKES, &[]);
    for (mistake, parts) in [
        ("present", &["acc compute construct at ", "64 bytes at 0x", "must be present on device 0"][..]),
        ("update", &["acc update at ", "8 bytes at 0x", "must be present"]),
        ("partly", &["16 bytes at 0x", "extends"]),
        ("negative", &["-8 bytes at 0x"]),
        ("queue", &["-7 is no async queue"]),
        ("kind", &["map kind 0x2e is not known"]),
        ("tag", &["launch tag 0x70000000 is not known"]),
        ("flags", &["flags 0x4 are not known"]),
        ("number", &["acc_set_device_num at ", "no device 4 of type acc_device_not_host; use a number below 4"]),
        ("type", &["no device of type acc_device_nvidia"]),
        ("mapped", &["call acc_unmap_data first"]),
        ("free", &["is not a live allocation"]),
    ] {
        let output = run(program.on_offload().arg(mistake)).exits(1).says(parts).says(&[&place(MISTAKES, mistake)]);
        assert_eq!(output.stdout, "device 0 of type 3\n");
    }
}

#[test]
fn settings_choose_the_device() {
    let program = Binary::for_libgomp(MISTAKES, &[]);
    let with = |name, value| run(program.on_offload().arg("none").env(name, value));
    assert_eq!(with("ACC_DEVICE_NUM", "3").success().stdout, "device 3 of type 3\nshared 0\n");
    assert_eq!(with("ACC_DEVICE_TYPE", " HOST").success().stdout, "device 0 of type 2\nshared 1\n");
    assert_eq!(with("OFFLOAD_CPU_DEVICES", "0").success().stdout, "device 0 of type 2\nshared 1\n");
    with("ACC_DEVICE_NUM", "4").exits(1).says(&["there is no device 4"]);
    with("ACC_DEVICE_TYPE", "nvidia").exits(1).says(&["no device of type acc_device_nvidia"]);
    with("ACC_DEVICE_TYPE", "gpu").exits(1).says(&["ACC_DEVICE_TYPE is set to 'gpu'"]);
}

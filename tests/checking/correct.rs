//! No error is reported on a correct program.

use super::check;
use crate::support::{Binary, Clang, repository};
use serde_json::Value;

#[track_caller]
fn assert_no_error(program: &Binary, arguments: &[&str]) -> String {
    let (output, report) = check(program, arguments);
    let output = output.success();
    assert!(report["errors"] == 0 && report["watched_kernels"] != report["unwatched_kernels"], "{}", output.stderr);
    output.stderr
}

/// For a program that reads the host's copy on purpose, to see that a kernel has not changed it.
#[track_caller]
fn assert_right_but_for_host_reads(program: &Binary) {
    let (output, report) = check(program, &[]);
    let mut errors = report["findings"].as_array().unwrap().iter().filter(|finding| finding["severity"] == "error");
    assert!(report["complete"] == true && errors.all(|error| error["kind"] == "stale-host-read"), "{output:?}");
}

#[test]
fn the_examples() {
    for name in ["examples/heat.c", "examples/saxpy.c"] {
        assert_no_error(&Binary::offloading(Clang::V22, repository(name).to_str().unwrap(), &["-O3"]), &[]);
    }
}

#[test]
fn kernels_whose_loads_the_optimiser_widens() {
    for flags in [&["-O0"][..], &["-O2"], &["-O3", "-ffast-math"]] {
        assert_no_error(&Binary::offloading(Clang::V22, "checking/vectorised.c", flags), &[]);
    }
}

/// The others change the host's data on purpose, to see that the device does not get it.
#[test]
fn the_openmp_programs() {
    for name in ["mappers.c", "routines.c", "structs.c", "tasks.c"] {
        assert_right_but_for_host_reads(&Binary::program(&format!("openmp/{name}")));
    }
    for name in ["firstprivate.c", "nowait.c", "reductions.c", "threads.c"] {
        assert_no_error(&Binary::program(&format!("gpu/{name}")), &[]);
    }
}

#[test]
fn a_translated_function_pointer_is_no_change_by_the_host() {
    let (output, report) = check(&Binary::program("gpu/indirect.c"), &[]);
    // The program changes `bonus` on the host alone, to tell which side's function runs.
    let is_expected = |finding: &Value| finding["variable"] == "bonus" || finding["kind"] == "discarded-results";
    assert!(report["findings"].as_array().unwrap().iter().all(is_expected), "{}", output.stderr);
    assert!(output.stdout.contains(" checks, 0 failed"), "{}", output.stdout);
}

#[test]
fn the_openacc_programs() {
    for name in ["attach.cpp", "class_member.f90", "deviceptr.f90"] {
        assert_right_but_for_host_reads(&Binary::for_libacctarget(&format!("openacc/{name}"), &[]));
    }
    assert_no_error(&Binary::for_libacctarget("openacc/arrays.f90", &[]), &[]);
}

#[test]
fn gccs_openmp_programs() {
    for name in ["gcc_openmp/tasks.c", "gcc_openmp/deferred.f90", "declared/objects.cpp", "declared/allocatable.f90"] {
        assert_right_but_for_host_reads(&Binary::gcc_openmp(name, &[]));
    }
}

#[test]
fn programs_that_need_the_hosts_process_stay_in_it() {
    assert!(assert_no_error(&Binary::program("openmp/shared_memory.c"), &[]).contains("unified_shared_memory"));
}

#[test]
fn two_languages_share_an_isolated_device() {
    let mixed = Binary::mixed(&repository("examples/mixed/main.c"), &repository("examples/mixed/scale.c"));
    assert_right_but_for_host_reads(&mixed);
}

/// libomp then runs the threads of gcc's regions too.
#[test]
fn so_do_two_compilers() {
    let part = Binary::gcc_openmp("gcc_openmp/part.c", &["-shared", "-fPIC"]);
    assert_right_but_for_host_reads(&Binary::offloading(Clang::V22, "gcc_openmp/with_clang.c", &[part.name()]));
}

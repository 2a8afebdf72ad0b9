//! What gcc 13 to 16 have added to OpenMP.

use crate::support::{Binary, LIBDIR, gnu, run, source};
use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

const DOUBTS: &str = "newer_compilers/gcc_doubts.c";

#[test]
fn iterators_reverse_offload_asynchronous_copies_and_interop_work() {
    const PROGRAM: &str = "newer_compilers/gcc_openmp.c";
    let program = Binary::gcc_openmp(PROGRAM, &[]);
    run(&mut program.on_offload()).passed();
    run(program.on_offload().arg("deep")).exits(1).says(&["reverse offload is not supported for"]);
    run(&mut Binary::linked_gcc_openmp(PROGRAM, &["-O2"]).alone()).passed();
}

#[test]
fn allocatable_components_private_arrays_and_fortrans_strings_work() {
    let output = run(&mut Binary::gcc_openmp("newer_compilers/gcc_openmp.f90", &[]).on_offload()).success();
    assert_eq!((&*output.stdout, &*output.stderr), ("ok\n", ""));
}

#[test]
fn components_are_released_and_updated_with_their_variable() {
    let output = run(&mut Binary::gcc_openmp("newer_compilers/gcc_components.f90", &[]).on_offload()).success();
    assert_eq!((&*output.stdout, &*output.stderr), ("ok\n", ""));
}

#[test]
fn a_copy_that_present_may_have_lost_gets_a_warning() {
    let program = Binary::gcc_openmp(DOUBTS, &[]);
    let output = run(&mut program.on_offload()).success();
    assert_eq!((&*output.stdout, &*output.stderr), ("1\n", ""));
    run(program.on_offload().arg("release")).success().says(&["gcc_doubts.c:", "it is not copied back"]);
}

#[test]
fn a_program_whose_routines_gcc_may_have_answered_gets_a_warning() {
    let plain = Binary::from(gnu(&source(DOUBTS)).arg("-fopenmp"));
    run(&mut plain.on_offload()).success().says(&[plain.name(), "answers routines such as omp_is_initial_device"]);
    assert_eq!(run(&mut Binary::linked_gcc_openmp(DOUBTS, &["-g0"]).alone()).success().stderr, "");
}

#[test]
fn every_device_routine_of_libgomp_is_exported_under_its_version() {
    let routines = |library: &Path| -> BTreeSet<String> {
        let listing = run(Command::new("nm").args(["--dynamic", "--defined-only"]).arg(library)).success().stdout;
        let is_for_devices = |name: &&str| {
            name.starts_with("omp_") && ["target", "device", "get_interop"].iter().any(|word| name.contains(word))
        };
        listing.split_whitespace().filter(is_for_devices).map(|name| name.replace("@@", "@")).collect()
    };
    let gccs = routines(&Path::new(&std::env::var_os("OFFLOAD_TEST_GCC").unwrap()).join("lib/libgomp.so.1"));
    assert!(gccs.contains("omp_target_memset@GOMP_6.0.1"));
    assert_eq!(Vec::from_iter(gccs.difference(&routines(&LIBDIR.join("liboffload.so")))), [""; 0]);
}

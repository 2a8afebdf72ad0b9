//! The programs that test the languages, on CPU devices; and what the rules find on the other runtimes.

use crate::support::recording::{Recording, kernels};
use crate::support::{Binary, LLVM_LIBRARIES, run, source};

fn check(program: &Binary, arguments: &[&str]) {
    let recording = Recording::new();
    run(recording.record(&["-q", "--buffers"], &program.path).args(arguments)).success();
    assert!(kernels(&recording.consistent()) > 0);
}

macro_rules! programs {
    ($($test:ident: $build:expr, $file:literal;)*) => {$(
        #[test]
        fn $test() {
            check(&$build($file), &[]);
        }
    )*};
}

fn openacc(name: &str) -> Binary {
    Binary::for_libacctarget(name, &[])
}

programs! {
    maps: Binary::program, "openmp/maps.c";
    structs: Binary::program, "openmp/structs.c";
    mappers: Binary::program, "openmp/mappers.c";
    globals: Binary::program, "openmp/globals.c";
    objects: Binary::program, "openmp/objects.cpp";
    shared_memory: Binary::program, "openmp/shared_memory.c";
    strided: Binary::program, "openmp/strided.c";
    tasks: Binary::program, "openmp/tasks.c";
    routines: Binary::program, "openmp/routines.c";
    asynchronous: Binary::program, "openmp/asynchronous.c";
    deferred: Binary::program, "ompt/deferred.c";
    acc_data: openacc, "openacc/data.c";
    acc_attach: openacc, "openacc/attach.cpp";
    acc_declare: openacc, "openacc/declare.c";
    acc_async: openacc, "openacc/async.c";
    acc_routines: openacc, "openacc/routines.c";
    acc_restart: openacc, "openacc/constructs.c";
    acc_fortran: openacc, "openacc/arrays.f90";
}

#[test]
fn both_languages() {
    let program = Binary::mixed(&source("mixed/main.c"), &source("mixed/openacc_part.c"));
    ["openmp_first", "openacc_first", "at_once", "restart"].iter().for_each(|scenario| check(&program, &[scenario]));
}

/// The rules that a program's trace breaks on the runtime that it is linked to. `docs/verifying.md` lists them.
fn broken_elsewhere(program: &Binary, libraries: &str) -> Vec<String> {
    let recording = Recording::new();
    run(recording.record(&["--system-runtime"], &program.path).env("LD_LIBRARY_PATH", libraries)).success();
    let verdict = recording.run(&["verify"]).exits(1).stdout;
    let headings = verdict.lines().filter(|line| !line.starts_with(' ')).filter_map(|line| line.split_once(": "));
    headings.map(|(rule, _)| rule.to_owned()).collect()
}

#[test]
fn llvm_and_libgomp_break_the_rules_that_the_manual_says() {
    let (llvm, gomp) = (Binary::program("ompt/constructs.c"), Binary::for_libgomp("openacc/constructs.c", &[]));
    assert_eq!(broken_elsewhere(&llvm, LLVM_LIBRARIES), ["loads-paired", "allocations-paired"]);
    assert_eq!(broken_elsewhere(&gomp, ""), ["initialize-first", "initialize-once", "finalize-last"]);
}

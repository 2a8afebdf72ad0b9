//! What gcc 13 to 16 have added to OpenACC.

use crate::support::{Binary, LIBDIR, run};
use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

#[test]
fn a_self_clause_runs_any_compute_construct_on_the_host() {
    // With `decompose`, a `kernels` construct is a data construct around several kernels.
    for flags in [&["-O0"][..], &["-O2"], &["--param=openacc-kernels=decompose", "-g0"]] {
        run(&mut Binary::for_libacctarget("newer_compilers/openacc_self.c", flags).alone()).passed();
    }
}

#[test]
fn the_fortran_modules_routines_work_beside_our_header() {
    let program = Binary::for_libacctarget("newer_compilers/openacc_module.f90", &["-Wall", "-Werror"]);
    assert_eq!(run(&mut program.alone()).success().stdout, "9\n");
}

#[test]
fn every_routine_of_libgomp_is_exported_under_its_version() {
    let routines = |library: &Path| -> BTreeSet<String> {
        let listing = run(Command::new("nm").args(["--dynamic", "--defined-only"]).arg(library)).success().stdout;
        listing.split_whitespace().filter(|word| word.starts_with("acc_")).map(str::to_owned).collect()
    };
    let gccs = routines(&Path::new(&std::env::var_os("OFFLOAD_TEST_GCC").unwrap()).join("lib/libgomp.so.1"));
    assert!(gccs.contains("acc_delete_finalize_async_array_h_@@OACC_2.6.1"));
    assert_eq!(Vec::from_iter(gccs.difference(&routines(&LIBDIR.join("libacctarget.so")))), [""; 0]);
}

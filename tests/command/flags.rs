//! `offload flags`.

use crate::support::{Binary, Clang, LLVM_LIBRARIES, flags, isolated, offload, run, scratch, source};
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

#[test]
fn flags_build_a_program_that_needs_no_launcher() {
    let file = source("openmp/asynchronous.c");
    for (clang, name) in [(Clang::V22, "clang-22"), (Clang::V19, "clang-19")] {
        let mut compiler = clang.plain(&file);
        // The second folder is for libomp, since clang 19's development package is not installed.
        compiler.args(flags(&[name])).args(["-L", LLVM_LIBRARIES]);
        run(&mut isolated(&Binary::from(&mut compiler).path)).passed();
    }
    let object = Binary::from(Clang::V22.plain(&file).args(["-c", "-Werror"]).args(flags(&["--compile"])));
    let renamed = object.path.with_extension("o");
    fs::rename(&object.path, &renamed).unwrap();
    run(&mut isolated(&Binary::from(Command::new("clang-22").arg(renamed).args(flags(&["--link"]))).path)).passed();
    run(offload().args(["flags", "icx"])).exits(1).says(&["no flags for 'icx'"]);
}

#[test]
fn a_wrapper_gets_the_flags_of_its_compiler() {
    for (wrapper, compiler) in [("cc", "gcc"), ("mpicxx", "g++"), ("mpif90", "gfortran")] {
        assert_eq!(flags(&[wrapper]), flags(&[compiler]));
    }
    assert_ne!(flags(&["gcc"]), flags(&["gfortran"]));
}

#[test]
fn the_languages_can_be_chosen() {
    let languages = |arguments: &[&str]| ["-fopenacc", "-fopenmp"].map(|flag| flags(arguments).contains(&flag.into()));
    assert_eq!(languages(&["gcc"]), [true, false]);
    assert_eq!(languages(&["gfortran", "--openmp"]), [false, true]);
    assert_eq!(languages(&["g++", "--openmp", "--openacc", "--link"]), [true, true]);
    assert_eq!(languages(&["flang-22"]), [false, true]);
    run(offload().args(["flags", "flang-22", "--openacc"])).exits(1).says(&["flang generates no calls for OpenACC"]);
}

#[test]
fn the_version_decides_the_flags_and_an_unknown_one_is_named() {
    let folder = scratch();
    let with_banner = |banner: &str| {
        let path = folder.path().join("compiler");
        fs::write(&path, format!("#!/bin/sh\necho '{banner}'\necho 'This is free software; see the source'\n"))
            .unwrap();
        fs::set_permissions(&path, Permissions::from_mode(0o755)).unwrap();
        run(offload().arg("flags").arg(&path)).success()
    };
    for (version, count) in [(14, 0), (15, 2), (16, 4)] {
        let output = with_banner(&format!("GNU Fortran (GCC) {version}.1.0"));
        assert_eq!((output.stdout.matches("-fno-builtin-").count(), &*output.stderr), (count, ""));
    }
    for (version, header) in [(13, None), (14, Some(14)), (15, Some(14)), (16, Some(16))] {
        let flags = with_banner(&format!("GNU Fortran (GCC) {version}.1.0")).stdout;
        let first = flags.split_whitespace().find(|flag| flag.starts_with("-I")).unwrap();
        assert_eq!(first.rsplit_once("/gfortran-").map(|(_, version)| version.parse().unwrap()), header);
    }
    with_banner("clang version 24.0.0git").says(&["clang 24 is newer than this runtime, which knows up to clang 23"]);
    with_banner("cc (GCC) 17.0.0 20270101").says(&["gcc 17 is newer than this runtime"]);
    with_banner("gcc (GCC) 8.5.0 20210514 (Red Hat 8.5.0-22)").says(&["gcc 8 is not supported; use gcc 12 or later"]);
    run(offload().args(["flags", "/absent/gfortran"])).success().says(&["gfortran's version is unknown"]);
}

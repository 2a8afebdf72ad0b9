//! OpenMP programs from clang 23, on CPU devices.

mod gpus;
mod with_clang_22;

use crate::support::{Binary, Clang, LIBDIR, assert_same, heard, offload, ompt_logger, place, run, scratch, source};
use std::path::PathBuf;
use std::process::Command;

/// LLVM 22's library lacks some of what clang 23's code calls, so programs are linked with this one.
fn build(name: &str, flags: &[&str]) -> Binary {
    Binary::offloading(Clang::V23, name, &[&["-nogpulib", "-L", LIBDIR.to_str().unwrap()], flags].concat())
}

fn own(name: &str, flags: &[&str]) -> Binary {
    build(&format!("newer_compilers/clang_23/{name}"), &[&["-fopenmp-version=61"], flags].concat())
}

/// With Debian's libomp, and with that of LLVM 23.
fn passes(program: &Binary, arguments: &[&str]) {
    run(program.on_offload().args(arguments)).passed();
    let (links, prefix) = (scratch(), PathBuf::from(std::env::var_os("OFFLOAD_TEST_CLANG_23").unwrap()));
    std::os::unix::fs::symlink(prefix.join("lib/libomp.so"), links.path().join("libomp.so.5")).unwrap();
    run(program.on_offload().args(arguments).env("LD_LIBRARY_PATH", links.path())).passed();
}

fn on_isolated_device(program: &Binary) -> Command {
    let mut command = offload();
    command.args(["run", "--device", "isolated", "--", program.name()]).env("OMP_TARGET_OFFLOAD", "mandatory");
    command
}

macro_rules! programs {
    ($($test:ident: $file:literal,)*) => {$(
        #[test]
        fn $test() {
            passes(&build($file, &[]), &[]);
        }
    )*};
}

programs! {
    maps: "openmp/maps.c",
    structs: "openmp/structs.c",
    mappers: "openmp/mappers.c",
    globals: "openmp/globals.c",
    objects: "openmp/objects.cpp",
    shared_memory: "openmp/shared_memory.c",
    tasks: "openmp/tasks.c",
    routines: "openmp/routines.c",
    shared_presence: "openmp/shared_presence.c",
    counting: "openmp/counting.c",
    identity: "openmp/identity.c",
    deferred_teams: "openmp/deferred_teams.c",
    asynchronous: "openmp/asynchronous.c",
    fast_paths: "openmp/fast_paths.c",
    strided_updates: "openmp/strided.c",
    shared_pointer: "mapping/shared_pointer.c",
    constants: "mapping/constants.c",
    function_pointers: "gpu/indirect.c",
}

#[test]
fn a_repeated_construct_allocates_nothing() {
    run(&mut build("openmp/footprint.c", &[]).on_offload()).passed();
}

#[test]
fn kernels_get_their_arguments_and_fb_nullify_gives_null() {
    let program = own("arguments.c", &[]);
    passes(&program, &[]);
    run(&mut on_isolated_device(&program)).passed();
}

#[test]
fn each_team_gets_its_groupprivate_memory_or_the_fallback() {
    let program = own("group_memory.c", &[]);
    passes(&program, &[]);
    run(&mut on_isolated_device(&program)).passed();
    let mut without_fallback = program.on_offload();
    without_fallback.arg("too much").env_remove("OMP_TARGET_OFFLOAD");
    run(&mut without_fallback).exits(1).says(&["asks for 1048577 bytes of groupprivate memory"]);
}

#[test]
fn a_virtual_call_runs_the_devices_function() {
    let (program, library) = (own("virtual.cpp", &[]), own("virtual_library.cpp", &["-shared", "-fPIC"]));
    passes(&program, &[library.name()]);
    run(on_isolated_device(&program).arg(library.name())).passed();
    run(offload().args(["check", "--", program.name(), library.name()])).success().says(&["0 errors"]);
}

#[test]
fn libraries_of_clang_22_and_23_share_data() {
    let flags = ["-shared", "-fPIC", "-Wl,-Bsymbolic"];
    let (linked, opened) =
        (Binary::offloading(Clang::V22, "openmp/library.c", &flags), build("openmp/library.c", &flags));
    passes(&build("openmp/libraries.c", &[linked.name()]), &[opened.name()]);
}

#[test]
fn a_program_that_needs_llvm_23s_library_starts() {
    let soname = ["-shared", "-fPIC", "-Wl,-soname,libomptarget.so.23.1"];
    let llvms = Binary::tool(&source("mapping/constants_library.c"), &soname);
    let program = Binary::offloading(Clang::V23, "openmp/mappers.c", &["-Wl,--no-as-needed", llvms.name()]);
    run(&mut program.on_offload()).passed();
}

/// The item for the launch environment is in no event, and the kernel has its own name.
#[test]
fn tools_hear_what_they_do_from_clang_22() {
    let tool = ompt_logger(&[]);
    for name in ["constructs", "deferred"] {
        let program = build(&format!("ompt/{name}.c"), &[]);
        let expected = std::fs::read_to_string(source(&format!("ompt/{name}.emi.log"))).unwrap();
        assert_same(&heard(&run(&mut program.with_tools(&[&tool])), "tool"), &expected);
    }
    let logged = |program: Binary| {
        let log = run(program.on_offload().env("LIBOMPTARGET_INFO", "0x11")).success().stderr;
        [log.lines().count(), log.matches(": launch __omp_offloading_").count()]
    };
    assert_eq!(logged(build("ompt/constructs.c", &[])), logged(Binary::program("ompt/constructs.c")));
}

#[test]
fn the_checker_finds_mistakes_and_passes_their_twins() {
    const PROGRAM: &str = "checking/twins.c";
    let [faulty, mended] = [&[][..], &["-DMENDED"]].map(|flags| build(PROGRAM, flags));
    for scene in ["unmapped", "unattached", "write_past_end", "stale"] {
        let check = |program: &Binary| run(offload().args(["check", "--", program.name(), scene]));
        check(&faulty).exits(1).says(&[&format!("{}error: ", place(PROGRAM, scene))]);
        check(&mended).success().says(&["0 errors and 0 warnings"]);
    }
}

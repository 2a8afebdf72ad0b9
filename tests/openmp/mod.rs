//! The constructs and routines, on programs that check themselves.

mod mistakes;
mod teams;

use crate::support::{Binary, Clang, LIBDIR, LLVM_LIBRARIES, ompt_logger, place, run, source};

/// Where LLVM 22 is right, the same binary must give the same output on it.
fn agrees_with_llvm(name: &str) {
    let program = Binary::program(name);
    let ours = run(&mut program.on_offload()).passed();
    assert_eq!(ours.stdout, run(&mut program.on_llvm()).passed_in(LLVM_LIBRARIES.as_ref()).stdout);
}

fn passes(clang: Clang, name: &str) {
    run(&mut Binary::offloading(clang, name, &[]).on_offload()).passed();
}

macro_rules! programs {
    ($($test:ident: $file:literal, $with_clang_22:expr;)*) => {$(
        mod $test {
            use super::*;

            #[test]
            fn clang_22() {
                $with_clang_22(concat!("openmp/", $file));
            }

            #[test]
            fn clang_19() {
                passes(Clang::V19, concat!("openmp/", $file));
            }
        }
    )*};
}

fn llvm_differs(name: &str) {
    passes(Clang::V22, name);
}

programs! {
    maps: "maps.c", agrees_with_llvm;
    structs: "structs.c", agrees_with_llvm;
    mappers: "mappers.c", agrees_with_llvm;
    globals: "globals.c", agrees_with_llvm;
    objects: "objects.cpp", agrees_with_llvm;
    shared_memory: "shared_memory.c", agrees_with_llvm;
    tasks: "tasks.c", agrees_with_llvm;
    routines: "routines.c", agrees_with_llvm;
    shared_presence: "shared_presence.c", llvm_differs;
    counting: "counting.c", llvm_differs;
    identity: "identity.c", llvm_differs;
    deferred_teams: "deferred_teams.c", llvm_differs;
    asynchronous: "asynchronous.c", llvm_differs;
}

#[test]
fn pointers_to_indirect_functions_are_translated_wherever_they_are() {
    passes(Clang::V22, "gpu/indirect.c");
    passes(Clang::V19, "gpu/indirect.c");
    passes(Clang::V22, "gpu/virtual.cpp");
    passes(Clang::V19, "gpu/virtual.cpp");
    passes(Clang::V22, "gpu/objects_copied_back.cpp");
}

#[test]
fn an_object_comes_back_whole_after_its_library_is_closed() {
    let build = |flags| Binary::offloading(Clang::V22, "openmp/object_of_closed_library.cpp", flags);
    let (program, library) = (build(&["-rdynamic"]), build(&["-DLIBRARY", "-shared", "-fPIC"]));
    run(program.on_offload().arg(library.name())).passed();
}

/// While a plugin listens, a region without list items is planned like any other, and every hold is counted in the table.
#[test]
fn the_fast_paths_give_what_the_general_ones_do() {
    let program = Binary::program("openmp/fast_paths.c");
    let fast = run(&mut program.on_offload()).passed();
    let general = run(program.on_offload().env("LIBOMPTARGET_INFO", "0x10")).passed_in(&LIBDIR);
    assert_eq!(general.stderr.matches(": launch ").count(), 5 * (40 + 6) + 1);
    assert_eq!(fast.stdout, general.stdout);
}

/// clang 19 passes most strided sections as contiguous ones.
#[test]
fn strided_updates() {
    passes(Clang::V22, "openmp/strided.c");
}

#[test]
fn a_partly_mapped_section_is_skipped_as_by_llvm_with_one_warning() {
    const PROGRAM: &str = "openmp/partly_mapped.c";
    let program = Binary::program(PROGRAM);
    run(&mut program.on_llvm()).passed_in(LLVM_LIBRARIES.as_ref());
    let output = run(&mut program.on_offload()).passed_in(&LIBDIR);
    assert_eq!(output.stderr.matches("offload: warning: ").count(), 3, "{}", output.stderr);
    output.says(&[&place(PROGRAM, "update"), &place(PROGRAM, "exit"), &place(PROGRAM, "region"), "It is not copied"]);
    run(program.on_offload().arg("present")).exits(1).says(&[&place(PROGRAM, "present")]);
}

#[test]
fn old_and_unusual_entry_points() {
    let output = run(&mut Binary::program("openmp/old_entry_points.c").on_offload()).passed_in(&LIBDIR);
    assert!(output.stdout.starts_with("device 1: cpu, "), "{}", output.stdout);
    output.says(&["device 1: mapped ranges: 1\n", "device 3: mapped ranges: 0\n"]);
}

#[test]
fn a_newer_abi_or_compiler_is_named_and_not_run() {
    const PROGRAM: &str = "openmp/newer_abi.c";
    let program = Binary::program(PROGRAM);
    let newer = Binary::offloading(Clang::V22, PROGRAM, &["-DCOMMENT=\"clang version 24.1.0\""]);
    for (program, scene, message) in [
        (&program, "version 4", "version 4 come from a snapshot"),
        (&program, "version 6", "arguments of version 6"),
        (&program, "flags", "launch flags 0x100"),
        (&program, "map", "map type bits 0x10000"),
        (&newer, "region", "built by clang 24"),
    ] {
        run(program.on_offload().arg(scene)).exits(1).says(&[message, "clang 19 to 23"]);
    }
}

/// Two of them come from one source, so their symbols must not bind to each other's.
fn library(clang: Clang) -> Binary {
    Binary::offloading(clang, "openmp/library.c", &["-shared", "-fPIC", "-Wl,-Bsymbolic"])
}

#[test]
fn libraries_of_different_compilers_share_data_and_come_and_go() {
    let (linked, opened) = (library(Clang::V19), library(Clang::V22));
    let program = Binary::offloading(Clang::V22, "openmp/libraries.c", &[linked.name()]);
    let output = run(program.on_offload().arg(&opened.path)).passed();
    assert!(output.stdout.ends_with("late: 1\n"), "{}", output.stdout);
}

#[test]
fn a_program_without_openmp_can_open_an_offloading_library() {
    let (program, library) = (Binary::from(&mut Clang::V22.plain(&source("openmp/plain_host.c"))), library(Clang::V22));
    let tool = ompt_logger(&[]);
    let output = run(program.with_tools(&[&tool]).arg(&library.path)).success().stdout;
    let is_milestone =
        |line: &&str| !["region", "data", "map", "submit", "start", "host"].iter().any(|word| line.contains(word));
    let expected = "tool: initialize 0, tool: load 0, value 11 after 1 call, tool: unload 0, \
                    tool: load 0, value 21 after 1 call, tool: unload 0, tool: finalize 0, tool: end";
    assert_eq!(output.lines().filter(is_milestone).collect::<Vec<_>>().join(", "), expected);
}

/// The harness itself: a program that ran anywhere else does not pass.
#[test]
fn running_on_llvm_or_the_host_is_noticed() {
    let program = Binary::program("openmp/mappers.c");
    let on_llvm = run(&mut program.on_llvm());
    let on_host = run(program.on_offload().env("OMP_TARGET_OFFLOAD", "disabled"));
    assert!(on_host.stdout.contains("probe[0] is 1, not 0"));
    for output in [on_llvm, on_host] {
        assert!(std::panic::catch_unwind(|| output.passed()).is_err());
    }
}

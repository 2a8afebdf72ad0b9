//! Processes with several GPU images.

use crate::gpu_support::{GFX90A, Program, SM_90, Session};
use drivers::{Build, Clang, Cuda};

fn library(build: Build, name: &str) -> Program {
    Program::with_flags(build, name, &["-shared", "-fPIC", "-Wl,-Bsymbolic"])
}

/// Only the HIP double reads them.
fn with_twins(session: Session, parts: &[&Program]) -> Session {
    let twins = parts.iter().map(|part| part.path.with_added_extension("twin.so"));
    session.env("DOUBLE_TWINS", std::env::join_paths(twins).unwrap())
}

#[test]
fn libraries_of_different_compilers_share_data_and_come_and_go() {
    for (old, new, unload) in [
        (Build::Sm90(Clang::V19, Cuda::V13), SM_90, "cuModuleUnload"),
        (Build::Gfx90a(Clang::V19), GFX90A, "hipModuleUnload"),
    ] {
        let [linked, opened] = [old, new].map(|build| library(build, "openmp/library.c"));
        let program = Program::with_flags(new, "openmp/libraries.c", &[linked.name()]);
        let (output, log) = with_twins(program.on_offload(), &[&program, &opened]).args(&[opened.name()]).logged();
        assert!(output.passed().stdout.ends_with("late: 1\n"));
        assert!(log.count(unload) >= 3);
    }
}

#[test]
fn openmp_and_openacc_share_one_gpu_and_its_data() {
    let openacc = library(Build::Nvptx, "gpu/mixed_openacc.c");
    for (build, ptx_loads) in [(SM_90, 1), (Build::NvptxOpenMp, 2)] {
        let program = Program::with_flags(build, "gpu/mixed.c", &[openacc.name()]);
        let (output, log) = program.on_offload().logged();
        output.passed();
        assert_eq!((log.count("cuDevicePrimaryCtxRetain"), log.launches().len()), (1, 3));
        assert_eq!(log.count("cuLinkComplete"), ptx_loads);
    }
}

#[test]
fn clangs_and_gccs_openmp_share_one_gpu_and_its_data() {
    let gccs = library(Build::NvptxOpenMp, "gpu/mixed_gcc.c");
    let program = Program::with_flags(SM_90, "gpu/mixed.c", &["-lomp", "-lomptarget", gccs.name()]);
    let (output, log) = program.on_offload().logged();
    output.passed();
    assert_eq!((log.count("cuDevicePrimaryCtxRetain"), log.launches().len()), (1, 3));
}

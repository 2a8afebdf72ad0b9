//! OpenMP programs that check themselves, from each compiler for each GPU.

use crate::gpu_support::{GFX90A, LIMITS, Program, SM_90, Steady, TWO_GPUS, VERSION_5};
use crate::support::LIBDIR;
use drivers::{Build, Clang, Cuda, Release};
use serde_json::json;

/// Whenever the driver chooses to touch pageable memory, and in two orders of threads.
fn passes(program: Program) {
    for (pageable, seed) in [("deferred", "2"), ("staged", "0")] {
        let session = program.on_offload().envs(&TWO_GPUS).envs(&LIMITS);
        session.env("DOUBLE_PAGEABLE", pageable).env("DOUBLE_SEED", seed).run().passed();
    }
}

macro_rules! programs {
    ($($test:ident: $file:literal, [$($build:ident),*];)*) => {$(
        mod $test {$(
            #[test]
            fn $build() {
                super::passes(super::$build($file));
            }
        )*}
    )*};
}

fn sm_90(name: &str) -> Program {
    Program::new(SM_90, name)
}

fn gfx90a(name: &str) -> Program {
    Program::new(GFX90A, name)
}

fn sm_90_clang_19(name: &str) -> Program {
    Program::new(Build::Sm90(Clang::V19, Cuda::V13), name)
}

fn gfx90a_clang_19(name: &str) -> Program {
    Program::new(Build::Gfx90a(Clang::V19), name).on_driver(Release::Rocm7)
}

programs! {
    trip_counts: "gpu/trip_counts.c", [sm_90, gfx90a, sm_90_clang_19, gfx90a_clang_19];
    generic: "gpu/generic.c", [sm_90, gfx90a, sm_90_clang_19, gfx90a_clang_19];
    clauses: "gpu/clauses.c", [sm_90, gfx90a, sm_90_clang_19, gfx90a_clang_19];
    reductions: "gpu/reductions.c", [sm_90, gfx90a, sm_90_clang_19, gfx90a_clang_19];
    reduction_slots: "gpu/reduction_slots.c", [sm_90, sm_90_clang_19];
    globals: "gpu/globals.c", [sm_90, gfx90a, sm_90_clang_19, gfx90a_clang_19];
    constructors: "gpu/constructors.cpp", [sm_90, gfx90a, sm_90_clang_19, gfx90a_clang_19];
    structs: "gpu/structs.c", [sm_90, gfx90a, sm_90_clang_19, gfx90a_clang_19];
    firstprivate: "gpu/firstprivate.c", [sm_90, gfx90a, sm_90_clang_19, gfx90a_clang_19];
    bare: "gpu/bare.c", [sm_90, gfx90a, sm_90_clang_19, gfx90a_clang_19];
    // clang 19 crashes on this one for AMD.
    indirect: "gpu/indirect.c", [sm_90, gfx90a, sm_90_clang_19];
    nowait: "gpu/nowait.c", [sm_90, gfx90a, sm_90_clang_19];
    devices: "gpu/devices.c", [sm_90, gfx90a, gfx90a_clang_19];
    constants: "mapping/constants.c", [sm_90, gfx90a];
    limits: "gpu/limits.c", [sm_90, gfx90a];
    memory: "gpu/memory.c", [sm_90, gfx90a];
    threads: "gpu/threads.c", [sm_90, gfx90a];
    maps: "openmp/maps.c", [sm_90];
    members: "openmp/structs.c", [sm_90];
    mappers: "openmp/mappers.c", [sm_90];
    strided: "openmp/strided.c", [sm_90];
}

#[test]
fn every_release_of_each_driver_serves() {
    let nvidia = Build::Sm90(Clang::V22, Cuda::V12);
    for name in ["gpu/reductions.c", "gpu/constructors.cpp", "gpu/devices.c", "gpu/nowait.c"] {
        for release in Release::ALL {
            let program = match release {
                Release::Cuda12 | Release::Cuda13 => Program::new(nvidia, name),
                // It warns of the stack for these, which `amd.rs` tests.
                Release::Rocm5 if name.contains("constructors") => continue,
                Release::Rocm5 => Program::with_flags(GFX90A, name, &VERSION_5),
                Release::Rocm6 | Release::Rocm7 => Program::new(GFX90A, name),
            };
            program.on_driver(release).on_offload().envs(&TWO_GPUS).run().passed();
        }
    }
}

#[test]
fn destructors_run_in_the_reverse_order_of_their_objects() {
    let (_, log) = sm_90("gpu/constructors.cpp").on_offload().logged();
    // The kernel goes through the array from its end.
    assert_eq!(log.launches().last().unwrap()["functions"], json!(["__dtor_middle", "__dtor_zenith", "__dtor_base"]));
}

#[test]
fn a_copy_between_gpus_goes_directly_if_they_are_peers() {
    for (program, enable) in
        [(sm_90("gpu/devices.c"), "cuCtxEnablePeerAccess"), (gfx90a("gpu/devices.c"), "hipDeviceEnablePeerAccess")]
    {
        for peers in ["all", "none"] {
            let (output, log) = program.on_offload().envs(&TWO_GPUS).env("DOUBLE_PEERS", peers).logged();
            assert!(output.passed().stdout.starts_with("2 devices\n"));
            assert!(log.copies().iter().any(|copy| copy["from"] == "device" && copy["to"] == "device"));
            assert_eq!(log.count(enable) > 0, peers == "all");
        }
    }
}

#[test]
fn a_repeated_construct_waits_once_and_makes_nothing() {
    for program in [sm_90("gpu/steady.c"), gfx90a("gpu/steady.c")] {
        for workload in ["tofrom", "reduction", "firstprivate"] {
            let is_wait = |name: &str| name.ends_with("Synchronize");
            let makes = |name: &str| ["lloc", "Create", "Event"].iter().any(|part| name.contains(part));
            let calls = Steady::measure(|| program.on_offload(), workload);
            assert_eq!((calls.each_round(is_wait), calls.each_round(makes)), (1, 0), "{workload}");
        }
    }
}

#[test]
fn unified_shared_memory_is_shared_if_the_gpu_reaches_it() {
    for (program, reaches) in [(sm_90("gpu/unified.c"), "88=1"), (gfx90a("gpu/unified.c"), "65=1")] {
        assert!(program.on_offload().env("DOUBLE_ATTRIBUTES", reaches).run().passed().stdout.starts_with("shared\n"));
        let output = program.on_offload().run().passed_in(&LIBDIR).says(&["cannot reach ordinary host memory"]);
        assert!(output.stdout.starts_with("copied\n"));
    }
}

#[test]
fn interop_hands_out_the_real_handles() {
    let amd = Program::with_flags(GFX90A, "gpu/interop.c", &["-DFOR_HIP"]);
    for (program, names) in [(sm_90("gpu/interop.c"), "cuda"), (amd, "hip 5 of amd\n")] {
        let output = program.on_offload().envs(&TWO_GPUS).run().passed();
        assert!(output.stdout.starts_with(names), "{}", output.stdout);
    }
}

#[test]
fn a_kernel_is_allowed_more_shared_memory_once_for_each_rise() {
    let (output, log) = Program::new(SM_90, "gpu/shared_memory.c").on_offload().logged();
    output.passed();
    assert_eq!(log.count("cuFuncSetAttribute"), 2);
}

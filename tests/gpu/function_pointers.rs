//! Calls through the host's function pointers and virtual tables, from compilers whose kernels look nothing up.

use crate::gpu_support::{GFX90A, Program, SM_90};
use crate::support::LIBDIR;
use drivers::{Build, Clang, Cuda};

#[test]
fn a_virtual_call_on_a_hosts_object_runs_the_devices_function() {
    for build in [SM_90, GFX90A, Build::Sm90(Clang::V19, Cuda::V13)] {
        Program::new(build, "gpu/virtual.cpp").on_offload().run().passed();
    }
}

#[test]
fn a_kernel_finds_the_virtual_bases_of_a_hosts_object() {
    Program::new(SM_90, "gpu/virtual_bases.cpp").on_offload().run().passed();
}

#[test]
fn the_host_never_has_the_devices_virtual_table_without_a_warning() {
    let program = Program::new(SM_90, "gpu/objects_copied_back.cpp");
    program.on_offload().run().passed();
    program.on_offload().args(&["cut"]).run().passed_in(&LIBDIR).says(&["only a part of a pointer"]);
}

#[test]
fn an_address_that_could_be_an_integer_is_left_alone_with_a_warning() {
    let program = Program::with_flags(SM_90, "gpu/indirect_or_integer.c", &["-fno-pie", "-no-pie"]);
    program.on_offload().run().passed_in(&LIBDIR).says(&["'numbers'", "could as well be an integer", "-fPIE -pie"]);
}

/// Otherwise the tests of AMD's GPUs would pass without any translation.
#[test]
fn a_twin_cannot_call_the_hosts_code() {
    let program = Program::with_flags(GFX90A, "gpu/indirect.c", &["-DNOT_INDIRECT"]);
    program.on_offload().run().exits(86).says(&["which is no function of the device"]);
}

/// The same executable, which shows that its kernels look nothing up.
#[test]
fn llvm_22_jumps_to_the_hosts_address() {
    let output = Program::new(SM_90, "gpu/indirect.c").on_peer().run();
    assert!(output.status != Some(0) && output.stderr.contains("driver double:"), "{output:?}");
}

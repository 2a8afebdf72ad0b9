//! The server for LLVM's RPC. On NVIDIA the kernels are the clients, and LLVM 22's server is the witness. On AMD their
//! twins are.

use crate::gpu_support::{GFX90A, Program, SM_90, Session, TWO_GPUS, assemble};
use crate::support::c_interface::with_llvms_header;
use crate::support::{LLVM_LIBRARIES, Output, source};
use drivers::{Build, Cuda, Release};

fn program(build: Build, name: &str) -> Program {
    Program::new(build, &format!("gpu/rpc_{name}"))
}

fn passes_as_on_llvm(name: &str) -> Output {
    let program = program(SM_90, name);
    let ours = program.on_offload().envs(&TWO_GPUS).run().passed();
    assert_eq!(ours.stdout, program.on_peer().envs(&TWO_GPUS).run().passed_in(LLVM_LIBRARIES.as_ref()).stdout);
    ours
}

#[test]
fn the_c_library_prints_and_uses_files() {
    let all = [SM_90, GFX90A].map(|build| program(build, "library.c").on_offload().args(&["all"]).run().passed());
    for output in all.into_iter().chain([passes_as_on_llvm("library.c")]) {
        assert!(output.stdout.starts_with("host, kernel 1, kernel 2, kernel 3\nhost again\n"), "{}", output.stdout);
        output.says(&["to stderr, twice\n"]);
    }
}

#[test]
fn the_device_runtime_calls_host_functions() {
    assert!(passes_as_on_llvm("host_calls.cpp").stdout.ends_with("destructor on device 0\n"));
    let library = Program::with_flags(SM_90, "gpu/rpc_host_calls.cpp", &["-DLIBRARY", "-shared", "-fPIC"]);
    program(SM_90, "host_calls.cpp").on_offload().args(&[library.name()]).run().passed();
}

#[test]
fn constructors_and_destructors_are_served() {
    for output in [passes_as_on_llvm("constructors.cpp"), program(GFX90A, "constructors.cpp").on_offload().run()] {
        assert_eq!(output.stdout, "constructed\nkernel\n1 checks, 0 failed\ndestroyed\n");
    }
}

#[test]
fn a_host_function_may_wait_for_other_kernels() {
    program(SM_90, "waits.c").on_offload().envs(&TWO_GPUS).run().passed();
}

#[test]
fn kernels_allocate_and_free_without_waiting_for_themselves() {
    for (build, allocator) in [(SM_90, "cuMemAlloc_v2"), (GFX90A, "hipMalloc")] {
        let (output, log) = program(build, "heap.c").on_offload().logged();
        output.passed();
        assert!(log.count(allocator) < 60, "freed blocks are not used again: {}", log.count(allocator));
    }
}

#[test]
fn callbacks_get_llvm_23s_calls_first_and_finish_before_the_construct() {
    let program = Program::with_flags(SM_90, "gpu/rpc_callbacks.c", &["-DLLVM_23"]);
    program.on_offload().run().passed();
    program.on_offload().args(&["fail"]).run().exits(1).says(&["opcode 0x75000002", "gave status 0x1000"]);
}

/// LLVM is no witness here, since its program goes on while its server ends it.
#[test]
fn a_kernel_ends_the_program() {
    let run = |case| program(SM_90, "endings.c").on_offload().args(&[case]).run();
    assert_eq!(run("exit").exits(3).stdout, "before\nkernel\n");
    let aborted = run("assert").says(&["Assertion failed"]);
    assert!(matches!(aborted.status, None | Some(134)) && !aborted.stdout.contains("after"));
}

#[test]
fn what_is_not_served_stops_the_program_with_its_name() {
    for (case, name) in [
        ("fortran", "Fortran I/O from flang's runtime (opcode 0x66000000)"),
        ("unanswered", "an operation that LLVM does not define (opcode 0x00001234)"),
        ("store", "printf with %n"),
        ("null", "null pointer as the stream"),
    ] {
        let output = program(SM_90, "endings.c").on_offload().args(&[case]).run();
        assert_eq!(output.exits(1).says(&["a kernel on cuda:0", name]).stdout, "before\nkernel\n");
    }
}

#[test]
fn a_fault_in_the_middle_of_a_call_is_reported() {
    let output = program(SM_90, "endings.c").on_offload().args(&["fault"]).run().exits(1).says(&["CUDA_ERROR_"]);
    assert_eq!(output.stdout, "before\nkernel\n");
}

#[test]
fn a_client_of_another_llvm_is_named() {
    for (flag, name) in [
        ("-DLOCK_WORDS=130", "an RPC client of 560 bytes"),
        ("-D__llvm_rpc_client=__llvm_libc_rpc_client", "the RPC client of LLVM 19"),
    ] {
        let program = Program::with_flags(SM_90, "gpu/rpc_endings.c", &[flag]);
        program.on_offload().run().exits(1).says(&[name, "build it with LLVM 20 to 23", "CUDA_ERROR_ILLEGAL_ADDRESS"]);
    }
}

#[test]
fn the_c_interface_serves_its_programs() {
    let program = with_llvms_header("gpu/rpc_c_interface.c");
    let ptx = source("gpu/rpc_exchange.ptx");
    let cubin = assemble(Cuda::V13, &ptx);
    let theirs = Session::new(program.alone(), &[Release::Cuda13.folder(), LLVM_LIBRARIES.as_ref()]);
    let theirs = theirs.env("DOUBLE_PAGEABLE", "staged").env("DOUBLE_CONTEXTS", "inferred");
    let ours = || Session::new(program.on_offload(), &[Release::Cuda13.folder()]);
    for (session, image) in [(theirs, &cubin.path), (ours(), &cubin.path), (ours(), &ptx)] {
        assert_eq!(session.env("TEST_IMAGE", image).run().success().stdout, "hi\nfinished\n");
    }
    assert_eq!(ours().env("TEST_IMAGE", &ptx).args(&["exit"]).run().exits(3).stdout, "hi\nfinished\n");
}

/// At these levels the image keeps the client's variable, though no code uses it.
#[test]
fn only_an_image_that_can_make_a_call_gets_a_server() {
    for (build, level, pinner) in [(SM_90, "-O2", "cuMemHostAlloc"), (GFX90A, "-O0", "hipHostMalloc")] {
        let [without, with] = [&[level][..], &[level, "-DCALLS"]].map(|flags| {
            let program = Program::with_flags(build, "gpu/rpc_threads.c", flags);
            let (output, log) = program.on_offload().logged();
            (output.success().stdout, log.count(pinner))
        });
        assert_eq!((&*without.0, &*with.0), ("no server\n", "a sleeping server\n"));
        assert_eq!(without.1 + 1, with.1);
    }
}

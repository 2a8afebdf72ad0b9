//! Large copies of ordinary memory go through pinned memory, on several threads.

use crate::gpu_support::{GFX90A, Program, SM_90, Session};

/// How many downloads the driver is given.
fn downloads(session: Session, threads: &str) -> usize {
    let (output, log) = session.env("OFFLOAD_GPU_COPY_THREADS", threads).logged();
    output.passed();
    log.calls().iter().filter(|name| name.contains("MemcpyDtoH")).count()
}

#[test]
fn they_go_in_chunks_unless_the_driver_is_as_fast() {
    let program = Program::new(SM_90, "gpu/large_copies.c");
    let whole = downloads(program.on_offload(), "1");
    assert_eq!(downloads(program.on_offload(), "5"), whole + 33);
    assert_eq!(downloads(program.on_offload(), "3"), whole);
    assert_eq!(downloads(program.on_offload().args(&["pinned"]), "5"), whole);
    assert_eq!(downloads(Program::new(GFX90A, "gpu/large_copies.c").on_offload(), "5"), whole);
    let refusal = "OFFLOAD_GPU_COPY_THREADS is set to '0'; set it to a number from 1 to 64";
    program.on_offload().env("OFFLOAD_GPU_COPY_THREADS", "0").run().exits(1).says(&[refusal]);
}

#[test]
fn a_failure_on_any_thread_is_reported() {
    let program = Program::new(SM_90, "gpu/large_copies.c");
    for call in
        ["cuMemHostAlloc", "cuMemcpyHtoDAsync_v2", "cuMemcpyDtoHAsync_v2", "cuEventRecord", "cuEventSynchronize"]
    {
        let session = program.on_offload().env("OFFLOAD_GPU_COPY_THREADS", "4");
        session.env("DOUBLE_FAIL", format!("{call}:2")).run().exits(1).says(&[call, "CUDA_ERROR_UNKNOWN"]);
    }
}

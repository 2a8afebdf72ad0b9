//! How often the pool goes to the driver.

use crate::gpu_support::{GFX90A, Program, SM_90};

/// How many blocks a run of `pool.c` allocates and frees.
fn calls(what: &str, slabs: &str) -> (usize, usize) {
    let session = Program::new(GFX90A, "gpu/pool.c").on_offload().args(&[what]);
    let (output, log) = session.envs(&[("OFFLOAD_GPU_SLABS", slabs), ("DOUBLE_MEMORY", "16777216")]).logged();
    output.passed();
    (log.count("hipMalloc"), log.count("hipFree"))
}

#[test]
fn small_mapped_objects_share_allocations() {
    assert!(calls("small", "").0 < 10 && calls("small", "off").0 >= 200 && calls("explicit", "on").0 >= 200);
}

#[test]
fn small_objects_keep_few_shared_blocks_in_use() {
    assert!(calls("survivors", "").0 < 20);
}

#[test]
fn a_full_pool_frees_only_the_excess() {
    assert_eq!(calls("arrays", "off").1, 20);
}

#[test]
fn a_program_that_calls_the_driver_has_no_slabs_and_a_small_pool() {
    let session = Program::new(SM_90, "gpu/whole_allocations.c").on_offload();
    let (output, log) = session.envs(&[("OFFLOAD_GPU_SLABS", ""), ("DOUBLE_MEMORY", "68719476736")]).logged();
    output.passed();
    // It has `omp_target_alloc` and nothing of libomp's, and is still not gcc's.
    assert_eq!(log.kinds_of_streams(), ["NonBlocking"].into());
}

//! How often the pool goes to the driver.

use crate::gpu_support::{GFX90A, Program};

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
fn a_full_pool_frees_only_the_excess() {
    assert_eq!(calls("arrays", "off").1, 20);
}

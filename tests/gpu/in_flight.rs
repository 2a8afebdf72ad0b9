//! Deferred constructs do not keep libomp's helper threads while a GPU works.

use crate::gpu_support::{Program, SM_90};

#[test]
fn sixty_four_regions_run_at_once() {
    let program = Program::new(SM_90, "gpu/in_flight.c");
    for how in ["after_another", "one_at_a_time", "beside_copies", "in_a_group"] {
        program.on_offload().args(&[how]).run().passed();
    }
}

#[test]
fn many_regions_end_as_blocking_ones_do() {
    let program = Program::new(SM_90, "gpu/many_deferred.cpp");
    for setting in [
        ("OFFLOAD_GPU_WAIT", "auto"),
        ("LIBOMP_NUM_HIDDEN_HELPER_THREADS", "3"),
        ("LIBOMP_USE_HIDDEN_HELPER_TASK", "0"),
        ("OMP_CANCELLATION", "true"),
    ] {
        let output = program.on_offload().envs(&[setting]).run().passed();
        assert!(output.stdout.starts_with(&("kernel\n".repeat(24) + "host\n")), "{setting:?}: {}", output.stdout);
    }
}

//! What the runtime takes from the host's heap while it drives a GPU.

use crate::gpu_support::{GFX90A, Program, SM_90};
use drivers::Build;

#[test]
fn a_repeated_construct_allocates_nothing() {
    let on_default_stream = ["-DOPENS_LIBRARIES"];
    for (build, flags) in
        [(SM_90, &[][..]), (GFX90A, &[]), (Build::Nvptx, &on_default_stream), (Build::NvptxOpenMp, &[])]
    {
        let session = Program::with_flags(build, "gpu/footprint.c", flags).on_offload();
        session.envs(&[("OFFLOAD_GPU_SLABS", ""), ("DOUBLE_KERNELS", "skipped")]).run().passed();
    }
}

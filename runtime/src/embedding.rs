//! Tells the core what it cannot know of the `offload` command and of the languages.

use liboffload::Embedding;
use offload_plugins::{Nvtx, Profiler, Roctx};

pub(crate) fn install() {
    let mut embedding = Embedding::default();
    // Tools watch the program, and would take the helper for a second one.
    // What gfortran's kernels print must not stay in a buffer.
    embedding.helper_environment = &[
        (frontend::settings::EXTRA_TOOLS, None),
        ("OMP_TOOL", Some("disabled")),
        ("GFORTRAN_UNBUFFERED_PRECONNECTED", Some("y")),
    ];
    embedding.missing_helper_advice = Some("`offload libdir` prints the folder that has it");
    embedding.illegal_address_advice = Some("`offload check` says which variable and clause are behind that");
    embedding.kernel_fault_advice =
        Some("look for data that the kernel uses and no clause maps, an index out of range, or too small a stack");
    embedding.fault_finding_advice =
        Some("`offload check` runs the kernel on the CPU, in a build that has code for it");
    embedding.on_driver_open = Some(frontend::driver_exit::postpone_handlers);
    embedding.could_call_driver = Some(frontend::could_call_driver);
    embedding.is_driver_profiled = Some(|| Nvtx::is_attached() || Roctx::is_attached());
    embedding.install();
}

//! Tells from the loaded objects' imports whether the program can use CUDA beside this runtime.

use crate::loader::{Object, patch};
use crate::settings::{self, EXTRA_TOOLS};

/// They open libraries, but give CUDA no work on the program's behalf that they do not wait for.
const RUNTIMES: [&str; 5] = ["libgomp.so", "libgomp-plugin-", "libomp.so", "libcuda.so", "libnvidia-ptxjitcompiler.so"];

/// To call CUDA, an object must import one of its functions or open a library, as NVIDIA's own do to reach the driver.
/// So this errs only towards yes, and a no stays true.
pub fn could_call_cuda() -> bool {
    let tools = settings::paths(EXTRA_TOOLS, b":");
    let is_programs = |object: Object| {
        let path = object.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_exempt = object.holds(could_call_cuda as fn() -> _ as usize)
            || RUNTIMES.iter().any(|runtime| name.starts_with(runtime))
            || tools.iter().any(|tool| **tool == *object.name());
        object.is_executable() || !is_exempt
    };
    [&b"dlopen\0"[..], b"dlmopen\0", b"cu"].into_iter().flat_map(patch::objects_importing).any(is_programs)
}

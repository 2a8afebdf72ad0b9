//! Tells from the loaded objects' imports whether the program can use CUDA or HIP beside this runtime.

use crate::loader::{Object, patch};
use crate::settings::{self, EXTRA_TOOLS};
use liboffload::DeviceKind;

/// They open libraries, but give a GPU no work on the program's behalf that they do not wait for.
const RUNTIMES: [&str; 8] = [
    "libgomp.so",
    "libgomp-plugin-",
    "libomp.so",
    "libcuda.so",
    "libnvidia-ptxjitcompiler.so",
    "libamdhip64.so",
    "libhsa-runtime64.so",
    "libamd_comgr.so",
];

/// To call a GPU's driver, an object must import one of its functions or open a library, as NVIDIA's own do.
/// So this errs only towards yes, and a no stays true.
pub fn could_call_driver(kind: DeviceKind) -> bool {
    let own: &[&[u8]] = if kind == DeviceKind::Hip { &[b"hip", b"hsa_"] } else { &[b"cu"] };
    let tools = settings::paths(EXTRA_TOOLS, b":");
    let is_programs = |object: Object| {
        let path = object.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_exempt = object.holds(could_call_driver as fn(_) -> _ as usize)
            || RUNTIMES.iter().any(|runtime| name.starts_with(runtime))
            || tools.iter().any(|tool| **tool == *object.name());
        object.is_executable() || !is_exempt
    };
    [&b"dlopen\0"[..], b"dlmopen\0"].iter().chain(own).copied().flat_map(patch::objects_importing).any(is_programs)
}

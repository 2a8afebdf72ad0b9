//! Whether gcc's regions can run on NVIDIA GPUs here.

use crate::settings::{self, GccOpenMp};
use frontend::loader::patch;
use gcc_abi::{images, program, ptx};
use liboffload::{Device, DeviceKind, Platform};

/// Whether the program has PTX for them that is not left to libgomp. There may still be no GPU.
pub(crate) fn is_served() -> bool {
    settings::gcc_openmp() != GccOpenMp::Libgomp
        && !images::has_foreign()
        && program::has_openmp_ptx()
        && obstacle().is_none()
}

/// gcc writes no PTX for a program without kernels, but libgomp gives it the GPUs, and its libraries may need that.
pub(crate) fn wants_gpus_for_data() -> bool {
    program::has_only_openmp_data() && Platform::of(DeviceKind::Cuda).is_ok_and(|cuda| !cuda.devices().is_empty())
}

/// Whether `device` may have to share its GPU with the program's CUDA code as libgomp does, for code that gcc compiled.
pub(crate) fn shares_like_libgomp(device: &Device) -> bool {
    device.id().kind() == DeviceKind::Cuda
        && settings::gcc_openmp() != GccOpenMp::Libgomp
        && (program::has_openmp_constructs() || program::has_only_openmp_data() && !patch::is_imported(b"__tgt_"))
        && frontend::could_call_driver(DeviceKind::Cuda)
}

/// The GPUs that the user would expect the PTX to run on.
pub(crate) fn wanted_gpus() -> &'static [Device] {
    let is_chosen = |kinds: Option<Vec<_>>| kinds.is_none_or(|kinds| kinds.contains(&DeviceKind::Cuda));
    let is_wanted = ptx::has_openmp_kernels()
        && frontend::plugin::supervisor().is_none()
        && frontend::settings::device_kinds().is_ok_and(is_chosen);
    is_wanted.then(|| Platform::of(DeviceKind::Cuda).ok()).flatten().map_or(&[], Platform::devices)
}

/// Why only libgomp can serve the program, given that it has those GPUs.
pub(crate) fn obstacle() -> Option<String> {
    let gpus = wanted_gpus();
    if gpus.is_empty() {
        None
    } else if let Err(error) = ptx::check_tables() {
        Some(error.to_string())
    } else if images::require_reverse_offload() {
        Some("the program requires reverse_offload, which this runtime does not offer on a GPU".into())
    } else if let Some(bits) = images::unknown_requirements() {
        Some(format!("the program has requirements {bits:#x} that are newer than gcc 16's"))
    } else if images::require_shared_memory() && !gpus.iter().all(|gpu| gpu.info().reaches_host_memory) {
        Some("the program requires unified_shared_memory, and a GPU cannot reach ordinary host memory".into())
    } else {
        None
    }
}

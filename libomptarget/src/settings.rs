//! The environment variables that this front end reads. The host runtime reads the rest of OpenMP's.

use frontend::loader;
use frontend::settings::{self, Ignored};
use liboffload::mapping::Attach;
use std::ffi::{CString, c_int};
use std::os::unix::ffi::OsStringExt;
use std::sync::OnceLock;

const IGNORED: [Ignored; 9] = [
    Ignored { names: &["LIBOMPTARGET_DEBUG"], reason: "LIBOMPTARGET_INFO gives this runtime's running account" },
    Ignored {
        names: &[
            "LIBOMPTARGET_JIT_OPT_LEVEL",
            "LIBOMPTARGET_JIT_SKIP_OPT",
            "LIBOMPTARGET_JIT_REPLACEMENT_OBJECT",
            "LIBOMPTARGET_JIT_REPLACEMENT_MODULE",
            "LIBOMPTARGET_JIT_PRE_OPT_IR_MODULE",
            "LIBOMPTARGET_JIT_POST_OPT_IR_MODULE",
        ],
        reason: "this runtime compiles no bitcode",
    },
    Ignored {
        names: &["LIBOMPTARGET_RECORD", "LIBOMPTARGET_RR_SAVE_OUTPUT"],
        reason: "kernels cannot be recorded for replay",
    },
    Ignored {
        names: &["LIBOMPTARGET_NUM_INITIAL_STREAMS", "LIBOMPTARGET_NUM_INITIAL_EVENTS"],
        reason: "streams and events are made when they are needed",
    },
    Ignored {
        names: &[
            "LIBOMPTARGET_AMDGPU_NUM_HSA_QUEUES",
            "LIBOMPTARGET_AMDGPU_HSA_QUEUE_SIZE",
            "LIBOMPTARGET_AMDGPU_HSA_QUEUE_BUSY_TRACKING",
            "LIBOMPTARGET_AMDGPU_MAX_ASYNC_COPY_BYTES",
            "LIBOMPTARGET_AMDGPU_NUM_INITIAL_HSA_SIGNALS",
            "LIBOMPTARGET_AMDGPU_STREAM_BUSYWAIT",
            "LIBOMPTARGET_AMDGPU_USE_MULTIPLE_SDMA_ENGINES",
        ],
        reason: "AMD GPUs are driven through HIP, and not HSA",
    },
    Ignored {
        names: &["LIBOMPTARGET_LOCK_MAPPED_HOST_BUFFERS", "OMPX_APU_MAPS"],
        reason: "a map always copies, and pins no host memory; see llvm_omp_target_lock_mem and unified_shared_memory",
    },
    Ignored {
        names: &["OFFLOAD_TRACK_ALLOCATION_TRACES", "OFFLOAD_TRACK_NUM_KERNEL_LAUNCH_TRACES"],
        reason: "no stack traces are kept; `offload check` finds bad accesses",
    },
    Ignored { names: &["LIBOMPTARGET_PROFILE_GRANULARITY"], reason: "a profile has every event, however short" },
    Ignored { names: &["OMP_TEAM_LIMIT"], reason: "OMP_NUM_TEAMS limits the number of teams" },
];

/// The tool that `LIBOMPTARGET_PROFILE` asks for, if it is set. It lies beside this library, and reads the rest.
pub(crate) fn profiler() -> Option<CString> {
    std::env::var_os("LIBOMPTARGET_PROFILE").filter(|file| !file.is_empty())?;
    let own = loader::object_at(profiler as fn() -> _ as usize)?.path();
    let beside = own.canonicalize().unwrap_or(own).with_file_name("liboffload-recorder.so");
    CString::new(beside.into_os_string().into_vec()).ok()
}

/// `OMP_TOOL`, which a host runtime that starts tools reads for itself.
pub(crate) fn are_tools_enabled() -> bool {
    let parse = |value: &str| match value {
        "enabled" => Some(true),
        "disabled" => Some(false),
        _ => None,
    };
    settings::read_or_warn("OMP_TOOL", "enabled or disabled", parse).unwrap_or(true)
}

/// `OFFLOAD_GCC_OPENMP`: what runs the constructs and device routines of gcc's code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum GccOpenMp {
    Offload,
    /// As if the program had `requires unified_shared_memory`, which gcc records only in a GPU's image.
    SharedMemory,
    Libgomp,
}

#[inline]
pub(crate) fn gcc_openmp() -> GccOpenMp {
    static CHOICE: OnceLock<GccOpenMp> = OnceLock::new();
    let parse = |value: &str| match value {
        "offload" => Some(GccOpenMp::Offload),
        "shared-memory" => Some(GccOpenMp::SharedMemory),
        "libgomp" => Some(GccOpenMp::Libgomp),
        _ => None,
    };
    let read = || match settings::read("OFFLOAD_GCC_OPENMP", "offload, shared-memory or libgomp", parse) {
        Ok(choice) => choice.unwrap_or(GccOpenMp::Offload),
        Err(error) => frontend::stop::stop(error, || {}),
    };
    *frontend::sync::race_to_fill(&CHOICE, read, |_| {})
}

/// A variable's value for one device, from its most specific form that has a suffix.
pub(crate) fn of_device(name: &str, device: c_int) -> Option<c_int> {
    [&format!("_DEV_{device}"), "_DEV", "_ALL"].into_iter().find_map(|suffix| positive(&format!("{name}{suffix}")))
}

/// For a variable of libgomp's, which has already complained of a bad value.
pub(crate) fn positive(name: &str) -> Option<c_int> {
    std::env::var(name).ok()?.trim().parse().ok().filter(|&number| number > 0)
}

/// The shared memory that each team of gcc's gets on an NVIDIA GPU, for `omp_alloc`.
pub(crate) fn low_latency_pool_bytes() -> u32 {
    static BYTES: OnceLock<u32> = OnceLock::new();
    *frontend::sync::race_to_fill(&BYTES, || settings::number("GOMP_NVPTX_LOWLAT_POOL").unwrap_or(8 << 10), |_| {})
}

/// `OMP_TARGET_OFFLOAD`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Policy {
    Default,
    Mandatory,
    Disabled,
}

pub(crate) struct Settings {
    pub(crate) policy: Policy,
    pub(crate) pool_threshold: Option<usize>,
    /// When a section's base pointer is attached, if its clause does not say.
    pub(crate) attach: Attach,
}

impl Settings {
    pub(crate) fn from_environment() -> Self {
        IGNORED.iter().for_each(Ignored::warn);
        let policy =
            settings::read_or_warn("OMP_TARGET_OFFLOAD", "default, mandatory or disabled", |value| match value {
                "default" => Some(Policy::Default),
                "mandatory" => Some(Policy::Mandatory),
                "disabled" => Some(Policy::Disabled),
                _ => None,
            });
        let always_attaches = settings::switch("LIBOMPTARGET_TREAT_ATTACH_AUTO_AS_ALWAYS").unwrap_or(false);
        Self {
            policy: policy.unwrap_or(Policy::Default),
            pool_threshold: settings::bytes("LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD"),
            attach: if always_attaches { Attach::IfPresent } else { Attach::OnChange },
        }
    }
}

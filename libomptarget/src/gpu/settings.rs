//! The environment variables that concern GPUs alone.

use frontend::settings::{bytes, number, switch};

#[derive(Clone, Copy)]
pub(super) struct Settings {
    pub(super) stack_bytes: Option<usize>,
    pub(super) heap_bytes: Option<usize>,
    pub(super) shared_bytes: u32,
    pub(super) debug_flags: u32,
    pub(super) max_teams: u32,
    pub(super) max_threads: u32,
    pub(super) min_threads: u32,
    pub(super) reuses_teams: bool,
    /// For AMD's GPUs.
    pub(super) teams_per_unit: u32,
}

impl Settings {
    pub(super) fn from_environment() -> Self {
        let positive = |name| number::<u32>(name).filter(|&number| number > 0);
        Self {
            stack_bytes: bytes("LIBOMPTARGET_STACK_SIZE"),
            heap_bytes: bytes("LIBOMPTARGET_HEAP_SIZE"),
            shared_bytes: bytes("LIBOMPTARGET_SHARED_MEMORY_SIZE")
                .map_or(0, |bytes| bytes.try_into().unwrap_or(u32::MAX)),
            debug_flags: number::<i64>("LIBOMPTARGET_DEVICE_RTL_DEBUG").unwrap_or(0) as u32,
            max_teams: positive("OMP_NUM_TEAMS").unwrap_or(u32::MAX),
            max_threads: positive("OMP_TEAMS_THREAD_LIMIT").unwrap_or(u32::MAX),
            min_threads: number("LIBOMPTARGET_MIN_THREADS_FOR_LOW_TRIP_COUNT").unwrap_or(32),
            reuses_teams: switch("LIBOMPTARGET_REUSE_BLOCKS_FOR_HIGH_TRIP_COUNT").unwrap_or(true),
            teams_per_unit: positive("LIBOMPTARGET_AMDGPU_TEAMS_PER_CU").unwrap_or(4),
        }
    }
}

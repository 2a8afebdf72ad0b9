//! The environment variables that concern GPUs alone.

use frontend::settings::read;
use liboffload::Error;

#[derive(Clone, Copy)]
pub(crate) struct Settings {
    pub(super) stack_bytes: Option<usize>,
    pub(super) heap_bytes: Option<usize>,
    pub(super) shared_bytes: u32,
    pub(super) debug_flags: u32,
    pub(super) max_teams: u32,
    pub(super) max_threads: u32,
}

impl Settings {
    pub(crate) fn from_environment() -> Result<Self, Error> {
        let bytes = |name| read(name, "a number of bytes", |value| value.parse().ok());
        let number = |name| read(name, "a whole number", |value| value.parse::<u32>().ok());
        let limit = |name| number(name).map(|limit| limit.filter(|&limit| limit > 0).unwrap_or(u32::MAX));
        Ok(Self {
            stack_bytes: bytes("LIBOMPTARGET_STACK_SIZE")?,
            heap_bytes: bytes("LIBOMPTARGET_HEAP_SIZE")?,
            shared_bytes: number("LIBOMPTARGET_SHARED_MEMORY_SIZE")?.unwrap_or(0),
            debug_flags: number("LIBOMPTARGET_DEVICE_RTL_DEBUG")?.unwrap_or(0),
            max_teams: limit("OMP_NUM_TEAMS")?,
            max_threads: limit("OMP_TEAMS_THREAD_LIMIT")?,
        })
    }
}

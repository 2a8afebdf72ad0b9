//! The record in device memory through which a GPU kernel gets the buffers of one launch.

use crate::group_memory::Grant;
use liboffload::{DevicePtr, Label, Listener, MemoryKind, Queue, Result};

/// What a kernel gets if it needs no record.
const NO_ENVIRONMENT: usize = usize::MAX;
/// The buffers are one block, which starts with room for the record. Each starts at a multiple of this.
const ALIGNMENT: usize = 256;

#[derive(Clone, Copy)]
pub(crate) enum LaunchEnvironment {
    /// Two 32-bit counters that start at zero, and the reduction buffer's address.
    UpToClang22 { buffer_bytes: usize },
    /// The addresses of the reduction buffer and of the fallback for group memory, each with a part for every team; a
    /// 32-bit counter that starts at zero; the size of a team's group memory; and a byte for the fallback that was taken.
    Clang23 { teams: usize, reduction_bytes: usize, group_memory: Grant },
}

impl LaunchEnvironment {
    /// Runs `launch` with the record's address. The record is part of the launch, so it raises no events of its own.
    pub(crate) fn with(self, queue: &Queue, launch: impl FnOnce(usize) -> Result<()>) -> Result<()> {
        if let Self::UpToClang22 { buffer_bytes: 0 }
        | Self::Clang23 { reduction_bytes: 0, group_memory: Grant::Native(0), .. } = self
        {
            return launch(NO_ENVIRONMENT);
        }
        let [reduction_bytes, fallback_bytes] = self.buffer_bytes();
        let fallback_offset = ALIGNMENT + reduction_bytes.next_multiple_of(ALIGNMENT);
        let block =
            queue.allocate(fallback_offset + fallback_bytes, MemoryKind::Device, Label::NONE, Listener::NONE)?;
        let buffer = |offset, bytes| if bytes == 0 { DevicePtr(0) } else { block.offset(offset) };
        let record = self.encode(buffer(ALIGNMENT, reduction_bytes), buffer(fallback_offset, fallback_bytes));
        let beside_uploads = queue.allocate_beside_uploads(size_of_val(&record));
        let place = beside_uploads.unwrap_or(block);
        // SAFETY: either place has room for the record.
        let written =
            unsafe { queue.write(place, record.map(usize::to_le_bytes).as_flattened(), Label::NONE, Listener::NONE) };
        let outcome = written.and_then(|()| launch(place.0));
        for allocation in beside_uploads.into_iter().chain([block]) {
            // SAFETY: only the kernel uses it, and that is on this queue.
            unsafe { queue.release(allocation, Listener::NONE) }?;
        }
        outcome
    }

    /// For the reduction, and for the fallback.
    fn buffer_bytes(self) -> [usize; 2] {
        match self {
            Self::UpToClang22 { buffer_bytes } => [buffer_bytes, 0],
            Self::Clang23 { teams, reduction_bytes, group_memory: Grant::DefaultMemory(bytes) } => {
                [teams * reduction_bytes, teams * bytes as usize]
            }
            Self::Clang23 { teams, reduction_bytes, .. } => [teams * reduction_bytes, 0],
        }
    }

    fn encode(self, reduction: DevicePtr, fallback: DevicePtr) -> [usize; 4] {
        let Self::Clang23 { group_memory, .. } = self else { return [0, reduction.0, 0, 0] };
        let fallback_taken = match group_memory {
            Grant::Native(_) => 0,
            Grant::Null => 1,
            Grant::DefaultMemory(_) => 2,
        };
        [reduction.0, fallback.0, (group_memory.bytes() as usize) << 32, fallback_taken]
    }
}

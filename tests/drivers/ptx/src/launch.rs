//! What a launch is given, and what it reports.

use crate::heap::Heap;

/// One run of a kernel. The embedder has checked it against the limits of the device and the kernel.
#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    /// Blocks along each axis.
    pub grid: [u32; 3],
    /// Threads of a block along each axis; 1,024 in all at most.
    pub block: [u32; 3],
    /// The bytes of dynamic shared memory for each block.
    pub shared_bytes: u32,
    /// The arguments, laid out as [`Kernel::parameters`](crate::Kernel::parameters) says.
    pub arguments: &'a [u8],
    /// The bytes of each thread's stack for recursion and `alloca`. As on a GPU, other frames always get their room.
    pub stack_bytes: u64,
    /// What `malloc` takes from.
    pub heap: &'a Heap,
    /// Chooses the order of blocks, warps and lanes, and when they take turns. With 0 all go in ascending order.
    pub seed: u64,
    /// The most instructions to run, counted as in [`Statistics`].
    pub budget: Option<u64>,
}

/// What a launch did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    /// Instructions, each counted once for all the lanes of a warp that ran it together.
    pub instructions: u64,
}

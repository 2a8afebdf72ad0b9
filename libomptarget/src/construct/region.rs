//! A `target` construct, in no particular compiler's encoding.

use crate::call::Call;
use crate::clause::ClauseList;
use crate::device::Device;
use crate::error::Result;
use crate::invocation::Mode;
use liboffload::Queue;
use liboffload::isolated::Watcher;

/// One execution of a `target` construct. Its compiler's ABI knows how to find the kernel and how to call it.
pub(crate) trait TargetRegion {
    /// The construct's code on one device.
    type Kernel;

    /// Whether a launch on a CPU device takes the kernel out of the caller's team by itself.
    const STARTS_AN_INITIAL_THREAD: bool = false;

    fn clauses(&self) -> &impl ClauseList;

    fn mode(&self) -> Mode;

    /// 1 without a `teams` construct, and 0 without `num_teams`.
    fn requested_teams(&self) -> u32;

    /// Fails if `device` has no code for the construct.
    fn kernel(&self, device: &'static Device) -> Result<&Self::Kernel>;

    /// Whether the host may go on and write to arrays that the compiler has mapped without need.
    #[inline]
    fn maps_private_arrays(&self, _: &Self::Kernel) -> bool {
        false
    }

    /// Submits the kernel, under `watcher` if there is one. It may add its own arguments to `parameters`.
    ///
    /// # Safety
    /// `kernel` must be this construct's on the queue's device, and `parameters` must have the device's value for each
    /// list item that is a parameter.
    unsafe fn launch(
        &self,
        call: &Call,
        queue: &Queue,
        kernel: &Self::Kernel,
        parameters: &mut Vec<usize>,
        watcher: Option<&mut Watcher<'_>>,
    ) -> liboffload::Result<()>;
}

//! Kernels on an isolated device. Each is the function that gcc outlined for the host, in the helper's load of it.

use super::arguments::{self, Arguments};
use super::launch::Launch;
use super::{cpu, pointers, pool};
use crate::call::Target;
use crate::diagnostics::{Error, Result};
use frontend::plugin;
use gcc_abi::frame::{HelperCall, HelperFrame};
use liboffload::isolated::Watcher;

/// # Safety
/// The launch's function must be the one that the compiler made for its clauses.
#[inline(never)]
pub(super) unsafe fn launch(launch: &Launch<'_>) -> Result<()> {
    let &Launch { call, target: Target { lease, queue, listener }, geometry, .. } = launch;
    let kernel = call.declared.helper_kernel(launch.function, run_in_helper, lease)?;
    let mut arguments = pool::take();
    let Arguments { frame, results } = &mut *arguments;
    let submit = |frame: &mut HelperFrame<'_>| -> Result<()> {
        arguments::write(launch, frame.writer(), results);
        // SAFETY: the caller vouches that the kernel takes this frame, and its data is released only after it.
        let mut run = |watcher: Option<&mut Watcher<'_>>| unsafe { frame.launch([], geometry, watcher, listener) };
        match plugin::supervisor() {
            Some(supervisor) => supervisor
                .watch(&call.context.call_info(), queue.device(), &pointers::of(launch), &mut |by| run(Some(by)))
                .map_err(|error| match error {
                    liboffload::Error::IllegalAddress { .. } => Error::StoppedByCheck,
                    other => other.into(),
                })?,
            None => run(None)?,
        }
        if !results.pointers.is_empty() && !call.is_async() {
            frame.download(listener)?;
            // SAFETY: the copies are the frame's, and the host is still in the construct.
            unsafe { results.pointers.write_back() };
        }
        Ok(())
    };
    // SAFETY: the queue is the lease's, and only it uses the frame.
    unsafe { kernel.with_frame(frame, arguments::frame_size(launch)?, (lease, queue), submit) }?;
    results.pointers.clear();
    pool::keep(arguments);
    Ok(())
}

/// # Safety
/// It must be launched through a [`HelperFrame`], with no settings.
unsafe extern "C" fn run_in_helper(words: *const usize, count: usize) {
    // SAFETY: the caller's promise is the one needed.
    let (call, []) = unsafe { HelperCall::decode(words, count) };
    // SAFETY: it is called once.
    cpu::as_device(|| unsafe { call.run() });
}

//! Kernels on a CPU device. Each is the function that gcc outlined for the host, called with device addresses.

use super::launch::Launch;
use super::pool;
use crate::clause::{Kind, Motion};
use crate::device_type::DeviceType;
use crate::diagnostics::Result;
use crate::plan::Argument;
use crate::prof;
use crate::session::Download;
use gcc_abi::source;
use std::cell::Cell;
use std::sync::{Mutex, PoisonError};

thread_local!(static RUNNING_ON: Cell<DeviceType> = const { Cell::new(DeviceType::HOST) });

/// The type of device whose code this thread is running.
pub(crate) fn running_on() -> DeviceType {
    RUNNING_ON.get()
}

/// # Safety
/// The launch's function must be the one that the compiler made for its clauses.
#[inline]
pub(super) unsafe fn launch(launch: &Launch<'_>) -> Result<()> {
    let &Launch { call, target, geometry, .. } = launch;
    let function = call.declared.kernel(launch.function);
    let mut arguments = pool::take();
    arguments.write_for_cpu(launch)?;
    let recycle = if call.is_async() { pool::send_back } else { pool::keep };
    let kernel = move || {
        // SAFETY: the caller vouches for the function, and its data is released only after it in the queue.
        as_device(|| unsafe { arguments.call(function) });
        recycle(arguments);
    };
    // The name is looked up only if a tool wants it.
    target.queue.launch_host("", geometry, kernel, target.listener)?;
    if call.is_async() {
        let results = launch.arguments().filter(|&(clause, argument)| {
            clause.kind() == Kind::Data(Motion::BOTH)
                && matches!(argument, Argument::MappedOrCopied(item) if !launch.is_present(item))
        });
        call.add_downloads(Download::Scalar, results.filter_map(|(clause, _)| clause.range().ok()));
    }
    Ok(())
}

/// Adds the kernel to a graph. Each replay starts from the private copies that it has now.
///
/// # Safety
/// As for [`launch`].
#[cold]
pub(super) unsafe fn record(launch: &Launch<'_>) -> Result<()> {
    let &Launch { call, target, geometry, .. } = launch;
    let function = call.declared.kernel(launch.function);
    let mut arguments = pool::take();
    arguments.write_for_cpu(launch)?;
    let (recorded, arguments) = (arguments.frame.snapshot(), Mutex::new(arguments));
    let kernel = move || {
        let arguments = &mut *arguments.lock().unwrap_or_else(PoisonError::into_inner);
        arguments.frame.restore(&recorded);
        // SAFETY: the caller vouches for the function, and a replay holds its data.
        as_device(|| unsafe { arguments.call(function) });
    };
    let name =
        if prof::is_wanted() || prof::has_plugins() { source::position(launch.function as usize).symbol } else { None };
    let name = name.unwrap_or_default().to_string_lossy();
    Ok(target.queue.launch_host_repeatable(&name, geometry, kernel, target.listener)?)
}

#[inline]
pub(super) fn as_device(kernel: impl FnOnce()) {
    // A kernel may print, which is a point where a thread can be cancelled.
    let _postponed = frontend::cancel::postpone_if_threaded();
    let outer = RUNNING_ON.replace(DeviceType::CPU);
    kernel();
    RUNNING_ON.set(outer);
}

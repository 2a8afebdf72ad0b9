//! Finishes the target tasks that nobody has waited for, as the program exits.
//!
//! libomp does so only in its destructor, by when a GPU's driver has ended.

use super::{exit_guard, symbols, unfinished_tasks};
use frontend::loader::patch;
use liboffload::DeviceKind;
use std::sync::atomic::{AtomicBool, Ordering};

/// A program that makes target tasks imports one of these. Any other may never have started libomp.
const MAKERS: [&[u8]; 4] = [
    b"__kmpc_omp_target_task_alloc\0",
    b"omp_target_memcpy_async\0",
    b"omp_target_memcpy_rect_async\0",
    b"omp_target_memset_async\0",
];

/// To be called for each image, once the driver for `kind` is open, so that the handler runs before that driver's.
/// It also lets the tasks of the image's library leave their work unfinished.
pub(crate) fn finish_tasks_at_exit(kind: DeviceKind) {
    static IS_REGISTERED: [AtomicBool; DeviceKind::ALL.len()] = [const { AtomicBool::new(false) }; _];
    let Some(libomp) = matches!(kind, DeviceKind::Cuda | DeviceKind::Hip).then(symbols::get).flatten() else { return };
    unfinished_tasks::wrap_tasks(libomp);
    if !IS_REGISTERED[kind as usize].swap(true, Ordering::Relaxed) {
        // SAFETY: this library is never unloaded.
        unsafe { libc::atexit(finish_tasks) };
    }
}

extern "C" fn finish_tasks() {
    let _postponed = frontend::cancel::postpone();
    // An exit from a parallel region abandons its tasks.
    if let Some(libomp) = symbols::get()
        && !exit_guard::has_begun()
        && MAKERS.into_iter().any(patch::is_imported)
        && (libomp.get_level)() == 0
    {
        (libomp.taskwait)(&symbols::HERE, libomp.thread_id());
    }
}

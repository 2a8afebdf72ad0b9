//! Keeps a GPU's driver alive while the program's exit handlers and destructors run, since they may offload.
//!
//! A driver ends in exit handlers of its own, and the C library runs the newest first. Starting the driver before the
//! program has registered any would cost every program its start, and rule out `fork`. So the handlers that it
//! registers as it starts are kept here, and run later. Its constructors register others, which destroy what those use
//! and so must stay last. Only opening it early can put them after the program's.

use crate::loader::patch;
use crate::settings;
use crate::sync::{Mutex, lock};
use liboffload::{DeviceKind, OpenedDriver, Platform};
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering};

type Handler = Box<dyn FnOnce() + Send>;

/// By kind of device, the handlers that have yet to run, oldest first. `None` while the C library is to take them.
static POSTPONED: Mutex<[Option<Vec<Handler>>; DeviceKind::ALL.len()]> = Mutex::new([const { None }; _]);

unsafe extern "C" {
    fn __cxa_atexit(handler: extern "C" fn(*mut c_void), argument: *mut c_void, owner: *const c_void) -> c_int;
}

/// To be called when code for `kind` registers, which with clang is before the program's globals are constructed.
///
/// It opens a GPU's driver, and does not start it.
pub fn expect_use(kind: DeviceKind) {
    static IS_EXPECTED: [AtomicBool; DeviceKind::ALL.len()] = [const { AtomicBool::new(false) }; _];
    let is_chosen = |kinds: Option<Vec<_>>| kinds.is_none_or(|kinds| kinds.contains(&kind));
    let is_disabled = || settings::read("OMP_TARGET_OFFLOAD", "", |value| (value == "disabled").then_some(()));
    if matches!(kind, DeviceKind::Cuda | DeviceKind::Hip)
        && !IS_EXPECTED[kind as usize].swap(true, Ordering::Relaxed)
        && !matches!(is_disabled(), Ok(Some(())))
        && settings::device_kinds().is_ok_and(is_chosen)
    {
        // The first use reports a failure.
        _ = Platform::open_driver(kind);
    }
}

/// For [`liboffload::Embedding::on_driver_open`].
pub fn postpone_handlers(driver: &OpenedDriver) {
    const CUDA: usize = DeviceKind::Cuda as usize;
    const HIP: usize = DeviceKind::Hip as usize;
    let kind = driver.kind as usize;
    let register = if kind == CUDA { postpone::<CUDA> } else { postpone::<HIP> };
    lock(&POSTPONED)[kind].get_or_insert_default();
    // SAFETY: the libraries are open, and `postpone` stands in for that function.
    unsafe { patch::redirect(&driver.libraries, c"__cxa_atexit", register as usize) };
    // Newer than the handlers from the driver's constructors, so it runs before them.
    at_exit(Box::new(move || run_postponed(kind)));
}

/// Runs `work` as the process exits, as late as the driver for `kind`, which must have started, can still be used.
pub fn before_driver_ends(kind: DeviceKind, work: impl FnOnce() + Send + 'static) {
    add(kind as usize, Box::new(work));
}

extern "C" fn postpone<const KIND: usize>(handler: extern "C" fn(usize), argument: usize, _owner: usize) -> c_int {
    add(KIND, Box::new(move || handler(argument)));
    0
}

fn add(kind: usize, handler: Handler) {
    let mut postponed = lock(&POSTPONED);
    match &mut postponed[kind] {
        Some(handlers) => handlers.push(handler),
        None => {
            drop(postponed);
            at_exit(handler);
        }
    }
}

fn run_postponed(kind: usize) {
    let newest = || {
        let handlers = &mut lock(&POSTPONED)[kind];
        handlers.take_if(|handlers| handlers.is_empty());
        handlers.as_mut()?.pop()
    };
    while let Some(handler) = newest() {
        handler();
    }
}

fn at_exit(handler: Handler) {
    unsafe extern "C" {
        static __dso_handle: c_void;
    }
    extern "C" fn run(handler: *mut c_void) {
        // SAFETY: it is the box below, and the C library calls this once.
        let handler = unsafe { Box::from_raw(handler.cast::<Handler>()) };
        handler();
    }
    // SAFETY: this library is never unloaded.
    unsafe { __cxa_atexit(run, Box::into_raw(Box::new(handler)).cast(), &raw const __dso_handle) };
}

//! ROCTx. The interposer sends the program's calls here, and they go on to the real library if there is one.

use super::text::Message;
use super::{Domain, new_range_id};
use crate::interposed::Original;
use crate::pause::{self, Command};
use crate::settings;
use std::ffi::{c_char, c_int};
use std::sync::LazyLock;

/// Keeps ROCTx's ids apart from NVTX's.
const ID_BIT: u64 = 1 << 63;

/// `None` in a process that has inherited the interposer but no trace.
fn domain() -> Option<Domain<'static>> {
    static IS_WANTED: LazyLock<bool> = LazyLock::new(settings::wants_recording);
    IS_WANTED.then_some(Domain::ROCTX)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn offload_recorder_roctxMarkA(text: *const c_char) {
    static ORIGINAL: Original<unsafe extern "C" fn(*const c_char)> = Original::new(c"roctxMarkA");
    // SAFETY: the program passes a C string, and that is the function's type in `roctx.h`.
    unsafe {
        domain().inspect(|domain| domain.mark(Message::narrow(text)));
        ORIGINAL.get().inspect(|mark| mark(text));
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn offload_recorder_roctxRangePushA(text: *const c_char) -> c_int {
    static ORIGINAL: Original<unsafe extern "C" fn(*const c_char) -> c_int> = Original::new(c"roctxRangePushA");
    // SAFETY: the program passes a C string, and that is the function's type in `roctx.h`.
    unsafe {
        let level = domain().map_or(0, |domain| domain.push(Message::narrow(text)));
        ORIGINAL.get().map_or(level, |push| push(text))
    }
}

#[unsafe(no_mangle)]
extern "C" fn offload_recorder_roctxRangePop() -> c_int {
    static ORIGINAL: Original<extern "C" fn() -> c_int> = Original::new(c"roctxRangePop");
    let level = domain().map_or(0, Domain::pop);
    // SAFETY: that is its type in `roctx.h`.
    unsafe { ORIGINAL.get() }.map_or(level, |pop| pop())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn offload_recorder_roctxRangeStartA(text: *const c_char) -> u64 {
    static ORIGINAL: Original<unsafe extern "C" fn(*const c_char) -> u64> = Original::new(c"roctxRangeStartA");
    // SAFETY: the program passes a C string, and that is the function's type in `roctx.h`.
    unsafe {
        let id = ORIGINAL.get().map_or_else(new_range_id, |start| start(text));
        domain().inspect(|domain| domain.start(id | ID_BIT, Message::narrow(text)));
        id
    }
}

#[unsafe(no_mangle)]
extern "C" fn offload_recorder_roctxRangeStop(id: u64) {
    static ORIGINAL: Original<extern "C" fn(u64)> = Original::new(c"roctxRangeStop");
    domain().inspect(|domain| domain.end(id | ID_BIT));
    // SAFETY: that is its type in `roctx.h`.
    unsafe { ORIGINAL.get() }.inspect(|stop| stop(id));
}

/// A pause is always the whole process's, whichever thread is named.
fn control(command: Command, original: &Original<extern "C" fn(u64) -> c_int>, thread: u64) -> c_int {
    let status = c_int::from(!pause::obey(command));
    // SAFETY: that is the type of both functions in `roctx.h`.
    unsafe { original.get() }.map_or(status, |control| control(thread))
}

#[unsafe(no_mangle)]
extern "C" fn offload_recorder_roctxProfilerPause(thread: u64) -> c_int {
    static ORIGINAL: Original<extern "C" fn(u64) -> c_int> = Original::new(c"roctxProfilerPause");
    control(Command::Pause, &ORIGINAL, thread)
}

#[unsafe(no_mangle)]
extern "C" fn offload_recorder_roctxProfilerResume(thread: u64) -> c_int {
    static ORIGINAL: Original<extern "C" fn(u64) -> c_int> = Original::new(c"roctxProfilerResume");
    control(Command::Start, &ORIGINAL, thread)
}

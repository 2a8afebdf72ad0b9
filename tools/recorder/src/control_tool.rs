//! `omp_control_tool`.
//!
//! OMPT's callback for it goes to one tool only, and libomp drops a call that comes before the first parallel
//! region. So `offload record` also interposes the routine. To obey a command twice does no harm.

use crate::interposed::Original;
use crate::pause::{self, Command};
use crate::settings;
use std::ffi::{c_int, c_uint, c_void};

/// `ompt_callback_control_tool`
pub(crate) const EVENT: c_uint = 11;

// `omp_control_tool_result_t`.
const NO_TOOL: c_int = -2;
const SUCCESS: c_int = 0;
const IGNORED: c_int = 1;

/// The other parameters mean nothing for the standard commands.
pub(crate) extern "C" fn callback(command: u64, _: u64, _: *mut c_void, _: *const c_void) -> c_int {
    let command = match command {
        1 => Command::Start,
        2 => Command::Pause,
        3 => Command::Flush,
        4 => Command::End,
        _ => return IGNORED,
    };
    if pause::obey(command) { SUCCESS } else { IGNORED }
}

#[unsafe(no_mangle)]
extern "C" fn offload_recorder_omp_control_tool(command: c_int, modifier: c_int, argument: *mut c_void) -> c_int {
    static ORIGINAL: Original<extern "C" fn(c_int, c_int, *mut c_void) -> c_int> = Original::new(c"omp_control_tool");
    let own = settings::wants_recording().then(|| callback(command as u64, 0, argument, std::ptr::null()));
    // SAFETY: that is its type in `omp.h`.
    let other = unsafe { ORIGINAL.get() }.map_or(NO_TOOL, |control| control(command, modifier, argument));
    // Another tool's answer may mean something to the program.
    own.filter(|_| other < SUCCESS || other == IGNORED).unwrap_or(other)
}

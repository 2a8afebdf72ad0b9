//! What happens around every entry point: the rules that hold for all, injected failures, and the log.

use crate::settings::{Injection, Rules, SETTINGS};
use crate::state::{Locked, STATE};
use crate::status::{Code, Failure, NOT_INITIALIZED, NOT_READY, Result, SUCCESS, broken, die, require};
use crate::{log, output};
use serde_json::json;
use std::cell::Cell;
use std::collections::HashMap;
use std::ffi::{CStr, c_char};

thread_local! {
    pub(crate) static IS_IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
    /// What `hipGetLastError` gives.
    pub(crate) static LAST_ERROR: Cell<Code> = const { Cell::new(SUCCESS) };
}

pub(crate) fn call(name: &str, body: impl FnOnce(&mut Locked) -> Result) -> Code {
    // Reading the settings takes the loader's lock, which must not be waited for under ours.
    let failing = &SETTINGS.failing_calls;
    let mut state = STATE.lock();
    let is_named = |wanted: &str| [name, name.trim_end_matches("_v2"), "*"].contains(&wanted);
    let injected = injection(failing, &mut state.calls_seen, is_named);
    let result = check_common_rules(name, &mut state).and_then(|()| match injected {
        // A wait that fails has still waited: no real driver goes on using memory after it reports an error.
        Some(code) if name.ends_with("Synchronize") => body(&mut state).and(Err(code.into())),
        Some(code) => Err(code.into()),
        None => body(&mut state),
    });
    let status = match result {
        Ok(()) => SUCCESS,
        Err(Failure::Broken(_, message)) if SETTINGS.rules == Rules::Fatal => die(&format!("{name}: {message}")),
        Err(Failure::Answer(code) | Failure::Broken(code, _)) => code,
    };
    // Before ROCm 7 it is the result of the last call, whatever that was.
    if SETTINGS.version.0 < 7 || ![SUCCESS, NOT_READY].contains(&status) {
        LAST_ERROR.set(status);
    }
    log::write(|| json!({"call": name, "status": status}));
    drop(state);
    if output::is_flushed_by(name) {
        output::flush();
    }
    status
}

fn check_common_rules(name: &str, state: &mut Locked) -> Result {
    require!(!IS_IN_CALLBACK.get(), NOT_PERMITTED, "a host callback must not call the driver");
    let is_too_early = SETTINGS.is_cuda() && !state.is_initialised && !["cuInit", "cuDriverGetVersion"].contains(&name);
    state.check_life(name)?;
    // This is how a caller learns whether anything has started the driver.
    if is_too_early && name == "cuDeviceGetCount" {
        return Err(NOT_INITIALIZED.into());
    }
    require!(!is_too_early, NOT_INITIALIZED, "cuInit has not succeeded");
    Ok(())
}

/// Counts an occurrence of something, and gives the code with which it is to fail.
pub(crate) fn injection(
    injections: &[Injection],
    seen: &mut HashMap<usize, u64>,
    is_named: impl Fn(&str) -> bool,
) -> Option<Code> {
    let mut code = None;
    for (index, injection) in injections.iter().enumerate().filter(|(_, injection)| is_named(&injection.name)) {
        let count = seen.entry(index).or_default();
        *count += 1;
        code = code.or(injection.occurrences.contains(count).then_some(injection.code));
    }
    code
}

/// Where the caller wants a result. Only an entry point's caller can make one, and it guarantees the pointer.
#[repr(transparent)]
pub(crate) struct Out<T>(*mut T);

impl<T> Out<T> {
    pub(crate) fn set(self, value: T) -> Result {
        require!(!self.0.is_null(), INVALID_VALUE, "the pointer for a result is null");
        self.set_if_wanted(value);
        Ok(())
    }

    pub(crate) fn set_if_wanted(self, value: T) {
        if !self.0.is_null() {
            // SAFETY: the caller passed a place for a `T`.
            unsafe { self.0.write(value) }
        }
    }
}

impl Out<u8> {
    /// Writes as much of `text` as fits in `capacity` bytes with a terminator.
    pub(crate) fn set_text(self, text: &str, capacity: i32) -> Result {
        require!(!self.0.is_null() && capacity > 0, INVALID_VALUE, "there is no room for the text");
        let length = text.len().min(capacity as usize - 1);
        // SAFETY: the caller passed `capacity` bytes.
        unsafe {
            self.0.copy_from(text.as_ptr(), length);
            self.0.add(length).write(0);
        }
        Ok(())
    }
}

/// The caller's C string.
#[repr(transparent)]
pub(crate) struct Text(*const c_char);

impl Text {
    pub(crate) fn get(&self) -> Result<&str> {
        require!(!self.0.is_null(), INVALID_VALUE, "the name is null");
        // SAFETY: the caller passed a C string.
        unsafe { CStr::from_ptr(self.0) }.to_str().map_err(|_| broken!(INVALID_VALUE, "the name is not text"))
    }
}

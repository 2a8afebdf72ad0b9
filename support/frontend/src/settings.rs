//! Reads environment variables.

pub use liboffload::settings::read;

use crate::sync::{Mutex, lock};
use liboffload::{DeviceKind, Error};
use std::collections::BTreeSet;
use std::ffi::CString;
use std::fmt::Display;
use std::os::unix::ffi::OsStrExt;

/// The variable that lists tool libraries, for either language. All of them are started.
pub const EXTRA_TOOLS: &str = "OFFLOAD_TOOLS";

/// The kinds of device that the user has chosen, in order of preference.
pub fn device_kinds() -> Result<Option<Vec<DeviceKind>>, Error> {
    let names: Vec<_> = DeviceKind::ALL.iter().map(|kind| kind.name()).collect();
    read("OFFLOAD_DEVICE_KINDS", &format!("some of {}, with commas between", names.join(", ")), |list| {
        let mut kinds = Vec::new();
        for name in list.split(',') {
            let kind = *DeviceKind::ALL.iter().find(|kind| kind.name() == name.trim())?;
            if !kinds.contains(&kind) {
                kinds.push(kind);
            }
        }
        Some(kinds)
    })
}

/// The paths in a variable, between any of the `separators`.
pub fn paths(name: &str, separators: &[u8]) -> Vec<CString> {
    let list = std::env::var_os(name).unwrap_or_default();
    let paths = list.as_bytes().split(|byte| separators.contains(byte)).filter(|path| !path.is_empty());
    paths.filter_map(|path| CString::new(path).ok()).collect()
}

/// Reads a variable of LLVM's or libgomp's. Those runtimes ignore a bad value, so this only warns.
pub fn read_or_warn<T>(name: &'static str, expected: &str, parse: fn(&str) -> Option<T>) -> Option<T> {
    read(name, expected, parse).unwrap_or_else(|error| {
        warn_once(name, format_args!("{error}. It is ignored"));
        None
    })
}

/// A variable that is on or off, as LLVM spells those.
pub fn switch(name: &'static str) -> Option<bool> {
    read_or_warn(name, "true or false, yes or no, on or off, or 1 or 0", parse_switch)
}

/// The value of a [`switch`], in lower case.
pub fn parse_switch(value: &str) -> Option<bool> {
    match value {
        "1" | "true" | "yes" | "on" => Some(true),
        "0" | "false" | "no" | "off" => Some(false),
        _ => None,
    }
}

/// A variable that is a whole number.
pub fn number<T: TryFrom<i128>>(name: &'static str) -> Option<T> {
    read_or_warn(name, "a whole number", parse_number)
}

/// A variable that is a size.
pub fn bytes(name: &'static str) -> Option<usize> {
    read_or_warn(name, "a number of bytes, such as 4096 or 8M", |value| {
        parse_number(value).or_else(|| liboffload::settings::bytes(value)?.try_into().ok())
    })
}

/// Decimal, or hexadecimal after `0x`.
pub fn parse_number<T: TryFrom<i128>>(value: &str) -> Option<T> {
    let number = value.strip_prefix("0x").map_or_else(|| value.parse(), |digits| i128::from_str_radix(digits, 16));
    number.ok()?.try_into().ok()
}

/// Variables of LLVM's or libgomp's that have no effect here, for one reason.
pub struct Ignored {
    /// The variables.
    pub names: &'static [&'static str],
    /// Why, as a clause that follows the word "since".
    pub reason: &'static str,
}

impl Ignored {
    /// Warns of each that is set, other than to turn its feature off.
    pub fn warn(&self) {
        for name in self.names {
            if read(name, "", |value| Some(parse_switch(value) != Some(false))).is_ok_and(|on| on == Some(true)) {
                warn_once(name, format_args!("{name} is ignored, since {}", self.reason));
            }
        }
    }
}

/// Threads race to read the settings, and both languages read some of them.
fn warn_once(name: &'static str, warning: impl Display) {
    static WARNED: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    if lock(&WARNED).insert(name) {
        crate::output::line(format_args!("warning: {warning}"));
    }
}

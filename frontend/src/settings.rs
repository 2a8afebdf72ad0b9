//! Reads environment variables.

pub use liboffload::settings::read;

use liboffload::{DeviceKind, Error};
use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;

/// The list of tools that all run, whichever language each is for.
pub const EXTRA_TOOLS: &str = "OFFLOAD_TOOLS";

/// The kinds of device that the user has chosen, in order of preference.
pub fn device_kinds() -> Result<Option<Vec<DeviceKind>>, Error> {
    let names: Vec<_> = DeviceKind::ALL.iter().map(|kind| kind.name()).collect();
    read("OFFLOAD_DEVICE_KINDS", &format!("some of {}, with commas between", names.join(", ")), |list| {
        let mut kinds = Vec::new();
        for name in list.split(',') {
            let kind = *DeviceKind::ALL.iter().find(|kind| kind.name() == name.trim())?;
            kinds.extend(Some(kind).filter(|kind| !kinds.contains(kind)));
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

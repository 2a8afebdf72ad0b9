//! The log: one JSON object a line, written at once so that a crash loses nothing.

use crate::settings::SETTINGS;
use crate::status::die;
use serde_json::Value;
use std::fs::File;
use std::io::Write;
use std::sync::LazyLock;

static FILE: LazyLock<Option<File>> = LazyLock::new(|| {
    let path = SETTINGS.log.as_ref()?;
    let file = File::options().create(true).append(true).open(path);
    Some(file.unwrap_or_else(|error| die(&format!("cannot open the log {}: {error}", path.display()))))
});

pub(crate) fn is_on() -> bool {
    FILE.is_some()
}

pub(crate) fn write(record: impl FnOnce() -> Value) {
    if let Some(mut file) = FILE.as_ref()
        && let Err(error) = file.write_all(format!("{}\n", record()).as_bytes())
    {
        die(&format!("cannot write the log: {error}"));
    }
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

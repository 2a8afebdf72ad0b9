//! The source lines of a kernel's instructions.

use frontend::lock;
use frontend::sync::Mutex;
use liboffload::isolated::CodePlace;
use rustc_hash::FxHashMap;
use std::path::Path;

#[derive(Default)]
pub(crate) struct Lines(Mutex<FxHashMap<usize, String>>);

impl Lines {
    /// `file:line`, or nothing without debug information.
    pub(crate) fn of(&self, instruction: usize, place: CodePlace<'_>) -> String {
        let known = lock(&self.0).get(&instruction).cloned();
        known.unwrap_or_else(|| {
            let line = look_up(place).unwrap_or_default();
            lock(&self.0).insert(instruction, line.clone());
            line
        })
    }
}

fn look_up(place: CodePlace<'_>) -> Option<String> {
    let info = addr2line::Loader::new(place.image).ok()?;
    let location = info.find_location(place.offset as u64).ok()??;
    let (file, line) = (Path::new(location.file?), location.line.filter(|&line| line != 0)?);
    let near = std::env::current_dir().ok().and_then(|folder| file.strip_prefix(folder).ok());
    Some(format!("{}:{line}", near.unwrap_or(file).display()))
}

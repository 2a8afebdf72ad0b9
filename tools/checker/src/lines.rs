//! The source lines of a kernel's instructions.

use frontend::debug_info::{DebugInfo, SourcePlace};
use frontend::lock;
use frontend::sync::Mutex;
use liboffload::isolated::CodePlace;
use rustc_hash::FxHashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

#[derive(Default)]
pub(crate) struct Lines(Mutex<FxHashMap<Inode, Image>>);

/// An image's path and addresses can be another's after it is unloaded.
type Inode = (u64, u64);

struct Image {
    info: DebugInfo,
    known: FxHashMap<usize, String>,
}

impl Lines {
    /// `file:line`, or nothing without debug information.
    pub(crate) fn of(&self, place: CodePlace<'_>) -> String {
        let Ok(file) = place.image.metadata() else { return String::new() };
        let mut images = lock(&self.0);
        let open = || Image { info: DebugInfo::open(place.image), known: FxHashMap::default() };
        let Image { info, known } = images.entry((file.dev(), file.ino())).or_insert_with(open);
        known
            .entry(place.offset)
            .or_insert_with(|| file_and_line(&info.place(place.offset as u64)).unwrap_or_default())
            .clone()
    }
}

/// `file:line`, with a path from the current folder if the file is under it.
pub(crate) fn file_and_line(place: &SourcePlace) -> Option<String> {
    Some(from_current_folder(format!("{}:{}", place.file.as_ref()?, place.line.filter(|&line| line != 0)?)))
}

/// Shortens a place whose path is under the folder in which the program first offloaded.
pub(crate) fn from_current_folder(place: String) -> String {
    static FOLDER: OnceLock<Option<PathBuf>> = OnceLock::new();
    let folder = frontend::sync::race_to_fill(&FOLDER, || std::env::current_dir().ok(), |_| {});
    let near = folder.as_ref().filter(|folder| folder.parent().is_some());
    near.and_then(|folder| Some(Path::new(&place).strip_prefix(folder).ok()?.display().to_string())).unwrap_or(place)
}

//! Reads debug information: the source lines of instructions, and DWARF itself for callers that need types.
//!
//! Everything here runs on a stack of its own with cancellation postponed, so any thread or fiber may call it.

use crate::loader;
use crate::sync::{Mutex, lock};
use addr2line::Loader;
use host_process::descriptor::above_standard;
use host_process::{on_large_stack, without_cancellation};
use object::{Object, ObjectSection};
use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

/// What is known of one instruction.
#[derive(Default)]
pub struct SourcePlace {
    /// The source file.
    pub file: Option<String>,
    /// The line in it.
    pub line: Option<u32>,
    /// The function in the source, which may have been inlined, or else the symbol.
    pub function: Option<String>,
    /// The function in the binary.
    pub symbol: Option<String>,
}

/// One file's line tables and symbols.
pub struct DebugInfo(Option<Box<Loader>>);

// SAFETY: all clones of the loader's reference-counted pointers are inside it, so they move between threads together.
unsafe impl Send for DebugInfo {}

impl DebugInfo {
    /// If the file cannot be read, every look-up gives an empty place.
    pub fn open(path: &Path) -> Self {
        Self(run_parser(|| Loader::new(path).ok().map(Box::new)).flatten())
    }

    /// `address` is the one in the file, without the load bias.
    pub fn place(&self, address: u64) -> SourcePlace {
        // This too may open a file, if the debug information is split.
        self.0.as_ref().and_then(|loader| run_parser(|| look_up(loader, address))).unwrap_or_default()
    }
}

fn look_up(loader: &Loader, address: u64) -> SourcePlace {
    let symbol = loader.find_symbol(address).map(str::to_owned);
    let mut place = SourcePlace { function: symbol.clone(), symbol, ..SourcePlace::default() };
    let Some(frame) = loader.find_frames(address).ok().and_then(|mut frames| frames.next().ok()?) else { return place };
    if let Some(location) = frame.location {
        place.file = location.file.map(str::to_owned);
        place.line = location.line;
    }
    if let Some(name) = frame.function.as_ref().and_then(|function| function.raw_name().ok()) {
        place.function = Some(name.into());
    }
    place
}

/// The [`DebugInfo`] of this process's executable and libraries. Each file is opened at its first look-up.
#[derive(Default)]
pub struct Symbolizer(Mutex<BTreeMap<PathBuf, DebugInfo>>);

impl Symbolizer {
    /// One that has opened nothing yet.
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    /// The place of the instruction at `address` in this process.
    pub fn place(&self, address: usize) -> SourcePlace {
        let Some(object) = loader::object_at(address) else { return SourcePlace::default() };
        let mut files = lock(&self.0);
        let info = files.entry(object.path()).or_insert_with_key(|path| DebugInfo::open(path));
        info.place((address - object.bias()) as u64)
    }
}

/// The bytes of a DWARF section.
pub type DwarfBytes<'a> = gimli::EndianSlice<'a, gimli::NativeEndian>;

/// Gives `read` the DWARF of the loaded executable or library at `path`. `None` if the file cannot be read.
pub fn read_dwarf<T>(path: &Path, read: impl FnOnce(&gimli::Dwarf<DwarfBytes<'_>>) -> T) -> Option<T> {
    run_parser(|| {
        // SAFETY: the loader has mapped the same file, so changing it in place would break the program anyway.
        let bytes = unsafe { memmap2::Mmap::map(&above_standard(|| File::open(path)).ok()?) }.ok()?;
        let file = object::File::parse(&*bytes).ok()?;
        let section = |id: gimli::SectionId| {
            let data = file.section_by_name(id.name()).and_then(|section| section.uncompressed_data().ok());
            Ok::<_, ()>(data.unwrap_or_default())
        };
        let sections = gimli::DwarfSections::load(section).ok()?;
        Some(read(&sections.borrow(|data| DwarfBytes::new(data, gimli::NativeEndian))))
    })?
}

/// The parsers need more stack than a fiber has, and reading a file is a cancellation point.
fn run_parser<T>(work: impl FnOnce() -> T) -> Option<T> {
    without_cancellation(|| on_large_stack(work))
}

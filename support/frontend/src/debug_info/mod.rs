//! Reads debug information: the source lines of instructions, and DWARF's entries for callers that need more.
//!
//! Everything here runs on a stack of its own with cancellation postponed, so any thread or fiber may call it.
//!
//! | Module | Job |
//! |---|---|
//! | `sections` | The DWARF sections of one file, decompressed |
//! | `separate` | Finding the other files that an object's debug information is in |
//! | `files` | All of those for one object |
//! | `lines` | The place of an instruction |
//! | `units`, `entry` | Compilation units and their entries |
//! | `locals` | Where a function's variables are in its frame |
//! | `loaded` | What has been opened for this process's objects |

mod entry;
mod files;
mod lines;
mod loaded;
mod locals;
mod sections;
mod separate;
mod units;

pub use entry::Entry;
pub use files::FileId;
pub use lines::{DebugInfo, SourcePlace};
pub use locals::{Local, locals_at};
pub use sections::DwarfBytes;
pub use separate::DEBUG_FOLDERS;
pub use units::{Unit, UnitId};

use crate::loader;
use files::Files;
use host_process::{on_large_stack, without_cancellation};
use loaded::Opened;
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};
use std::ops::{ControlFlow, Range};
use std::path::Path;

/// Finds places in this process's executable and libraries. Each file is opened at its first look-up.
#[derive(Default)]
pub struct Symbolizer(());

impl Symbolizer {
    /// All of them share what they have opened.
    pub const fn new() -> Self {
        Self(())
    }

    /// The place of the instruction at `address` in this process.
    pub fn place(&self, address: usize) -> SourcePlace {
        with_object_at(address, |opened, bias| Some(opened.place((address - bias) as u64))).unwrap_or_default()
    }

    /// That place, and then each call through which its function was inlined.
    pub fn inlined_places(&self, address: usize) -> Vec<SourcePlace> {
        let places = with_object_at(address, |opened, bias| Some(opened.inlined_places((address - bias) as u64)));
        places.unwrap_or_else(|| vec![SourcePlace::default()])
    }
}

/// Gives `read` the unit that has the instruction at `address` in this process, that instruction's address in the file,
/// and the load bias, which is the difference. `None` if there is no such unit, or its split part cannot be found.
///
/// `read` runs under no lock, and may call anything here.
pub fn with_unit_at<T>(address: usize, read: impl FnOnce(Unit<'_>, u64, usize) -> T) -> Option<T> {
    with_object_at(address, |opened, bias| {
        let pc = (address - bias) as u64;
        opened.units().with_unit_at(pc, |unit| read(unit, pc, bias))
    })
}

/// Gives `visit` each unit of the object that `address` lies in, with the load bias, until it breaks.
pub fn for_each_unit<T>(address: usize, mut visit: impl FnMut(Unit<'_>, usize) -> ControlFlow<T>) -> Option<T> {
    with_object_at(address, |opened, bias| opened.units().for_each(|unit| visit(unit, bias)))
}

/// The file of the object that `address` lies in.
pub fn file_at(address: usize) -> Option<FileId> {
    with_object_at(address, |opened, _| Some(opened.files.id))
}

/// The symbol and addresses of each static variable of the object that `address` lies in.
pub fn static_variables(address: usize) -> Vec<(String, Range<usize>)> {
    let list = |opened: &Opened, bias: usize| {
        let file = opened.files.with_symbols()?;
        let variables = file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Data && symbol.size() > 0);
        Some(Vec::from_iter(variables.filter_map(|symbol| {
            let start = bias.checked_add(symbol.address() as usize)?;
            Some((lines::without_lto_suffix(symbol.name().ok()?), start..start.checked_add(symbol.size() as usize)?))
        })))
    };
    with_object_at(address, list).unwrap_or_default()
}

/// The addresses of a section of the object that `address` lies in.
pub fn section_addresses(address: usize, name: &str) -> Option<Range<usize>> {
    with_object_at(address, |opened, bias| {
        let file = opened.files.with_symbols()?;
        let section = file.section_by_name(name)?;
        let start = bias.checked_add(section.address() as usize)?;
        Some(start..start.checked_add(section.size() as usize)?)
    })
}

/// Gives `read` the DWARF of the loaded executable or library at `path`, in which split units are only skeletons. `None`
/// if the file cannot be read. It opens the file each time, unlike [`for_each_unit`].
pub fn read_dwarf<T>(path: &Path, read: impl FnOnce(&gimli::Dwarf<DwarfBytes<'_>>) -> T) -> Option<T> {
    run_parser(|| Some(read(&Files::open(path)?.dwarf())))
}

fn with_object_at<T>(address: usize, work: impl FnOnce(&Opened, usize) -> Option<T>) -> Option<T> {
    let object = loader::object_at(address)?;
    run_parser(|| work(&*Opened::of(&object)?, object.bias()))
}

/// The parsers need more stack than a fiber has, and reading a file is a cancellation point.
fn run_parser<T>(work: impl FnOnce() -> Option<T>) -> Option<T> {
    without_cancellation(|| on_large_stack(work))?
}

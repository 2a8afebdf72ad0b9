//! Finds the plugins' tables.

use crate::loader::Scope;
use crate::output::line;
use crate::settings::{self, EXTRA_TOOLS};
use host_process::descriptor::above_standard;
use host_process::{on_large_stack, without_cancellation};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSymbol};
use offload_plugin::{Language, SYMBOL, Table, check_version};
use std::ffi::{CStr, OsStr};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::ptr;

/// The plugins that are part of the shared library. Each declines to start unless it is asked for.
#[linkme::distributed_slice]
pub static BUILT_IN: [Table];

/// What a tool's file says of it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Contents {
    /// The dynamic loader may still find it by its name.
    Unknown,
    OtherTool,
    Plugin,
    PluginWithStaticObjects,
}

fn contents(path: &CStr) -> Contents {
    let read = || {
        let file = above_standard(|| File::open(OsStr::from_bytes(path.to_bytes()))).ok()?;
        // SAFETY: the loader is about to map the same file, so changing it in place would break the program anyway.
        let bytes = unsafe { memmap2::Mmap::map(&file) }.ok()?;
        let library = ElfFile64::<Endianness>::parse(&*bytes).ok()?;
        let find = |name: &CStr| library.dynamic_symbols().find(|symbol| symbol.name_bytes() == Ok(name.to_bytes()));
        Some(match (find(SYMBOL).filter(ObjectSymbol::is_definition), find(c"__cxa_atexit")) {
            (None, _) => Contents::OtherTool,
            (Some(_), None) => Contents::Plugin,
            (Some(_), Some(_)) => Contents::PluginWithStaticObjects,
        })
    };
    without_cancellation(|| on_large_stack(read)).flatten().unwrap_or(Contents::Unknown)
}

/// To be called when the shared library is loaded.
///
/// Static objects that are made before the program starts last until their library's destructors, and so past all
/// offloading. Later ones would be destroyed before the plugin's last callbacks.
pub fn load_early() {
    for path in settings::paths(EXTRA_TOOLS, b":") {
        if contents(&path) == Contents::PluginWithStaticObjects {
            // SAFETY: the user has asked for this library to be loaded. A failure is reported when plugins start.
            _ = unsafe { Scope::open(&path) };
        }
    }
}

/// The tables of the libraries that the user has named, each once. `first` is the language that is starting.
pub(super) fn in_libraries(first: Language) -> Vec<&'static Table> {
    let mut tables = Vec::new();
    let mut seen = Vec::new();
    for path in settings::paths(EXTRA_TOOLS, b":") {
        let (contents, name) = (contents(&path), path.to_string_lossy());
        if contents == Contents::OtherTool {
            continue;
        }
        // SAFETY: the user has asked for this library to be loaded.
        let address = match unsafe { Scope::open(&path) } {
            Ok(scope) => scope.address(SYMBOL).filter(|_| scope.defines(SYMBOL)),
            // The other languages look for tools of their own in it, and report the same failure.
            Err(_) if first != Language::Ol => None,
            Err(reason) => {
                line(format_args!("warning: the plugin {name} cannot be loaded: {reason}"));
                None
            }
        };
        let Some(address) = address.filter(|address| !seen.contains(address)) else { continue };
        seen.push(address);
        // SAFETY: a table of any version begins with that version, and its library is never closed.
        match check_version(unsafe { *ptr::with_exposed_provenance(address) }) {
            // SAFETY: as above; there is only one version so far.
            Ok(()) => tables.push(unsafe { &*ptr::with_exposed_provenance(address) }),
            Err(error) => line(format_args!("warning: the plugin {name} is not used, since it {error}")),
        }
    }
    tables
}

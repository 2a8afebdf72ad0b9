//! Finds the plugins' tables.

use crate::loader::{Scope, patch};
use crate::output::line;
use crate::settings::{self, EXTRA_TOOLS};
use host_process::descriptor::above_standard;
use host_process::{on_large_stack, without_cancellation};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSymbol};
use offload_plugin::{Language, RELEASES_SYMBOL, SYMBOL, Table, check_version};
use std::ffi::{CStr, OsStr};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};

/// The plugins that are part of the shared library. Each declines to start unless it is asked for.
#[linkme::distributed_slice]
pub static BUILT_IN: [Table];

static HAS_LOADED_EARLY: AtomicBool = AtomicBool::new(false);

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

/// Loads the plugins that have static objects, if the process is linked to anything that offloads.
///
/// Static objects that are made before the program starts last until their library's destructors, and so past all
/// offloading. The shells and launchers around a program must not run them at all.
pub(super) fn load_early(finish: extern "C" fn()) {
    const ENTRY_POINTS: [&[u8]; 6] = [b"__tgt_", b"GOMP_target", b"omp_target_", b"GOACC_", b"acc_", b"olInit"];
    let paths = settings::paths(EXTRA_TOOLS, b":");
    if paths.is_empty() || !ENTRY_POINTS.into_iter().any(patch::is_imported) {
        return;
    }
    for path in paths.iter().filter(|path| contents(path) == Contents::PluginWithStaticObjects) {
        // SAFETY: the user has asked for this library to be loaded. A failure is reported when plugins start.
        _ = unsafe { Scope::open(path) };
        before_static_objects_end(finish);
    }
    HAS_LOADED_EARLY.store(true, Ordering::Relaxed);
}

/// Exit handlers run newest first. So this one comes just before the destructors of the objects that were made last, both
/// when those run at `exit` and when they wait for their library's end.
fn before_static_objects_end(finish: extern "C" fn()) {
    // SAFETY: this library is never unloaded.
    unsafe { libc::atexit(finish) };
}

/// A plugin that has yet to start.
#[derive(Clone, Copy)]
pub(super) struct Found {
    pub(super) table: &'static Table,
    /// Its library's `offload_plugin_times_releases`.
    pub(super) times_releases: bool,
}

fn times_releases(library: Scope) -> bool {
    let address = library.address(RELEASES_SYMBOL).filter(|_| library.defines(RELEASES_SYMBOL));
    // SAFETY: the header gives it one byte, and its library is never closed.
    address.is_some_and(|address| unsafe { *ptr::with_exposed_provenance::<u8>(address) } != 0)
}

/// The plugins of the libraries that the user has named, each once. `first` is the language that is starting.
pub(super) fn in_libraries(first: Language, finish: extern "C" fn()) -> Vec<Found> {
    let mut tables = Vec::new();
    let mut seen = Vec::new();
    for path in settings::paths(EXTRA_TOOLS, b":") {
        let (contents, name) = (contents(&path), path.to_string_lossy());
        if contents == Contents::OtherTool {
            continue;
        }
        // SAFETY: the user has asked for this library to be loaded.
        let found = match unsafe { Scope::open(&path) } {
            Ok(scope) => scope.address(SYMBOL).filter(|_| scope.defines(SYMBOL)).zip(Some(scope)),
            // The other languages look for tools of their own in it, and report the same failure.
            Err(_) if first != Language::Ol => None,
            Err(reason) => {
                line(format_args!("warning: the plugin {name} cannot be loaded: {reason}"));
                None
            }
        };
        let Some((address, library)) = found.filter(|(address, _)| !seen.contains(address)) else { continue };
        seen.push(address);
        if contents == Contents::PluginWithStaticObjects && !HAS_LOADED_EARLY.load(Ordering::Relaxed) {
            before_static_objects_end(finish);
        }
        // SAFETY: a table of any version begins with that version, and its library is never closed.
        match check_version(unsafe { *ptr::with_exposed_provenance(address) }) {
            Ok(()) => {
                // SAFETY: as above; there is only one version so far.
                let table = unsafe { &*ptr::with_exposed_provenance(address) };
                tables.push(Found { table, times_releases: times_releases(library) });
            }
            Err(error) => line(format_args!("warning: the plugin {name} is not used, since it {error}")),
        }
    }
    tables
}

//! The directive that a call to the runtime came from, read from the program's source.
//!
//! | Call | Its line in the debug information |
//! |---|---|
//! | From C or C++ | The directive's first, also for a combined construct |
//! | From Fortran | The directive's last |
//! | The end of a data region | That of whatever came before, **often an inner construct**. Use the start's directive. |

pub use directives::{Clause, Directive, Item, Language, Model, at};

use crate::source;
use frontend::debug_info;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

/// The directive of the call that returns to `return_address`, which must not be the end of a data region.
pub fn of_call(return_address: usize) -> Option<Arc<Directive>> {
    let (file, line, built) = source_of_call(return_address)?;
    at(file, line, built)
}

/// The words of that call's statement or directive, before macros are expanded.
pub(crate) fn words_of_call(return_address: usize, language: Language) -> Option<BTreeSet<String>> {
    let (file, line, built) = source_of_call(return_address)?;
    directives::words_at(file, line, built, language)
}

/// Its file and line, and when its object was built.
fn source_of_call(return_address: usize) -> Option<(&'static Path, u32, SystemTime)> {
    let call = return_address.checked_sub(1)?;
    let position = source::position(call);
    // A relative path, as from -ffile-prefix-map, could name another file in the folder that the program runs in.
    let file = Some(Path::new(OsStr::from_bytes(position.file?.to_bytes()))).filter(|file| file.is_absolute())?;
    Some((file, position.line?, debug_info::file_at(call)?.modified()))
}

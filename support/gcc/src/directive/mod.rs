//! The directive that a call to the runtime came from, read from the program's source.
//!
//! Only directives that pass list items to the runtime are read: OpenACC's compute and data directives, and OpenMP's
//! `target` ones. The source is not preprocessed, so wherever its text might not be what the compiler saw, there is no answer.
//!
//! | Call | Its line in the debug information |
//! |---|---|
//! | From C or C++ | The directive's first, also for a combined construct |
//! | From Fortran | The directive's last |
//! | The end of a data region | That of whatever came before, **often an inner construct**. Use the start's directive. |
//!
//! Two things cannot be seen here: a macro with an ordinary name from `-D` or from a header in another folder, and a
//! source that changed between compiling and linking. So check the list items against those of the call.

mod c;
mod clauses;
mod files;
mod fortran;
mod item;
mod statement;
#[cfg(test)]
mod tests;
mod text;
mod types;

pub use types::{Clause, Directive, Item, Language, Model};

use crate::source;
use frontend::debug_info;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

/// The directive that has `line` of `file`, if that file is no newer than `built`. Each file is read once for each `built`.
///
/// gcc records no checksum of a source, so its age is all there is to go by.
pub fn at(file: &Path, line: u32, built: SystemTime) -> Option<Arc<Directive>> {
    let source = files::read(file, built)?;
    let directive = source.directive_at(line)?;
    (!files::may_expand(file, built, directive)).then(|| directive.clone())
}

/// The directive of the call that returns to `return_address`, which must not be the end of a data region.
pub fn of_call(return_address: usize) -> Option<Arc<Directive>> {
    let (file, line, built) = source_of_call(return_address)?;
    at(file, line, built)
}

/// The words of that call's statement or directive, before macros are expanded.
pub(crate) fn words_of_call(return_address: usize, language: Language) -> Option<BTreeSet<String>> {
    let (file, line, built) = source_of_call(return_address)?;
    statement::words(&files::read(file, built)?.lines, line, language)
}

/// Its file and line, and when its object was built.
fn source_of_call(return_address: usize) -> Option<(&'static Path, u32, SystemTime)> {
    let call = return_address.checked_sub(1)?;
    let position = source::position(call);
    // A relative path, as from -ffile-prefix-map, could name another file in the folder that the program runs in.
    let file = Some(Path::new(OsStr::from_bytes(position.file?.to_bytes()))).filter(|file| file.is_absolute())?;
    Some((file, position.line?, debug_info::file_at(call)?.modified()))
}

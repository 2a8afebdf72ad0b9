//! Reads the directive at a line of a program's source.
//!
//! Only directives that pass list items to the runtime are read: OpenACC's compute and data directives, and OpenMP's
//! `target` ones. The source is not preprocessed, so wherever its text might not be what the compiler saw, there is no answer.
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

use std::collections::BTreeSet;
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

/// The words of the statement or directive that has `line`, before macros are expanded. See [`at`].
pub fn words_at(file: &Path, line: u32, built: SystemTime, language: Language) -> Option<BTreeSet<String>> {
    statement::words(&files::read(file, built)?.lines, line, language)
}

//! For advice: whether a directive may run on the host. Such a call need not reach the runtime, so only the source tells.

use crate::symbols::Symbols;
use directives::{Directive, Model};
use frontend::{debug_info, loader};
use offload_trace::{Condition, Site};
use std::path::PathBuf;

/// `code` is where the construct's call returns to, or 0. `None` if the source cannot be read as it was compiled.
pub(crate) fn at(site: &Site, code: usize, symbols: &Symbols) -> Option<Condition> {
    let executable = || Some(loader::objects().into_iter().find(loader::Object::is_executable)?.extent().start());
    let call = code.checked_sub(1).or_else(executable)?;
    let mut file = PathBuf::from(&site.file);
    if file.is_relative() {
        // clang gives the path from its command line.
        let whole = PathBuf::from(symbols.caller(call + 1).file);
        file = Some(whole).filter(|whole| whole.is_absolute() && whole.file_name() == file.file_name())?;
    }
    of(&*directives::at(&file, site.line, debug_info::file_at(call)?.modified())?)
}

fn of(directive: &Directive) -> Option<Condition> {
    let has = |name: &str| directive.clauses.iter().any(|clause| clause.name == name);
    if has("if") || has("self") && directive.name != "update" {
        Some(Condition::Conditional)
    } else {
        // The number of a device may be the host's.
        (directive.model != Model::OpenMp || !has("device")).then_some(Condition::Unconditional)
    }
}

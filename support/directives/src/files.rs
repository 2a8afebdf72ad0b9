//! Reads each source file once, and keeps its lines, its directives and the names of its macros.

use super::c;
use super::fortran::{self, Form, Preprocessed};
use super::text::word;
use super::types::{Directive, Language};
use frontend::lock;
use frontend::sync::Mutex;
use host_process::descriptor::above_standard;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

#[derive(Default)]
pub(super) struct Source {
    /// By their first lines.
    directives: BTreeMap<u32, Arc<Directive>>,
    /// Empty unless they are numbered as the compiler numbers them.
    pub(super) lines: Vec<String>,
    macros: BTreeSet<String>,
    /// For Fortran, whose words are kept in lower case.
    lower_case_macros: BTreeSet<String>,
    /// The headers that it names in quotes, if they are beside it.
    headers: Vec<PathBuf>,
}

/// `None` if the file cannot be read, or is newer than `built`.
pub(super) fn read(path: &Path, built: SystemTime) -> Option<Arc<Source>> {
    /// A library may be built again between two loads.
    type Key = (PathBuf, SystemTime);
    static KNOWN: Mutex<BTreeMap<Key, Option<Arc<Source>>>> = Mutex::new(BTreeMap::new());
    let key = (path.to_owned(), built);
    if let Some(known) = lock(&KNOWN).get(&key) {
        return known.clone();
    }
    let source = host_process::without_cancellation(|| Some(Arc::new(Source::new(&text_of(path, built)?, path))));
    lock(&KNOWN).entry(key).or_insert(source).clone()
}

fn text_of(path: &Path, built: SystemTime) -> Option<String> {
    // Opening a pipe could block.
    let mut file = path.is_file().then(|| above_standard(|| File::open(path)))?.ok()?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).ok()?;
    // Afterwards, since it may change while it is read.
    (file.metadata().ok()?.modified().ok()? <= built).then(|| String::from_utf8_lossy(&bytes).into_owned())
}

/// Whether the file or one of its headers may define a word of `directive` as a macro.
pub(super) fn may_expand(path: &Path, built: SystemTime, directive: &Directive) -> bool {
    let (mut pending, mut seen, words) = (vec![path.to_owned()], BTreeSet::new(), directive.words());
    while let Some(path) = pending.pop() {
        let Some(source) = read(&path, built) else { return true };
        let macros = if directive.language == Language::C { &source.macros } else { &source.lower_case_macros };
        if words.iter().any(|&word| macros.contains(word)) {
            return true;
        }
        pending.extend(source.headers.iter().filter(|&header| seen.insert(header.clone())).cloned());
    }
    false
}

impl Source {
    pub(super) fn new(text: &str, path: &Path) -> Self {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let (mut source, mut directives) = (Self::default(), Vec::new());
        // To C's preprocessor, a carriage return alone ends a line.
        let mut are_lines_as_numbered = !text.lines().any(|line| line.contains('\r'));
        let mut has_preprocessor_lines = false;
        for line in c::preprocessor_lines(text) {
            has_preprocessor_lines = true;
            match word(&line.text) {
                Some(("pragma", rest)) => directives.extend(c::directive(rest, line.numbers)),
                Some(("define", rest)) => source.macros.extend(word(rest).map(|(name, _)| name.to_owned())),
                Some(("include", rest)) => source.headers.extend(header_beside(path, rest)),
                Some(("line", _)) => are_lines_as_numbered = false,
                _ => are_lines_as_numbered &= !line.text.trim_start().starts_with(char::is_numeric),
            }
        }
        source.lower_case_macros = source.macros.iter().map(|name| name.to_ascii_lowercase()).collect();

        let extension = path.extension().unwrap_or_default().to_string_lossy();
        let is_free = ["f90", "f95", "f03", "f08"].contains(&&*extension.to_ascii_lowercase());
        let is_plain = !has_preprocessor_lines && !extension.starts_with('F');
        directives.extend(fortran::directives(
            text,
            if is_free { Form::Free } else { Form::PerhapsFixed },
            if is_plain { Preprocessed::No } else { Preprocessed::Perhaps },
        ));
        if are_lines_as_numbered {
            source.lines = text.lines().map(str::to_owned).collect();
            source.directives = directives.into_iter().map(|each| (*each.lines.start(), Arc::new(each))).collect();
        }
        source
    }

    pub(super) fn directive_at(&self, line: u32) -> Option<&Arc<Directive>> {
        let (_, directive) = self.directives.range(..=line).next_back()?;
        directive.lines.contains(&line).then_some(directive)
    }
}

fn header_beside(path: &Path, quoted: &str) -> Option<PathBuf> {
    let name = quoted.trim().strip_prefix('"')?.strip_suffix('"')?;
    // One name for each file, so that headers that include each other are followed once.
    path.parent()?.join(name).canonicalize().ok()
}

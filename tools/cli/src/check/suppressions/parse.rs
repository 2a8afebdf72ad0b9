//! Reads a file of suppressions, as people type it.

use super::Entry;
use crate::check::{names, spelling};
use crate::pattern::Pattern;
use anyhow::{Result, anyhow};
use encoding_rs::UTF_8;
use offload_analysis::printable;
use std::path::Path;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Field {
    File,
    Function,
    Variable,
    Caller,
    Severity,
    Places,
    Comment,
}

const FIELDS: [(&str, Field); 7] = [
    ("file", Field::File),
    ("function", Field::Function),
    ("variable", Field::Variable),
    ("caller", Field::Caller),
    ("severity", Field::Severity),
    ("places", Field::Places),
    ("comment", Field::Comment),
];

/// It is UTF-8, unless a byte order mark says otherwise.
pub(super) fn decode(bytes: &[u8]) -> String {
    UTF_8.decode(bytes).0.replace("\r\n", "\n").replace('\r', "\n")
}

pub(super) fn entries(text: &str, source: &Path) -> Result<Vec<Entry>> {
    let (mut entries, mut given) = (Vec::new(), Vec::new());
    for (line, text) in (1..).zip(text.lines()) {
        // Files that were joined have a byte order mark in the middle.
        let text = text.trim_start_matches('\u{feff}').trim();
        let outcome = if text.is_empty() || text.starts_with(['#', ';']) {
            Ok(())
        } else if let Some(heading) = without_comment(text).strip_prefix('[') {
            given.clear();
            kind(heading).map(|kind| entries.push(Entry { source: source.to_owned(), line, kind, ..Entry::default() }))
        } else {
            set_field(entries.last_mut(), text, &mut given)
        };
        outcome.map_err(|error| anyhow!(printable(&format!("{}:{line}: {error}", source.display()))))?;
    }
    Ok(entries)
}

fn kind(heading: &str) -> Result<Option<checker::Kind>, String> {
    match heading.strip_suffix(']').map(str::trim) {
        None => Err("a kind stands alone on its line, in brackets, as in [stale-read]".to_owned()),
        Some("*") => Ok(None),
        Some(name) => spelling::kind(name).map(Some),
    }
}

fn set_field(entry: Option<&mut Entry>, text: &str, given: &mut Vec<Field>) -> Result<(), String> {
    let Some(entry) = entry else {
        return Err("an entry starts with its kind in brackets, as in [stale-read]".to_owned());
    };
    let (name, value) = text.split_once(['=', ':']).ok_or("expected `field = value`, or a kind in brackets")?;
    let (field, name) = (spelling::choose(name, "field", &FIELDS)?, name.trim());
    if given.contains(&field) {
        return Err(format!("this entry has '{name}' already; start another with its kind in brackets"));
    }
    given.push(field);
    // A comment may well cite "#123".
    let value = unquoted(if field == Field::Comment { value.trim() } else { without_comment(value) });
    match field {
        Field::Comment => entry.comment = Some(value.to_owned()).filter(|comment| !comment.is_empty()),
        _ if value.is_empty() => return Err(format!("'{name}' has no value; to match anything, leave it out")),
        Field::File if names::file_and_line(value).1.is_some() => {
            return Err("leave out the line's number, since lines move; name the function".to_owned());
        }
        Field::File => entry.file = Some(Pattern::new(value.trim_start_matches("./"))),
        Field::Function => entry.function = Some(Pattern::new(value)),
        Field::Variable => entry.variable = Some(Pattern::new(value)),
        Field::Caller => entry.caller = Some(Pattern::new(value)),
        Field::Severity => entry.severity = Some(spelling::severity(value)?),
        Field::Places => {
            let places = value.parse().ok().filter(|&places| places > 0);
            entry.places = Some(places.ok_or_else(|| format!("'{name}' is a whole number from 1, and not '{value}'"))?);
        }
    }
    Ok(())
}

/// A comment starts at a `#` that follows white space.
fn without_comment(text: &str) -> &str {
    let start =
        text.match_indices('#').map(|(index, _)| index).find(|&index| text[..index].ends_with(char::is_whitespace));
    text[..start.unwrap_or(text.len())].trim()
}

fn unquoted(text: &str) -> &str {
    let quotes = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')];
    quotes.into_iter().find_map(|(open, close)| text.strip_prefix(open)?.strip_suffix(close)).unwrap_or(text).trim()
}

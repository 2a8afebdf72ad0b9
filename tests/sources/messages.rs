//! Each error message has one source.

use super::crates;
use crate::support::repository;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// The first string in the arguments that `text` starts with, with its fields emptied and its line breaks undone.
fn first_string(text: &str) -> Option<String> {
    let (before, rest) = text.split_once('"')?;
    let mut is_escaped = false;
    let ends = |character| {
        let is_end = character == '"' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        is_end
    };
    let words: Vec<_> = rest[..rest.find(ends)?].split_whitespace().filter(|&word| word != "\\").collect();
    let without_fields: Vec<_> =
        words.join(" ").split('{').map(|part| part.split_once('}').map_or(part, |(_, rest)| rest).to_owned()).collect();
    (!before.contains(';')).then(|| without_fields.join("{}"))
}

#[test]
fn no_two_error_messages_are_the_same() {
    const MAKERS: [&str; 8] =
        [".because(", ".unless(", "#[error(", "bail!(", "ensure!(", "anyhow!(", ".context(", ".with_context("];
    let mut places: BTreeMap<String, Vec<String>> = BTreeMap::new();
    let is_shipped = |folder: &Path| !folder.starts_with("tests") && folder != "xtask";
    let shipped = crates().into_iter().filter(|each| is_shipped(&each.folder));
    let mut folders = BTreeSet::from_iter(shipped.map(|each| repository("").join(each.folder)));
    while let Some(folder) = folders.pop_first() {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() && !path.ends_with("tests") {
                folders.insert(path);
            } else if path.extension() == Some("rs".as_ref()) {
                let text = std::fs::read_to_string(&path).unwrap();
                let starts = MAKERS.iter().flat_map(|maker| text.match_indices(maker)).map(|(start, _)| &text[start..]);
                for message in starts.filter(|rest| !rest.starts_with("#[error(transparent")).filter_map(first_string) {
                    places.entry(message).or_default().push(path.display().to_string());
                }
            }
        }
    }
    assert!(places.len() > 80, "only {} messages were found", places.len());
    // One that is all fields passes another on.
    places.retain(|message, places| places.len() > 1 && message.contains(char::is_alphabetic));
    assert!(places.is_empty(), "{places:#?}");
}

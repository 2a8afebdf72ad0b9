//! What the runtime shows to the rest of a process, and to the person who reads its errors.

use crate::support::{LIBDIR, offload, repository, run, scratch};
use std::collections::BTreeMap;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

/// Programs are linked to these, so one may be added to the list but none may ever go.
#[test]
fn the_exported_symbols_are_those_that_are_listed() {
    let mut nm = Command::new("nm");
    nm.args(["--dynamic", "--defined-only", "--just-symbols"]).arg(LIBDIR.join("liboffload.so")).env("LC_ALL", "C");
    let (actual, listed) = (run(&mut nm).success().stdout, include_str!("exports.txt"));
    let missing_from = |all: &str, some: &'_ str| -> Vec<String> {
        some.lines().filter(|name| !all.lines().any(|own| own == *name)).map(str::to_owned).collect()
    };
    assert_eq!((missing_from(&actual, listed), missing_from(listed, &actual)), (vec![], vec![]), "gone, and new");
}

#[test]
fn a_home_that_cannot_be_written_and_a_planted_link_are_passed_over() {
    let (temporary, planted) = (scratch(), scratch());
    let libdir = || {
        run(offload().arg("libdir").env_remove("XDG_CACHE_HOME").env("HOME", "/proc").env("TMPDIR", temporary.path()))
    };
    let folder = libdir().success().stdout;
    let root = Path::new(folder.trim()).parent().unwrap();
    assert_eq!(root.parent(), Some(temporary.path()));

    std::fs::remove_dir_all(root).unwrap();
    std::fs::set_permissions(planted.path(), Permissions::from_mode(0o777)).unwrap();
    std::os::unix::fs::symlink(planted.path(), root).unwrap();
    libdir().exits(1).says(&["set XDG_CACHE_HOME", "/proc/.cache/offload", "others can change it"]);
    assert_eq!(planted.path().read_dir().unwrap().count(), 0);

    std::fs::remove_file(root).unwrap();
    let set_mode = |mode| std::fs::set_permissions(temporary.path(), Permissions::from_mode(mode)).unwrap();
    set_mode(0o777);
    libdir().exits(1).says(&["others can replace what is in"]);
    set_mode(0o1777);
    libdir().success();
}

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
    let mut folders = Vec::from(
        ["libacctarget", "liboffload/src", "libolcapi", "libomptarget", "runtime", "support", "tools"].map(repository),
    );
    while let Some(folder) = folders.pop() {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() && !path.ends_with("xtask") {
                folders.push(path);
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

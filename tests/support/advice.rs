//! Compares the advice for a program in `tests/advice` with what its comments expect.

use crate::support::recording::{Recording, rows};
use crate::support::{run, source};
use serde_json::Value;
use std::path::Path;
use std::process::Command;

/// The line, the kind and the count.
type Finding = (u64, String, u64);

/// With the start of each one's variable.
fn expected(name: &str, threads: u64) -> Vec<(Finding, String)> {
    let (text, mut findings) = (std::fs::read_to_string(source(name)).unwrap(), Vec::new());
    for (line, number) in text.lines().zip(1..) {
        let Some((variable, kinds)) = line.split_once("// finds ").and_then(|(_, rest)| rest.split_once(": ")) else {
            continue;
        };
        for (count, kind) in kinds.split(", ").map(|each| each.split_once(' ').unwrap()) {
            findings.push(((number, kind.to_owned(), threads * count.parse::<u64>().unwrap()), variable.to_owned()));
        }
    }
    findings.sort();
    findings
}

fn finding(row: &Value) -> Finding {
    (row["line"].as_u64().unwrap(), row["kind"].as_str().unwrap().to_owned(), row["calls"].as_u64().unwrap())
}

/// The faulty variant of `program`, built from `name`, gets just the expected advice, and the mended one none.
#[track_caller]
pub(crate) fn is_as_its_comments_say(name: &str, program: &Path, threads: u64, prepare: impl Fn(&mut Command)) {
    let [faulty, mended] = ["faulty", "mended"].map(|variant| {
        let recording = Recording::new();
        let mut command = recording.record(&["-q", "--advise"], program);
        prepare(command.args([variant, &threads.to_string()]));
        run(&mut command).passed();
        rows(&recording.consistent(), "advice").to_vec()
    });
    assert!(mended.is_empty(), "{name}: {mended:#?}");
    assert!(faulty.is_sorted_by_key(|row| std::cmp::Reverse(row["time_ns"].as_u64().unwrap())));
    let (mut faulty, expected) = (faulty, expected(name, threads));
    faulty.sort_by_key(finding);
    let wanted = Vec::from_iter(expected.iter().map(|(finding, _)| finding.clone()));
    assert!(!wanted.is_empty());
    assert_eq!(Vec::from_iter(faulty.iter().map(finding)), wanted, "{name}");
    // These directives come from macros, so gcc's optimised code may have no names.
    for (row, (_, variable)) in faulty.iter().zip(expected).filter(|(row, _)| row["language"] == "OpenMP") {
        assert!(row["name"].as_str().unwrap_or("").starts_with(&variable), "{row}");
    }
}

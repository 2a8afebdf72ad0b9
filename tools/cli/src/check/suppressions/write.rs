//! Writes suppressions for a run's findings, and never loses what a person has typed.

use super::{Suppressions, identity, parse};
use crate::check::coverage::Cause;
use crate::check::occurrence::Occurrence;
use crate::check::summary::Summary;
use crate::check::{digest, names};
use crate::pattern::escape;
use anyhow::{Context, Result, ensure};
use checker::{Kind, Severity};
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use offload_analysis::output::{self, is_stream};
use offload_analysis::printable;
use std::collections::{BTreeMap, HashSet};
use std::io::ErrorKind;
use std::path::Path;

/// The first line. It ends in a digest of the rest, which shows whether the file has been edited.
const TITLE: &str = "# Suppressions for `offload check --suppress`. Edits are kept when it is written again. Digest: ";

/// [`Earlier::read`] has looked at the whole file.
const FILE: output::Kind = output::Kind { name: "a file of suppressions", has_start: |_| true };

/// What is in the file already.
struct Earlier {
    bytes: Vec<u8>,
    text: String,
    suppressions: Suppressions,
}

impl Earlier {
    fn read(path: &Path) -> Result<Self> {
        FILE.may_replace(path)?;
        let bytes = match if is_stream(path) { Ok(Vec::new()) } else { std::fs::read(path) } {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            other => other?,
        };
        let text = parse::decode(&bytes);
        let refusal = "it exists and is not a file of suppressions; name another file";
        let entries = parse::entries(&text, path).context(refusal)?;
        // Comments alone could be any kind of file.
        ensure!(!entries.is_empty() || text.trim().is_empty() || text.starts_with(TITLE), refusal);
        Ok(Self { bytes, text, suppressions: Suppressions(entries) })
    }

    fn is_edited(&self) -> bool {
        let parts = self.text.strip_prefix(TITLE).and_then(|rest| rest.split_once('\n'));
        !self.text.trim().is_empty() && parts.is_none_or(|(written, body)| written != digest(body.as_bytes()))
    }

    /// In the file's own encoding and line ends.
    fn followed_by(mut self, addition: &str) -> Vec<u8> {
        let start = if self.text.ends_with('\n') || addition.is_empty() { "" } else { "\n" };
        let line_end = if self.bytes.contains(&b'\r') { "\r\n" } else { "\n" };
        let addition = format!("{start}{addition}").replace('\n', line_end);
        match Encoding::for_bom(&self.bytes) {
            Some((found, _)) if found == UTF_16LE => {
                self.bytes.extend(addition.encode_utf16().flat_map(u16::to_le_bytes))
            }
            Some((found, _)) if found == UTF_16BE => {
                self.bytes.extend(addition.encode_utf16().flat_map(u16::to_be_bytes))
            }
            _ => self.bytes.extend(addition.bytes()),
        }
        self.bytes
    }
}

pub(in crate::check) fn probe(path: &Path) -> Result<()> {
    Earlier::read(path)?;
    Ok(FILE.probe(path)?)
}

/// Leaves out what the other files of `in_use` hide. Gives the number of entries that it wrote.
pub(in crate::check) fn file(path: &Path, summary: &Summary, in_use: &Suppressions) -> Result<usize> {
    let (earlier, own) = (Earlier::read(path)?, identity(path));
    // A run that saw only a part cannot tell which entries are out of date.
    let saw_all =
        summary.kinds.len() == Kind::all().count() && summary.gaps.iter().all(|gap| gap.cause == Cause::Unwatched);
    let keeps_earlier = earlier.is_edited() || (!saw_all && !earlier.suppressions.0.is_empty());
    let others = in_use.0.iter().filter(|entry| identity(&entry.source) != own);
    let kept = earlier.suppressions.0.iter().filter(|_| keeps_earlier);
    let mut rest = Summary { occurrences: summary.occurrences.clone(), ..Summary::empty(summary.ending, Vec::new()) };
    Suppressions(others.chain(kept).cloned().collect()).apply(&mut rest);

    let mut entries = BTreeMap::<_, (&Occurrence, HashSet<_>)>::new();
    for one in rest.occurrences.iter().filter(|one| one.suppressed_by.is_none()) {
        let key = (names::file_name(&one.finding.site), fields(one));
        entries.entry(key).or_insert((one, HashSet::new())).1.insert(one.place());
    }
    let describe = |((_, fields), (first, places)): (&(&str, String), &(&Occurrence, HashSet<_>))| {
        format!("\n# {}\n{fields}places = {}\n", printable(&first.finding.message), places.len())
    };
    let mut body = String::from_iter(entries.iter().map(describe));
    let bytes = if earlier.is_edited() {
        earlier.followed_by(&body)
    } else {
        if keeps_earlier {
            body.insert_str(0, earlier.text.split_once('\n').unwrap_or_default().1);
        }
        format!("{TITLE}{}\n{body}", digest(body.as_bytes())).into_bytes()
    };
    FILE.write(path, |out| Ok(out.write_all(&bytes)?))?;
    Ok(entries.len())
}

/// All that is known of it, and that neither moved lines nor another folder change.
fn fields(one: &Occurrence) -> String {
    let finding = &one.finding;
    let fields = [
        ("file", names::file_name(&finding.site).to_owned()),
        ("function", names::plain(&one.function)),
        ("variable", finding.variable.clone()),
        ("caller", one.main_caller().map(|frame| names::plain(&frame.function)).unwrap_or_default()),
        ("severity", if finding.severity == Severity::Warning { finding.severity.name() } else { "" }.to_owned()),
    ];
    let known = fields.into_iter().filter(|(_, value)| !value.is_empty());
    let lines = known.map(|(name, value)| format!("{name} = {}\n", escape(&value).replace(char::is_control, "*")));
    format!("[{}]\n{}", finding.kind.name(), String::from_iter(lines))
}

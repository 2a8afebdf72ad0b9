//! The files that `offload check` writes.

use super::options::Options;
use super::summary::{Job, Summary};
use super::suppressions::{self, Suppressions};
use super::{json, sarif};
use crate::terminal;
use anyhow::{Context, Result, ensure};
use offload_analysis::output::{Kind, folder_of, is_stream};
use offload_analysis::printable;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// A rank's own name for an output.
pub(super) fn path_for(path: &Path, job: Option<&Job>) -> PathBuf {
    let mut path = path.to_owned();
    if let Some(rank) = job.and_then(|job| job.ranks.0.first()).filter(|_| !is_stream(&path)) {
        path.as_mut_os_string().push(format!(".{rank}"));
    }
    path
}

/// For use before the run, which may be long.
pub(super) fn probe(options: &Options, job: Option<&Job>) -> Result<()> {
    let refusal = |path: &Path| format!("cannot create {} for the findings", path.display());
    let mut names = HashSet::new();
    for path in options.outputs().filter(|path| !is_stream(path)) {
        let name = path.canonicalize().or_else(|_| {
            Ok::<_, std::io::Error>(folder_of(path).canonicalize()?.join(path.file_name().unwrap_or_default()))
        });
        let name = name.with_context(|| refusal(path))?;
        ensure!(names.insert(name), "{} is named for two outputs", path.display());
    }
    if let Some(path) = &options.json {
        let path = path_for(path, job);
        json::FILE.probe(&path).with_context(|| refusal(&path))?;
    }
    if let Some(path) = &options.sarif {
        sarif::FILE.probe(path).with_context(|| refusal(path))?;
    }
    if let Some(path) = &options.write_suppressions {
        ensure!(
            job.is_none_or(|job| job.id.is_some()),
            "this launcher's ranks cannot find each other; use --json, and then --merge with --write-suppressions"
        );
        suppressions::write::probe(path)
            .with_context(|| format!("cannot create {} for suppressions", path.display()))?;
    }
    Ok(())
}

pub(super) fn write(kind: Kind, path: &Path, text: &str) -> Result<()> {
    let written = kind.write(path, |out| Ok(out.write_all(text.as_bytes())?));
    written.with_context(|| format!("cannot write the findings to {}", path.display()))
}

pub(super) fn write_suppressions(path: &Path, summary: &Summary, in_use: &Suppressions) -> Result<()> {
    let count = suppressions::write::file(path, summary, in_use);
    let count = count.with_context(|| format!("cannot write suppressions to {}", path.display()))?;
    let entries = super::coverage::counted(count as u64, "suppression");
    terminal::message(&printable(&format!("wrote {entries} to {}", path.display())));
    Ok(())
}

/// Empties the lists for all ranks that an earlier job left, so that they cannot pass for this one's if it makes none.
pub(super) fn empty_earlier_lists(options: &Options) {
    let is_of_job = |path: &&PathBuf| !is_stream(path) && json::read(path).is_ok_and(|earlier| earlier.job.is_some());
    let is_sarif = |path: &&PathBuf| !is_stream(path) && sarif::FILE.matches(path).unwrap_or(false);
    for path in options.json.iter().filter(is_of_job).chain(options.sarif.iter().filter(is_sarif)) {
        _ = std::fs::File::create(path);
    }
}

//! `--local`: the program writes to its node's own disk, and the traces are copied to their place at the end.

use anyhow::{Context, Result};
use offload_analysis::output::drafts;
use offload_trace::{family, is_being_written};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

pub(super) struct LocalTraces {
    folder: TempDir,
    /// What the program records to.
    pub(super) base: PathBuf,
}

impl LocalTraces {
    /// Makes a folder of its own in `parent`.
    pub(super) fn new(parent: &Path, trace: &Path) -> Result<Self> {
        let folder = std::path::absolute(parent).and_then(|parent| drafts(0o700).prefix("offload-").tempdir_in(parent));
        let folder = folder.with_context(|| format!("cannot use {} for --local", parent.display()))?;
        Ok(Self { base: folder.path().join(trace.file_name().unwrap_or_default()), folder })
    }

    /// On a failure the traces stay where they are. Gives a warning for each that is still being written.
    pub(super) fn move_to(self, base: &Path) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        let copy = |family::Member { rank, path }| {
            let (target, mut file) = family::create(base, rank)?;
            if is_being_written(&path) {
                warnings.push(format!("{} lacks what its process does from now on", target.display()));
            }
            let copied = io::copy(&mut File::open(path)?, &mut file).and_then(|_| file.sync_all());
            copied.inspect_err(|_| _ = fs::remove_file(target))
        };
        match family::members(&self.base).and_then(|members| members.into_iter().try_for_each(copy)) {
            Ok(()) => Ok(warnings),
            Err(error) => Err(error).context(format!("the traces are left in {}", self.folder.keep().display())),
        }
    }
}

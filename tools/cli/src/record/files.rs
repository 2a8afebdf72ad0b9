//! The files that one `offload record` is responsible for. Under a launcher, each rank has its own `offload record`.

use super::lock::NameLock;
use anyhow::{Context, Result, ensure};
use offload_analysis::output::{drafts, folder_of};
use offload_trace::family::{self, Member};
use offload_trace::{Process, Rank, Writer, is_being_written, is_trace};
use std::fs;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

pub(super) struct Files<'a> {
    pub(super) base: &'a Path,
    pub(super) rank: Option<Rank>,
}

/// An earlier run's files. They are deleted when this is dropped.
pub(super) struct OldTraces {
    _folder: TempDir,
    moves: Vec<(PathBuf, PathBuf)>,
}

impl OldTraces {
    pub(super) fn is_empty(&self) -> bool {
        self.moves.is_empty()
    }

    pub(super) fn restore(self) {
        for (original, aside) in &self.moves {
            _ = fs::rename(aside, original);
        }
    }
}

impl Files<'_> {
    /// The first rank is also responsible for the files that belong to no rank of this job.
    pub(super) fn list(&self) -> std::io::Result<Vec<PathBuf>> {
        let is_ours = |member: &Member| match self.rank {
            None => true,
            Some(Rank { number, count, .. }) => member.rank.filter(|&rank| rank < count).unwrap_or(0) == number,
        };
        Ok(family::members(self.base)?.into_iter().filter(is_ours).map(|member| member.path).collect())
    }

    pub(super) fn are_absent(&self) -> bool {
        self.list().is_ok_and(|found| found.is_empty())
    }

    /// Reserves the name for this run, and checks that the folder can be written.
    pub(super) fn lock(&self) -> Result<NameLock> {
        let (base, folder) = (self.base.display(), folder_of(self.base));
        ensure!(
            !self.base.is_dir(),
            "{base} is a folder; name a file, such as {}",
            self.base.join("run.trace").display()
        );
        folder.read_dir().with_context(|| format!("cannot record into the folder {}", folder.display()))?;
        NameLock::take(self.base, self.rank)
    }

    /// Moves an earlier run's files into a temporary folder.
    pub(super) fn set_old_aside(&self, _: &NameLock) -> Result<OldTraces> {
        let (base, folder) = (self.base.display(), folder_of(self.base));
        let old = self.list().with_context(|| format!("cannot look for an earlier {base}"))?;
        for path in &old {
            let is_empty = path.metadata().is_ok_and(|file| file.is_file() && file.len() == 0);
            ensure!(
                is_empty || path.is_file() && is_trace(path),
                "{} exists and is not a trace; name another file with -o",
                path.display()
            );
            ensure!(
                !is_being_written(path),
                "a program that is still running writes {}; wait for it, or name another file with -o",
                path.display()
            );
        }
        let aside = drafts(0o700).tempdir_in(folder);
        let aside = aside.with_context(|| format!("cannot make a folder beside {base}"))?;
        let moves =
            old.into_iter().enumerate().map(|(index, path)| (path, aside.path().join(index.to_string()))).collect();
        let old_traces = OldTraces { _folder: aside, moves };
        match old_traces.moves.iter().try_for_each(|(original, aside)| fs::rename(original, aside)) {
            Ok(()) => Ok(old_traces),
            Err(error) => {
                old_traces.restore();
                Err(error).with_context(|| format!("cannot replace the old trace {base}"))
            }
        }
    }

    /// What the run left. If that is nothing, it is a trace without events, which `process` describes.
    pub(super) fn collect(&self, process: &Process) -> Result<Vec<PathBuf>> {
        let found = self.list()?;
        if !found.is_empty() {
            return Ok(found);
        }
        let (path, file) = family::create(self.base, process.rank)?;
        Writer::new(file, process, |_| {})?.finish();
        Ok(vec![path])
    }
}

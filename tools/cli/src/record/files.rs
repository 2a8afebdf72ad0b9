//! The files that one `offload record` is responsible for. Under a launcher, each rank has its own `offload record`.

use super::lock::{Claim, NameLock};
use anyhow::{Context, Result, ensure};
use offload_analysis::output::{drafts, folder_of};
use offload_trace::family::{self, Member};
use offload_trace::{Process, Rank, Trace, Writer, is_being_written, is_trace};
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

#[derive(Clone, Copy)]
pub(super) struct Files<'a> {
    pub(super) base: &'a Path,
    pub(super) rank: Option<Rank>,
    /// Set if another command has the name, and this one has only the trace of its own child, with this id.
    pub(super) only_of: Option<u32>,
}

/// An earlier run's files. They are deleted when this is dropped.
#[derive(Default)]
pub(super) struct OldTraces {
    _folder: Option<TempDir>,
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
    /// A rank does not search the folder, which a thousand of them may share.
    pub(super) fn list(&self) -> std::io::Result<Vec<PathBuf>> {
        let mut paths = match (self.rank, self.only_of) {
            (Some(rank), _) => family::of_rank(self.base, rank.number),
            (None, Some(id)) => vec![self.base.to_owned(), self.base.with_added_extension(format!("pid{id}"))],
            (None, None) => family::members(self.base)?.into_iter().map(|member| member.path).collect(),
        };
        if let Some(id) = self.only_of {
            let host = Process::current().host;
            paths.retain(|path| Trace::open(path).is_ok_and(|it| (it.process().id, &it.process().host) == (id, &host)));
        }
        Ok(paths)
    }

    pub(super) fn are_absent(&self) -> bool {
        self.list().is_ok_and(|found| found.is_empty())
    }

    /// Reserves the name for this run, and checks that the folder can be written.
    pub(super) fn claim(&self, program: &OsStr) -> Result<Claim> {
        let (base, folder) = (self.base.display(), folder_of(self.base));
        ensure!(
            !self.base.is_dir(),
            "{base} is a folder; name a file, such as {}",
            self.base.join("run.trace").display()
        );
        fs::File::open(folder.join("."))
            .with_context(|| format!("cannot record into the folder {}", folder.display()))?;
        NameLock::claim(self.base, self.rank, program)
    }

    /// The first rank also answers for the files that no other rank of this job will find.
    fn earlier(&self) -> std::io::Result<Vec<PathBuf>> {
        let mut old = self.list()?;
        let mut ranks = Vec::from_iter(self.rank.map(|rank| rank.number));
        if let None | Some(Rank { number: 0, .. }) = self.rank {
            for Member { rank, path } in family::members(self.base)? {
                let of_job = rank.filter(|&number| self.rank.is_some_and(|own| own.may_have(number)));
                let is_further = ends_in(&path, "pid");
                let is_found = |number| !is_further || family::of_rank(self.base, number).contains(&path);
                ranks.extend(rank.filter(|_| is_further && of_job.is_none()));
                old.extend((self.rank.is_some() && !of_job.is_some_and(is_found)).then_some(path));
            }
        }
        old.extend(ranks.into_iter().map(|rank| family::index(self.base, rank)));
        old.sort();
        old.dedup();
        old.retain(|path| path.symlink_metadata().is_ok());
        Ok(old)
    }

    /// Moves an earlier run's files into a temporary folder.
    pub(super) fn set_old_aside(&self, _: &NameLock) -> Result<OldTraces> {
        let (base, folder) = (self.base.display(), folder_of(self.base));
        let mut old = self.earlier().with_context(|| format!("cannot look for an earlier {base}"))?;
        if old.is_empty() {
            return Ok(OldTraces::default());
        }
        // An index goes last, or the first rank would take the files that it lists for strays.
        let is_index = |path: &PathBuf| ends_in(path, "index") && path != self.base;
        old.sort_by_key(is_index);
        for path in old.iter().filter(|path| !is_index(path)) {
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
        let old_traces = OldTraces { _folder: Some(aside), moves };
        match old_traces.moves.iter().try_for_each(|(original, aside)| fs::rename(original, aside)) {
            Ok(()) => Ok(old_traces),
            Err(error) => {
                old_traces.restore();
                Err(error).with_context(|| format!("cannot replace the old trace {base}"))
            }
        }
    }

    /// When the first rank's trace began, in nanoseconds since 1970.
    pub(super) fn start_of_first_rank(&self) -> Option<u64> {
        let first = self.rank.filter(|rank| rank.number == 0).and_then(|_| self.list().ok()?.into_iter().next())?;
        Some(Trace::open(&first).ok()?.process().calendar)
    }

    /// If the launcher does not give the job's size, only their times tell which ranks an earlier, larger job had.
    pub(super) fn remove_ranks_from_before(&self, time: u64) {
        let is_old = |path: &Path| Trace::open(path).is_ok_and(|trace| trace.process().calendar < time);
        let members = family::members(self.base).unwrap_or_default();
        for Member { rank, path } in
            members.iter().rev().take_while(|it| is_old(&it.path) && !is_being_written(&it.path))
        {
            _ = fs::remove_file(path);
            _ = rank.map(|rank| fs::remove_file(family::index(self.base, rank)));
        }
    }

    /// Deletes the index of each of these files' ranks that no longer needs one.
    pub(super) fn tidy_indexes(&self, paths: &[PathBuf]) {
        let rank_of = |path: &PathBuf| Trace::open(path).ok()?.process().rank;
        for rank in paths.iter().filter_map(rank_of).filter(|_| self.only_of.is_none()) {
            if !family::of_rank(self.base, rank).iter().any(|path| ends_in(path, "pid")) {
                _ = fs::remove_file(family::index(self.base, rank));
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

/// Whether the name ends in this word and a number, as in `.pid4711`.
fn ends_in(path: &Path, word: &str) -> bool {
    path.extension().is_some_and(|ending| ending.as_encoded_bytes().starts_with(word.as_bytes()))
}

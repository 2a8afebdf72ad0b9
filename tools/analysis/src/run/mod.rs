//! The traces of a run's processes, on one timeline.

mod process;

pub(crate) use process::Process;

use crate::callers::Shown;
use crate::{Error, Result, Selection, SelectionError, words};
use offload_trace::{Site, Trace, family};
use rustc_hash::FxHashMap;
use std::cell::Cell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// All processes of a run. Times count from the start of the first.
pub struct Run {
    traces: Vec<TraceFile>,
    /// The one source file with each base name; `None` if there are several.
    files: FxHashMap<String, Option<String>>,
    /// The names of its programs, in order.
    programs: Vec<String>,
    selection: Selection,
    progress: Box<dyn Fn(u64)>,
    pub(crate) shown_callers: Shown,
}

struct TraceFile {
    path: PathBuf,
    trace: Trace,
    /// The run's start, by this process's clock.
    zero: i128,
    /// How many records the last pass skipped because only a later release knows them.
    skipped: Cell<u64>,
}

fn base_name(file: &str) -> &str {
    file.rsplit('/').next().unwrap_or(file)
}

/// The base name of the first word of its command.
fn program(trace: &Trace) -> &str {
    base_name(trace.process().command.split(' ').next().unwrap_or_default())
}

impl Run {
    /// Opens each of `traces` along with the files of its other ranks and children.
    pub fn open(traces: &[PathBuf]) -> Result<Self> {
        let mut paths = Vec::new();
        for base in traces {
            let members = family::members(base).unwrap_or_default().into_iter().map(|member| member.path);
            let members = Vec::from_iter(members.filter(|path| path.file_name() != base.file_name()));
            if base.exists() {
                paths.push(base.clone());
            } else if members.is_empty() {
                return Err(Error::Missing(base.clone()));
            }
            paths.extend(members);
        }
        let mut seen = rustc_hash::FxHashSet::default();
        Self::of_files(paths.into_iter().filter(|path| seen.insert(path.canonicalize().unwrap_or(path.clone()))))
    }

    /// Opens just these files.
    pub fn of_files(paths: impl IntoIterator<Item = PathBuf>) -> Result<Self> {
        let open = |path: PathBuf| match Trace::open(&path) {
            Ok(trace) => Ok((path, trace)),
            Err(cause) => Err(Error::Trace { path, cause }),
        };
        Ok(Self::new(paths.into_iter().map(open).collect::<Result<_>>()?))
    }

    /// The paths are only for messages.
    pub fn new(mut traces: Vec<(PathBuf, Trace)>) -> Self {
        traces.sort_by_key(|(_, trace)| (trace.process().rank, trace.process().calendar));
        // Processes on one machine share its steady clock, unless it has restarted. Machines share only the calendar.
        let mut machines = FxHashMap::default();
        let epochs = Vec::from_iter(traces.iter().map(|(_, trace)| {
            let own = i128::from(trace.process().calendar) - i128::from(trace.process().started);
            let first = *machines.entry(trace.process().host.clone()).or_insert(own);
            if (own - first).abs() < 1_000_000_000 { first } else { own }
        }));
        let starts = traces.iter().zip(&epochs).map(|((_, trace), epoch)| epoch + i128::from(trace.process().started));
        let start = starts.min().unwrap_or(0);

        let mut files = FxHashMap::<String, Option<String>>::default();
        for Site { file, .. } in traces.iter().flat_map(|(_, trace)| trace.sites()) {
            let only = files.entry(base_name(file).to_owned()).or_insert_with(|| Some(file.clone()));
            // A compiler may give a directive's file as it was typed, and the same file's calls by its whole path.
            let [own, known] =
                [file, only.as_ref().unwrap_or(file)].map(|file| Path::new(file.trim_start_matches("./")));
            if own.ends_with(known) {
                *only = only.take().map(|_| file.clone());
            } else if !known.ends_with(own) {
                *only = None;
            }
        }
        let trace_file = |((path, trace), epoch)| TraceFile { path, trace, zero: start - epoch, skipped: Cell::new(0) };
        let with_events = traces.iter().filter(|(_, trace)| trace.event_bytes() > 0);
        let programs =
            BTreeSet::from_iter(with_events.map(|(_, trace)| program(trace).to_owned())).into_iter().collect();
        let traces = traces.into_iter().zip(epochs).map(trace_file).collect();
        Self {
            traces,
            files,
            programs,
            selection: Selection::default(),
            progress: Box::new(|_| {}),
            shown_callers: Shown::default(),
        }
    }

    /// The files that it has.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.traces.iter().map(|trace_file| &*trace_file.path)
    }

    /// How many bytes one pass over its events reads.
    pub fn event_bytes(&self) -> u64 {
        self.traces.iter().map(|trace_file| trace_file.trace.event_bytes()).sum()
    }

    /// Calls `progress` with the size of each further piece that is read.
    pub fn on_progress(&mut self, progress: impl Fn(u64) + 'static) {
        self.progress = Box::new(progress);
    }

    /// What is missing from the traces, and why. Some of it is known only once they have been read.
    pub fn warnings(&self) -> Vec<String> {
        self.processes().flat_map(Process::warnings).collect()
    }

    /// Limits its reports, pages and exports to a part. It is an error if the run has no such part.
    pub fn select(&mut self, selection: Selection) -> std::result::Result<(), SelectionError> {
        self.selection = Selection::default();
        selection.check(self)?;
        self.selection = selection;
        Ok(())
    }

    pub(crate) fn selection(&self) -> &Selection {
        &self.selection
    }

    pub(crate) fn programs(&self) -> &[String] {
        &self.programs
    }

    /// A warning if it is more than one run of one command, so that its sums may be a surprise.
    pub(crate) fn mixture(&self) -> Option<String> {
        let traces = || self.traces.iter().filter(|file| file.trace.event_bytes() > 0);
        let runs = BTreeSet::from_iter(traces().map(|file| family::base_of(&file.path))).len();
        let commands = BTreeSet::from_iter(traces().map(|file| &file.trace.process().command)).len();
        if self.programs.len() > 1 {
            let programs = words::shortened(&self.programs.join(", "));
            Some(format!("these traces are of different programs ({programs}), so each has rows of its own"))
        } else if runs > 1 {
            Some(format!("the traces of {runs} runs are added up; `offload diff` compares two"))
        } else {
            (commands > 1).then(|| format!("processes with {commands} different command lines are added up"))
        }
    }

    pub(crate) fn processes(&self) -> impl ExactSizeIterator<Item = Process<'_>> {
        self.traces.iter().enumerate().map(|(index, trace_file)| Process { index, run: self, trace_file })
    }

    /// A file's base name, if that is enough to tell it from the others.
    pub(crate) fn short_file<'a>(&self, file: &'a str) -> &'a str {
        if matches!(self.files.get(base_name(file)), Some(None)) { file } else { base_name(file) }
    }

    /// `file:line`, or the best that is known.
    pub(crate) fn place(&self, site: Option<&Site>) -> String {
        match site {
            None => String::new(),
            Some(Site { file, function, .. }) if file.is_empty() => words::symbol(function),
            Some(Site { file, line: 0, function }) if function.is_empty() => self.short_file(file).to_owned(),
            Some(Site { file, line: 0, function }) => {
                format!("{} ({})", words::symbol(function), self.short_file(file))
            }
            Some(Site { file, line, .. }) => format!("{}:{line}", self.short_file(file)),
        }
    }
}

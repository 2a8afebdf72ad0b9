//! The traces of a run's processes, on one timeline.

use crate::devices::Numbering;
use crate::replay::Call;
use crate::{Error, Result, Selection, SelectionError, words};
use offload_trace::{
    Activity, Annotation, Ending, Entry, Event, Name, NameId, Phase, Site, SiteId, State, Trace, family,
};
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
    pub(crate) shown_callers: crate::callers::Shown,
}

struct TraceFile {
    path: PathBuf,
    trace: Trace,
    /// The run's start, by this process's clock.
    zero: i128,
    /// How many records the last pass skipped because only a later release knows them.
    skipped: Cell<u64>,
}

/// One process of a run.
#[derive(Clone, Copy)]
pub(crate) struct Process<'a> {
    pub(crate) index: usize,
    pub(crate) run: &'a Run,
    trace_file: &'a TraceFile,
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
            shown_callers: Default::default(),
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

impl<'a> Process<'a> {
    pub(crate) fn trace(self) -> &'a Trace {
        &self.trace_file.trace
    }

    /// Such as "rank 2" or "process 4711".
    pub(crate) fn label(self) -> String {
        let offload_trace::Process { id, rank, .. } = *self.trace().process();
        let is_only = |rank| {
            self.run.traces.iter().filter(|trace_file| trace_file.trace.process().rank == Some(rank)).count() == 1
        };
        match rank {
            Some(rank) if is_only(rank) => format!("rank {rank}"),
            Some(rank) => format!("rank {rank} process {id}"),
            None => format!("process {id}"),
        }
    }

    pub(crate) fn selection(self) -> &'a Selection {
        &self.run.selection
    }

    /// Its program's name, if the run has others too.
    pub(crate) fn program_among_several(self) -> Option<&'a str> {
        (self.run.programs.len() > 1).then(|| program(self.trace()))
    }

    /// Such as "main thread" or "thread 4712".
    pub(crate) fn thread(self, id: u32) -> String {
        if id == self.trace().process().id { "main thread".to_owned() } else { format!("thread {id}") }
    }

    pub(crate) fn name(self, id: NameId) -> Option<&'a Name> {
        self.trace().names().get((id.0 as usize).checked_sub(1)?)
    }

    pub(crate) fn site(self, id: SiteId) -> Option<&'a Site> {
        self.trace().sites().get((id.0 as usize).checked_sub(1)?)
    }

    /// A name, demangled; empty if there is none.
    pub(crate) fn text(self, id: NameId) -> String {
        self.name(id).map(|name| words::symbol(&name.text)).unwrap_or_default()
    }

    /// A range's name is the program's own text, which is not demangled.
    pub(crate) fn range_name(self, id: NameId) -> &'a str {
        self.name(id).map(|name| &*name.text).filter(|text| !text.is_empty()).unwrap_or("(unnamed)")
    }

    /// Such as "helper.c:7 < main.c:20", if it has a caller.
    pub(crate) fn place(self, id: SiteId) -> String {
        let callers = self.callers(id).into_iter().map(|caller| self.run.place(Some(caller)));
        callers.fold(self.run.place(self.site(id)), |path, caller| format!("{path} < {caller}"))
    }

    /// Such as "omp target" or "upload x".
    pub(crate) fn title(self, event: &Event) -> String {
        let activity = words::activity(event.language, event.activity);
        match self.text(event.name) {
            _ if event.activity.is_construct() => format!("{} {activity}", words::sentinel(event.language)),
            name if name.is_empty() || event.activity == Activity::Initialize => activity.to_owned(),
            name if event.activity == Activity::Load => format!("{activity} {}", base_name(&name)),
            name => format!("{activity} {name}"),
        }
    }

    /// The title of what a thread does, such as "submit upload x".
    pub(crate) fn call_title(self, call: &Call) -> String {
        let verb = if call.is_submission() { "submit " } else { "" };
        format!("{verb}{}", self.work_title(call))
    }

    /// The title of what a device does, such as "kernel f:8 (unfinished)".
    pub(crate) fn work_title(self, call: &Call) -> String {
        self.title(&call.event) + &call.progress.remark().map(|remark| format!(" ({remark})")).unwrap_or_default()
    }

    /// A time by its own clock, as a time of the run.
    #[inline]
    fn run_time(self, time: u64) -> u64 {
        const LAST_TIME: i128 = 1 << 62;
        (i128::from(time) - self.trace_file.zero).clamp(0, LAST_TIME) as u64
    }

    /// When its parent last knew it to be alive.
    pub(crate) fn last_alive(self) -> Option<u64> {
        self.trace().last_alive().map(|time| self.run_time(time))
    }

    /// Calls `visit` with each event and annotation, with the run's times and device numbers.
    #[inline]
    pub(crate) fn read(self, mut visit: impl FnMut(&Entry) -> Result<()>) -> Result<()> {
        let TraceFile { path, trace, skipped, .. } = self.trace_file;
        let unreadable = |cause| Error::Trace { path: path.clone(), cause };
        let shift = |time: &mut u64| *time = self.run_time(*time);
        let (mut events, mut reported, mut numbering) = (trace.events().map_err(unreadable)?, 0, Numbering::default());
        while let Some(entry) = events.next_entry() {
            let mut entry = entry.map_err(unreadable)?;
            match &mut entry {
                Entry::Event(timed) => {
                    shift(&mut timed.time);
                    numbering.apply(trace.names(), &mut timed.event);
                    if timed.event.phase == Phase::Executed {
                        shift(&mut timed.event.execution.start);
                        shift(&mut timed.event.execution.end);
                    }
                }
                Entry::Annotation(annotated) => {
                    shift(&mut annotated.time);
                    match &mut annotated.annotation {
                        Annotation::Hidden(change) => change.device = numbering.number(change.language, change.device),
                        Annotation::HiddenWork { language, device, execution } => {
                            *device = numbering.number(*language, *device);
                            shift(&mut execution.start);
                            shift(&mut execution.end);
                        }
                        _ => {}
                    }
                }
            }
            visit(&entry)?;
            if events.bytes_read() != reported {
                (self.run.progress)(events.bytes_read() - std::mem::replace(&mut reported, events.bytes_read()));
            }
        }
        skipped.set(events.skipped());
        Ok(())
    }

    fn warnings(self) -> Vec<String> {
        let (status, path, mut warnings) = (self.trace().status(), self.trace_file.path.display(), Vec::new());
        if status.missing_bytes > 0 {
            let missing = words::counted(status.missing_bytes, "byte");
            warnings.push(format!("{path} is truncated, by {missing}; it is read up to the cut"));
        }
        if let Some(cause) = status.failure.map(std::io::Error::from_raw_os_error) {
            warnings
                .push(format!("{path} lacks {}, as writing it failed: {cause}", words::counted(status.lost, "event")));
        }
        if status.state == State::Unfinished {
            let how = match status.ending {
                Some(Ending::Killed(signal)) => format!("was killed by signal {signal}{}", signal_name(signal)),
                Some(Ending::Exited(status)) => format!("left by _exit or exec, and ended with status {status}"),
                None => "is still running, or did not reach its end".to_owned(),
            };
            warnings.push(format!("the run was cut short: {} {how}; the events up to then are here", self.label()));
        }
        if self.trace_file.skipped.get() > 0 {
            let skipped = words::counted(self.trace_file.skipped.get(), "record");
            warnings
                .push(format!("{path} has {skipped} that only a newer offload knows, and that this one passes over"));
        }
        warnings
    }
}

fn signal_name(signal: u8) -> &'static str {
    match signal {
        1 => " (SIGHUP)",
        2 => " (SIGINT)",
        3 => " (SIGQUIT)",
        4 => " (SIGILL)",
        6 => " (SIGABRT)",
        7 => " (SIGBUS)",
        8 => " (SIGFPE)",
        9 => " (SIGKILL)",
        11 => " (SIGSEGV)",
        13 => " (SIGPIPE)",
        14 => " (SIGALRM)",
        15 => " (SIGTERM)",
        24 => " (SIGXCPU)",
        _ => "",
    }
}

//! One process of a run: its names and places in words, and its records on the run's timeline.

use super::{Run, TraceFile, base_name, program};
use crate::devices::Numbering;
use crate::replay::Call;
use crate::{Error, Result, Selection, words};
use offload_trace::{Activity, Annotation, Ending, Entry, Event, Name, NameId, Phase, Site, SiteId, State, Trace};

/// One process of a run.
#[derive(Clone, Copy)]
pub(crate) struct Process<'a> {
    pub(crate) index: usize,
    pub(crate) run: &'a Run,
    pub(super) trace_file: &'a TraceFile,
}

impl<'a> Process<'a> {
    pub(crate) fn trace(self) -> &'a Trace {
        &self.trace_file.trace
    }

    /// Such as "rank 2" or "process 4711".
    pub(crate) fn label(self) -> String {
        let offload_trace::Process { id, rank, .. } = *self.trace().process();
        // The traces are in the order of their ranks.
        let neighbours = [self.index.wrapping_sub(1), self.index + 1].map(|index| self.run.traces.get(index));
        let is_only = |rank| neighbours.iter().flatten().all(|other| other.trace.process().rank != Some(rank));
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

    pub(super) fn warnings(self) -> Vec<String> {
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

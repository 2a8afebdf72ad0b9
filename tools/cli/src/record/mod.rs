//! `offload record`.

mod files;
mod local;
mod lock;
mod pulse;
mod ranges;
mod window;

use crate::child::{self, Running};
use crate::libdir;
use crate::run::{self, Failure};
use crate::terminal::{message, warn, with_progress};
use anyhow::{Context, Result, ensure};
use files::{Files, OldTraces};
use local::LocalTraces;
use lock::Claim;
use offload_analysis::report::Report;
use offload_analysis::{Run, printable};
use offload_trace::{Annotation, Ending, Entry, Process, Rank, Trace, family};
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::time::Duration;
use std::{env, io};
use window::Window;

pub(crate) const DEFAULT_TRACE: &str = "offload.trace";
/// Higher ranks end without a word, so that a large job does not print a line for each.
const RANKS_THAT_SPEAK: u32 = 16;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The trace to write; each MPI rank and child process adds its own ending to the name
    #[arg(short, long, value_name = "TRACE", default_value = DEFAULT_TRACE)]
    output: PathBuf,
    /// Record on the node's own disk, and copy the traces to their place at the end [default: $TMPDIR or /tmp]
    #[arg(long, value_name = "FOLDER", num_args = 0..=1, require_equals = true)]
    local: Option<Option<PathBuf>>,
    /// Leave the program on the runtime that it is linked to, such as LLVM's or libgomp
    #[arg(long, conflicts_with_all = ["tools", "spread", "log"])]
    system_runtime: bool,
    /// Record OMPT's buffer records on CPU devices too, for `verify` to compare with the callbacks
    #[arg(long)]
    buffers: bool,
    /// Hash the bytes of transfers, so that the report can say which transfers and allocations are wasted
    #[arg(long, conflicts_with = "system_runtime")]
    advise: bool,
    /// Record what a plugin hears of OpenMP and OpenACC, in place of what OMPT and acc_prof tools hear
    #[arg(long, conflicts_with_all = ["system_runtime", "buffers", "advise"])]
    plugin_events: bool,
    #[command(flatten)]
    window: Window,
    /// Record the calls that lead to each construct and routine, up to DEPTH of them [default: 32]
    #[arg(long, value_name = "DEPTH", num_args = 0..=1, require_equals = true, default_missing_value = "32")]
    callers: Option<u16>,
    /// Print no summary
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    program: run::Options,
}

pub(crate) fn execute(options: &Options) -> Result<ExitCode, Failure> {
    let mut command = options.command()?;
    let mut files = Files { base: &options.output, rank: Rank::from_environment(), only_of: None };
    let claim = files.claim(command.get_program())?;
    let local_in = |folder: &Option<_>| LocalTraces::new(&folder.clone().unwrap_or_else(env::temp_dir), files.base);
    let local = options.local.as_ref().map(local_in).transpose()?;
    let earlier_start = files.start_of_first_rank().filter(|_| files.rank.is_some_and(|rank| rank.count == 0));
    let old_traces = match &claim {
        Claim::Own(lock) => files.set_old_aside(lock).inspect(|_| lock.announce(command.get_program()))?,
        Claim::Joined => OldTraces::default(),
    };
    let mut process = Process::current();
    command.envs(local.as_ref().map(|local| (family::VARIABLE, &local.base)));
    options.window.apply(&mut command);
    let launched = offload_trace::monotonic();
    let running = match child::start(&mut command) {
        Ok(running) => running,
        Err(error) => {
            old_traces.restore();
            return Err(options.program.start_failure(&error));
        }
    };
    let words = [command.get_program()].into_iter().chain(command.get_args()).map(|word| word.to_string_lossy());
    (process.id, process.command) = (running.child.id(), Vec::from_iter(words).join(" "));
    files.only_of = matches!(claim, Claim::Joined).then_some(process.id);
    let written = local.as_ref().map_or(files, |local| Files { base: &local.base, ..files });
    let (ending, old_traces) = wait(running, &written, old_traces).context("cannot wait for the program")?;
    if let Some(local) = local {
        let moved =
            local.move_to(files.base).with_context(|| format!("cannot copy the traces to {}", files.base.display()))?;
        warn(&moved);
    }
    if let Some(earlier) = earlier_start {
        files.remove_ranks_from_before(earlier.midpoint(process.calendar));
    }
    // A rank cannot know what the others did, and traces of two runs must not be mixed.
    if let Some(old_traces) =
        old_traces.filter(|_| ending != Ending::Exited(0) && files.rank.is_none() && files.are_absent())
    {
        old_traces.restore();
        warn(&[format!(
            "the program failed before it offloaded, so {} is still the earlier run's",
            files.base.display()
        )]);
    } else if let Err(error) = options.summarize(&files, &process, ending, launched) {
        warn(&[format!("there is no summary of {}: {error:#}", options.output.display())]);
    }
    drop(claim);
    Ok(child::exit_like(ending))
}

/// Deletes the earlier run's files once this one has its own, so that the disk need not hold both. If it has none,
/// they are returned.
fn wait(mut running: Running, files: &Files<'_>, old_traces: OldTraces) -> io::Result<(Ending, Option<OldTraces>)> {
    let (mut interval, mut pulse) = (Duration::from_millis(20), pulse::Pulse::new(files));
    while !old_traces.is_empty() && files.are_absent() {
        if let Some(ending) = running.wait_at_most(interval)? {
            return Ok((ending, files.are_absent().then_some(old_traces)));
        }
        interval = (2 * interval).min(Duration::from_secs(10));
    }
    drop(old_traces);
    loop {
        if let Some(ending) = running.wait_at_most(pulse.beat())? {
            return Ok((ending, None));
        }
    }
}

impl Options {
    fn command(&self) -> Result<Command> {
        ensure!(
            self.plugin_events || !run::are_openmp_tools_disabled(),
            "OMP_TOOL is set to disabled, so OpenMP would not be recorded; unset it"
        );
        let folder = libdir::prepare()?;
        let recorder = folder.join(libdir::RECORDER);
        let mut command = if self.system_runtime {
            let mut command = self.program.as_linked();
            // The recorder starts the tool that would have run without it.
            run::prepend(command.env("ACC_PROFLIB", &recorder), "OMP_TOOL_LIBRARIES", [recorder]);
            command
        } else {
            self.program.on_this_runtime(Some(recorder))?
        };
        ranges::listen(&mut command, &folder);
        // The program may change its folder before its first event.
        command.env(family::VARIABLE, std::path::absolute(&self.output).context("the trace needs a name")?);
        if self.buffers {
            command.env(family::BUFFERS_VARIABLE, "1");
        }
        if self.plugin_events {
            command.env(family::PLUGIN_EVENTS_VARIABLE, "1");
        }
        if let Some(depth) = self.callers {
            command.env(family::CALLERS_VARIABLE, depth.to_string());
        }
        if self.advise {
            command.env(family::ADVISE_VARIABLE, "1");
        }
        Ok(command)
    }

    fn summarize(&self, files: &Files<'_>, process: &Process, ending: Ending, launched: u64) -> Result<()> {
        let now = offload_trace::monotonic();
        let paths = ranges::drop_bystanders(files.collect(process)?);
        files.tidy_indexes(&paths);
        let elapsed = Duration::from_nanos(now - launched);
        for path in &paths {
            let Some(trace) = Trace::open(path).ok().filter(|trace| trace.process().host == process.host) else {
                continue;
            };
            offload_trace::note_launch(path, launched)?;
            if trace.process().id == process.id {
                offload_trace::note_ending(path, ending)?;
                // After an `exec`, the process lives on without its devices.
                let unseen =
                    Duration::from_nanos(now.saturating_sub(trace.last_alive().unwrap_or(trace.process().started)));
                if matches!(ending, Ending::Killed(_)) || unseen < 2 * pulse::interval(elapsed) {
                    offload_trace::note_alive(path, now)?;
                }
            }
        }
        let mut run = Run::of_files(paths)?;
        if files.only_of.is_some() {
            warn(&[String::from(
                "another `offload record` began this program just before, so both are taken for ranks of one job, and their \
                 traces are kept together; OFFLOAD_RANK_VARIABLES names the variables of a launcher that is not known",
            )]);
        }
        if self.quiet || files.only_of.is_some() || files.rank.is_some_and(|rank| rank.number >= RANKS_THAT_SPEAK) {
            warn(&run.warnings());
            return Ok(());
        }
        let (report, base) = (with_progress(&mut run, Report::of)?, printable(&self.output.to_string_lossy()));
        let argument = if self.output == *DEFAULT_TRACE { String::new() } else { format!(" {}", quoted(&base)) };
        message(&match (files.rank, report.summary()) {
            (Some(rank), _) if rank.number > 0 => format!("rank {} recorded {}", rank.number, report.extent()),
            (Some(_), _) => format!("rank 0 recorded {}; `offload report{argument}` shows all ranks", report.extent()),
            (None, Some(summary)) => format!(
                "recorded {} to {base}\n\n{summary}\n\nSee more with `offload report{argument}`, and a timeline by adding `--html FILE`.",
                report.extent()
            ),
            (None, None) => {
                format!(
                    "recorded {} to {base}, and no kernel or copy among them: {}",
                    report.extent(),
                    self.why_nothing_offloaded(&run, elapsed)
                )
            }
        });
        warn(report.warnings());
        Ok(())
    }

    fn why_nothing_offloaded(&self, run: &Run, elapsed: Duration) -> String {
        let says = |wanted| has(run, |entry| matches!(entry, Entry::Annotation(found) if found.annotation == wanted));
        // A pause does not hide that a device starts.
        if says(Annotation::Pause) && has(run, |entry| matches!(entry, Entry::Event(_))) {
            self.window.why_nothing_recorded(elapsed, says(Annotation::Resume))
        } else if self.system_runtime {
            "libgomp reports none on the host, and LLVM's runtime none unless its libomp.so is on the library path"
                .into()
        } else {
            self.program.why_nothing_offloaded()
        }
    }
}

fn has(run: &Run, is_wanted: impl Fn(Entry) -> bool) -> bool {
    run.paths().filter_map(|path| Trace::open(path).ok()).any(|trace| {
        let Ok(mut entries) = trace.events() else { return false };
        std::iter::from_fn(|| entries.next_entry()?.ok()).any(&is_wanted)
    })
}

/// As a shell needs it.
fn quoted(word: &str) -> String {
    let is_plain = word.chars().all(|letter| letter.is_alphanumeric() || "_-./+,".contains(letter));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', "'\\''")) }
}

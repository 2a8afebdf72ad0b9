//! `offload check`.

mod coverage;
mod gather;
mod gdb;
mod heap;
mod json;
mod merge;
mod mistake;
mod names;
mod occurrence;
mod options;
mod outputs;
mod ranks;
mod sarif;
mod spelling;
mod summary;
mod suppressions;
mod text;
mod wait_policy;

pub(crate) use options::Options;

use crate::run::{self, Failure};
use crate::{child, terminal};
use anyhow::{Context, Result, anyhow};
use checker::{Severity, settings};
use coverage::{Cause, Gap};
use gather::Role;
use host_process::debugger;
use offload_analysis::output::is_stream;
use offload_trace::Ending;
use options::FailOn;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;
use summary::{Job, Summary};
use suppressions::Suppressions;

pub(crate) fn execute(options: &Options) -> Result<ExitCode, Failure> {
    if options.program.device.is_some() {
        return Err(anyhow!("check chooses the devices itself; leave out --device").into());
    }
    if options.kinds().is_empty() {
        return Err(anyhow!("--only and --skip leave no kind to look for").into());
    }
    let check = Check { options, suppressions: Suppressions::read(&options.suppress)? };
    let job = gather::own_job().filter(|_| options.merge.is_empty());
    outputs::probe(options, job.as_ref())?;
    if !options.merge.is_empty() {
        let summary = check.merged(&options.merge)?;
        check.report(&summary, options.json.as_deref())?;
        return Ok(match summary.ending {
            Ending::Exited(0) => check.status(&summary),
            Ending::Exited(status) => status.into(),
            Ending::Killed(signal) => signal.saturating_add(128).into(),
        });
    }
    let summary = check.run(job)?;
    let status = match &summary.job {
        Some(job) => check.report_as_rank(&summary, job)?,
        None => check.report(&summary, options.json.as_deref()).map(|()| check.status(&summary))?,
    };
    Ok(if summary.ending == Ending::Exited(0) { status } else { child::exit_like(summary.ending) })
}

struct Check<'a> {
    options: &'a Options,
    suppressions: Suppressions,
}

impl Check<'_> {
    fn run(&self, job: Option<Job>) -> Result<Summary, Failure> {
        let Self { options, suppressions } = self;
        let temporary = tempfile::Builder::new().prefix("offload-check-").tempdir();
        let temporary =
            temporary.context("cannot make a folder for the findings; set TMPDIR to one that you can write to")?;
        let folder = std::path::absolute(temporary.path()).context("cannot find TMPDIR")?;
        let mut command = options.program.on_this_runtime(None)?;
        command.env(checker::log::FOLDER_SETTING, &folder).env("OFFLOAD_DEVICE_KINDS", "isolated");
        heap::track(&mut command)?;
        wait_policy::make_passive(&mut command);
        // libomp then runs a `nowait` construct at once, on the thread that meets it.
        command.env("LIBOMP_USE_HIDDEN_HELPER_TASK", "0");
        command.env(settings::KINDS, Vec::from_iter(options.kinds().iter().map(|kind| kind.name())).join(","));
        command.env_remove(settings::EXHAUSTIVE).env_remove(debugger::AT_FINDING).env_remove(debugger::AT_KERNEL);
        command.envs(options.exhaustive().map(|places| (settings::EXHAUSTIVE, places)));
        let mut gdb = options
            .gdb
            .map(|at| gdb::Session::prepare(at, &folder, job.as_ref(), suppressions, &mut command))
            .transpose()?;
        if let Some(job) = &job {
            gather::outlast_interruptions();
            if job.ranks.0.contains(&0) {
                outputs::empty_earlier_lists(options);
            }
        }
        let running = child::start(&mut command).map_err(|error| options.program.start_failure(&error))?;
        let ending = match &mut gdb {
            Some(session) => session.wait(running),
            None => running.wait(),
        };
        let mut summary =
            Summary { job, ..Summary::empty(ending.context("cannot wait for the checked program")?, options.kinds()) };
        if gdb.is_some_and(|session| session.has_stopped()) {
            let note = "the program stopped for gdb, and from then on fewer accesses were checked";
            summary.gaps.push(Gap::new(Cause::Debugged, note.to_owned()));
        }
        summary.read(&folder, &options.program).context("cannot read the findings")?;
        suppressions.apply(&mut summary);
        Ok(summary)
    }

    fn merged(&self, files: &[PathBuf]) -> Result<Summary> {
        // A pattern such as `*.json` also matches the last merge's output, whose findings would count twice.
        let output = self.options.json.as_ref().and_then(|path| path.canonicalize().ok());
        let is_input = |file: &&PathBuf| files.len() == 1 || output.is_none() || file.canonicalize().ok() != output;
        let files = Vec::from_iter(files.iter().filter(is_input).cloned());
        let (mut summary, kinds) = (merge::files(&files)?, self.options.kinds());
        summary.kinds.retain(|kind| kinds.contains(kind));
        summary.occurrences.retain(|one| kinds.contains(&one.finding.kind));
        if !self.options.suppress.is_empty() {
            self.suppressions.apply(&mut summary);
        }
        Ok(summary)
    }

    /// An output that fails does not keep the others from being written.
    fn report(&self, summary: &Summary, json: Option<&Path>) -> Result<()> {
        let Options { sarif, write_suppressions, .. } = self.options;
        print(summary);
        let outcomes = [
            json.map(|path| outputs::write(json::FILE, path, &json::text(summary))),
            sarif.as_ref().map(|path| outputs::write(sarif::FILE, path, &sarif::text(summary))),
            write_suppressions.as_ref().map(|path| outputs::write_suppressions(path, summary, &self.suppressions)),
        ];
        outcomes.into_iter().flatten().collect()
    }

    fn report_as_rank(&self, own: &Summary, job: &Job) -> Result<ExitCode> {
        let (options, text) = (self.options, json::text(own));
        let written =
            options.json.as_ref().map(|path| outputs::write(json::FILE, &outputs::path_for(path, Some(job)), &text));
        // The others may be waiting in MPI for a program that has failed, until the launcher hears of it.
        let patience = if own.ending == Ending::Exited(0) { gather::PATIENCE } else { Duration::from_millis(500) };
        let role = gather::join(job, options.outputs(), &text, patience).unwrap_or_else(|error| {
            terminal::warn(&[format!("cannot pass this rank's findings to the others: {error}")]);
            Role::Alone
        });
        let status = match role {
            Role::Reporter(gathered) => {
                let all = self.merged(&gathered.files).inspect_err(|_| print(own))?;
                // A stream has had each rank's, and only FILE.RANK must be free for it.
                let json =
                    options.json.as_deref().filter(|path| !is_stream(path) && json::FILE.may_replace(path).is_ok());
                self.report(&all, json)?;
                self.status(&all)
            }
            // The reporter answers for kernels, which one rank may well have none of.
            Role::Relieved => self.status_of_findings(own).unwrap_or(ExitCode::SUCCESS),
            Role::Alone => {
                terminal::message(&format!(
                    "note: this is only {} of {}; `offload check --merge` makes one list of the files of --json",
                    job.ranks,
                    if job.size == 0 { "the job".to_owned() } else { job.size.to_string() }
                ));
                if options.write_suppressions.is_some() {
                    terminal::message("note: suppressions are written only from the list of all ranks");
                }
                print(own);
                if let Some(path) = &options.sarif {
                    outputs::write(sarif::FILE, &outputs::path_for(path, Some(job)), &sarif::text(own))?;
                }
                self.status(own)
            }
        };
        written.transpose().map(|_| status)
    }

    /// For a program whose own is 0.
    fn status(&self, summary: &Summary) -> ExitCode {
        let lacks_kernels =
            self.options.require_kernels && (summary.watched == 0 || summary.has_gap(Cause::SilentRanks));
        if lacks_kernels {
            let cause = if summary.watched == 0 { "no kernel ran on an isolated device" } else { "ranks are missing" };
            terminal::message(&format!("error: --require-kernels is given, but {cause}"));
        }
        self.status_of_findings(summary).unwrap_or(if lacks_kernels {
            run::OWN_FAILURE.into()
        } else {
            ExitCode::SUCCESS
        })
    }

    /// `None` if it passes.
    fn status_of_findings(&self, summary: &Summary) -> Option<ExitCode> {
        let list = summary.list();
        let fails = match self.options.fail_on {
            FailOn::Error => list.count(Severity::Error) > 0,
            FailOn::Warning => !list.shown.is_empty(),
            FailOn::Never => false,
        };
        let is_unchecked = summary.has_gap(Cause::LeftToHost) || summary.has_gap(Cause::MissingFiles);
        fails.then_some(ExitCode::FAILURE).or(is_unchecked.then(|| run::OWN_FAILURE.into()))
    }
}

fn print(summary: &Summary) {
    _ = std::io::stderr().write_all(text::summary(summary).as_bytes());
}

/// The same in every version and on every machine.
fn digest(bytes: &[u8]) -> String {
    format!("{:016x}", twox_hash::XxHash64::oneshot(0, bytes))
}

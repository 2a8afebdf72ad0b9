//! `offload report`, `export` and `verify`.

use crate::terminal::{message, print, warn, warn_all, with_progress};
use crate::{callers, output, record, times};
use anyhow::{Context, Result};
use offload_analysis::{Run, Selection, chrome, html, otf2, report, verify};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

/// The rows of a table that fit on a screen with the others.
pub(crate) const ROWS: usize = 10;

#[derive(clap::Args)]
struct Input {
    /// The trace; those of its other ranks and children are found beside it
    #[arg(value_name = "TRACE", default_value = record::DEFAULT_TRACE)]
    traces: Vec<PathBuf>,
}

/// The part of a run to read.
#[derive(clap::Args)]
pub(crate) struct Part {
    /// Only what was issued inside the program's NVTX or ROCTx ranges of this name; * stands for any text
    #[arg(long = "range", value_name = "NAME")]
    ranges: Vec<String>,
    /// Only what happened after this time from the run's start, such as 1.5s or 200ms
    #[arg(long, value_name = "TIME", value_parser = times::parse)]
    from: Option<Duration>,
    /// Only what happened before this time
    #[arg(long, value_name = "TIME", value_parser = times::parse)]
    to: Option<Duration>,
    #[command(flatten)]
    callers: callers::Options,
}

impl Part {
    pub(crate) fn open(&self, traces: &[PathBuf]) -> Result<Run> {
        let (mut run, selection) = (Run::open(traces)?, Selection::default().in_ranges(self.ranges.clone()));
        let names = || Vec::from_iter(traces.iter().map(|trace| trace.display().to_string())).join(", ");
        run.select(selection.between(self.from, self.to))
            .with_context(|| format!("cannot show that part of {}", names()))?;
        self.callers.apply(&mut run);
        Ok(run)
    }
}

#[derive(clap::Args)]
pub(crate) struct Report {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    part: Part,
    /// Print everything, as JSON
    #[arg(long)]
    json: bool,
    /// Write a page with a timeline and the tables, instead of printing them
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Print every row, not only the first 10 of each table, every warning, and long names whole; with --html, show every rank
    #[arg(long)]
    all: bool,
}

impl Report {
    pub(crate) fn execute(&self) -> Result<()> {
        let timelines = if self.all { html::Timelines::All } else { html::Timelines::Notable };
        let report = with_progress(&mut self.part.open(&self.input.traces)?, |run| match &self.html {
            Some(page) => output::file(page, html::KIND, |out| html::write_with(run, timelines, out)),
            None => Ok(Some(report::Report::of(run)?)),
        })?;
        let Some(report) = report else { return Ok(()) };
        match &self.html {
            _ if self.json => print(&report.json())?,
            Some(page) => message(&format!("wrote {}; open it in a browser", page.display())),
            None => print(&report.text(if self.all { usize::MAX } else { ROWS }))?,
        }
        let warn = if self.all { warn_all } else { warn };
        warn(report.warnings());
        Ok(())
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// A JSON file, for Perfetto
    Chrome,
    /// A folder, for Vampir
    Otf2,
}

#[derive(clap::Args)]
pub(crate) struct Export {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    part: Part,
    /// The format to write
    #[arg(long)]
    format: Format,
    /// The file or folder to write; for JSON, - is standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
}

impl Export {
    pub(crate) fn execute(&self) -> Result<()> {
        let mut run = self.part.open(&self.input.traces)?;
        with_progress(&mut run, |run| match self.format {
            Format::Chrome => output::file(&self.output, chrome::KIND, |out| chrome::write(run, out)).map(drop),
            Format::Otf2 => output::archive(&self.output, |folder| otf2::write(run, folder)),
        })?;
        warn(&run.warnings());
        Ok(())
    }
}

#[derive(clap::Args)]
pub(crate) struct Verify {
    #[command(flatten)]
    input: Input,
    /// List the rules, and the specifications that they follow from
    #[arg(long, conflicts_with = "traces")]
    rules: bool,
}

impl Verify {
    pub(crate) fn execute(&self) -> Result<ExitCode> {
        if self.rules {
            return print(&verify::catalogue()).map(|()| ExitCode::SUCCESS);
        }
        let verdict = with_progress(&mut Run::open(&self.input.traces)?, verify::Verdict::of)?;
        print(&verdict.text())?;
        warn(&verdict.warnings);
        Ok(if verdict.violations.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

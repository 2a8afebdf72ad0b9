//! `offload report`, `export` and `verify`.

use crate::terminal::{message, print, warn, with_progress};
use crate::{output, record};
use anyhow::Result;
use offload_analysis::{Run, chrome, html, otf2, report, verify};
use std::path::PathBuf;
use std::process::ExitCode;

/// The rows of a table that fit on a screen with the others.
const ROWS: usize = 10;

#[derive(clap::Args)]
struct Input {
    /// The trace; those of its other ranks and children are found beside it
    #[arg(value_name = "TRACE", default_value = record::DEFAULT_TRACE)]
    traces: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub(crate) struct Report {
    #[command(flatten)]
    input: Input,
    /// Print everything, as JSON
    #[arg(long)]
    json: bool,
    /// Write a page with a timeline and the tables, instead of printing them
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Print every row, not only the first 10 of each table
    #[arg(long)]
    all: bool,
}

impl Report {
    pub(crate) fn execute(&self) -> Result<()> {
        let report = with_progress(&mut Run::open(&self.input.traces)?, |run| match &self.html {
            Some(page) => output::file(page, html::KIND, |out| html::write(run, out)),
            None => Ok(Some(report::Report::of(run)?)),
        })?;
        let Some(report) = report else { return Ok(()) };
        match &self.html {
            _ if self.json => print(&report.json())?,
            Some(page) => message(&format!("wrote {}; open it in a browser", page.display())),
            None => print(&report.text(if self.all { usize::MAX } else { ROWS }))?,
        }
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
    /// The format to write
    #[arg(long)]
    format: Format,
    /// The file or folder to write; for JSON, - is standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
}

impl Export {
    pub(crate) fn execute(&self) -> Result<()> {
        let mut run = Run::open(&self.input.traces)?;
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

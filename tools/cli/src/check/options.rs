//! The arguments of `offload check`.

use super::spelling;
use crate::run;
use checker::Kind;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(mut_arg("device", |device| device.hide(true)))]
#[command(mut_arg("command", |program| program.required(false).required_unless_present("merge")))]
pub(crate) struct Options {
    /// Write the findings to FILE as JSON too; each MPI rank adds its number to the name
    #[arg(long, value_name = "FILE")]
    pub(super) json: Option<PathBuf>,
    /// Write the findings to FILE as SARIF too
    #[arg(long, value_name = "FILE")]
    pub(super) sarif: Option<PathBuf>,
    /// The mildest finding that makes the status 1
    #[arg(long, value_name = "SEVERITY", default_value = "error", ignore_case = true)]
    pub(super) fail_on: FailOn,
    /// Make the status 125 if no kernel ran on an isolated device, or if ranks are missing
    #[arg(long)]
    pub(super) require_kernels: bool,
    /// Look only for these kinds of finding, with commas between
    #[arg(long, value_name = "KINDS", value_delimiter = ',', value_parser = spelling::kind)]
    only: Vec<Kind>,
    /// Do not look for these kinds
    #[arg(long, value_name = "KINDS", value_delimiter = ',', value_parser = spelling::kind)]
    skip: Vec<Kind>,
    /// Hide the findings that FILE lists; repeat it for several
    #[arg(long, value_name = "FILE")]
    pub(super) suppress: Vec<PathBuf>,
    /// Write suppressions for this run's findings to FILE; one that was edited is added to
    #[arg(long, value_name = "FILE")]
    pub(super) write_suppressions: Option<PathBuf>,
    /// Follow every access of all kernels, or of those at WHERE: FILE or FILE:LINE, with commas between. It is slow
    #[arg(long, value_name = "WHERE", num_args = 0..=1, require_equals = true, default_missing_value = "all")]
    #[arg(value_delimiter = ',', value_parser = kernel_place)]
    exhaustive: Vec<String>,
    /// Stop in gdb. Under MPI or with no terminal, print the command that attaches it, and wait
    #[arg(long, value_name = "WHEN", num_args = 0..=1, require_equals = true, default_missing_value = "finding")]
    pub(super) gdb: Option<StopAt>,
    /// Run nothing, and make one list of these files, which --json wrote
    #[arg(long, value_name = "FILE", num_args = 1..)]
    #[arg(conflicts_with_all = ["command", "exhaustive", "gdb", "tools", "spread", "shake", "log"])]
    pub(super) merge: Vec<PathBuf>,
    #[command(flatten)]
    pub(super) program: run::Options,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum FailOn {
    #[value(alias = "errors")]
    Error,
    #[value(alias = "warnings")]
    Warning,
    Never,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum StopAt {
    /// At the first finding that is not suppressed
    Finding,
    /// Before the first kernel on an isolated device, to set breakpoints in any
    Kernel,
}

impl Options {
    /// Those to look for.
    pub(super) fn kinds(&self) -> Vec<Kind> {
        Kind::all()
            .filter(|kind| (self.only.is_empty() || self.only.contains(kind)) && !self.skip.contains(kind))
            .collect()
    }

    /// The value of [`checker::settings::EXHAUSTIVE`].
    pub(super) fn exhaustive(&self) -> Option<String> {
        let is_all = self.exhaustive.iter().any(|place| place == "all");
        (!self.exhaustive.is_empty()).then(|| if is_all { "all".to_owned() } else { self.exhaustive.join(",") })
    }

    pub(super) fn outputs(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.json, &self.sarif, &self.write_suppressions].into_iter().flatten()
    }
}

fn kernel_place(text: &str) -> Result<String, &'static str> {
    let text = text.trim().trim_start_matches("./");
    let (file, line) = text.rsplit_once(':').map_or((text, None), |(file, line)| (file.trim(), Some(line.trim())));
    if file.is_empty() || file.parse::<u32>().is_ok() {
        return Err("name a source file, as in solver.c or solver.c:120");
    }
    match line.map(str::parse::<std::num::NonZeroU32>) {
        None if file.eq_ignore_ascii_case("all") => Ok("all".to_owned()),
        None => Ok(file.to_owned()),
        Some(Ok(line)) => Ok(format!("{file}:{line}")),
        Some(Err(_)) => Err("a line's number must follow the colon, as in solver.c:120"),
    }
}

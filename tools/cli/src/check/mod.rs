//! `offload check`.

mod coverage;
mod summary;
mod wait_policy;

use crate::child;
use crate::run::{self, Failure};
use anyhow::{Context, Result, anyhow};
use offload_analysis::output::is_stream;
use offload_trace::{Ending, Rank};
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use summary::Summary;

#[derive(clap::Args)]
#[command(mut_arg("device", |device| device.hide(true)))]
pub(crate) struct Options {
    /// Write the findings to FILE as JSON too; each MPI rank adds its number to the name
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    #[command(flatten)]
    program: run::Options,
}

pub(crate) fn execute(options: &Options) -> Result<ExitCode, Failure> {
    if options.program.device.is_some() {
        return Err(anyhow!("check chooses the devices itself; leave out --device").into());
    }
    let folder = tempfile::Builder::new().prefix("offload-check-").tempdir();
    let folder = folder.context("cannot make a folder for the findings; set TMPDIR to one that you can write to")?;
    let mut command = options.program.on_this_runtime(None)?;
    command.env(checker::log::FOLDER_SETTING, std::path::absolute(folder.path()).context("cannot find TMPDIR")?);
    wait_policy::make_passive(&mut command);
    command.env("OFFLOAD_DEVICE_KINDS", "isolated");
    // Before the run, which may be long.
    let json = options.json_path();
    if let Some(path) = &json {
        summary::JSON.probe(path).with_context(|| format!("cannot create {} for the findings", path.display()))?;
    }
    let running = child::start(&mut command).map_err(|error| options.program.start_failure(&error))?;
    let ending = running.wait().context("cannot wait for the checked program")?;

    let summary = Summary::read(folder.path(), &options.program, ending).context("cannot read the findings")?;
    drop(folder);
    _ = std::io::stderr().write_all(summary.text().as_bytes());
    if let Some(path) = &json {
        let text = format!("{:#}\n", summary.json());
        let written = summary::JSON.write(path, |out| Ok(out.write_all(text.as_bytes())?));
        written.with_context(|| format!("cannot write the findings to {}", path.display()))?;
    }
    Ok(match ending {
        Ending::Exited(0) if summary.has_errors() => ExitCode::FAILURE,
        Ending::Exited(0) if summary.is_unchecked() => run::OWN_FAILURE.into(),
        _ => child::exit_like(ending),
    })
}

impl Options {
    fn json_path(&self) -> Option<PathBuf> {
        let mut path = self.json.clone()?;
        if let Some(rank) = Rank::from_environment().filter(|_| !is_stream(&path)) {
            path.as_mut_os_string().push(format!(".{}", rank.number));
        }
        Some(path)
    }
}

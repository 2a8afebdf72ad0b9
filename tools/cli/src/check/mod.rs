//! `offload check`.

mod summary;

use crate::child;
use crate::run::{self, Failure};
use anyhow::{Context, Result, anyhow};
use offload_trace::{Ending, Rank};
use std::fs::File;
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
    command.env("OFFLOAD_DEVICE_KINDS", "isolated");
    // Before the run, which may be long.
    let json = options.json_file()?;
    let running = child::start(&mut command).map_err(|error| options.program.refusal(&error))?;
    let ending = running.wait().context("cannot wait for the checked program")?;

    let summary = Summary::read(folder.path()).context("cannot read the findings")?;
    drop(folder);
    _ = std::io::stderr().write_all(summary.text().as_bytes());
    if let Some(mut file) = json {
        writeln!(file, "{:#}", summary.json(ending)).context("cannot write the findings as JSON")?;
    }
    Ok(if summary.has_errors() && matches!(ending, Ending::Exited(0)) {
        ExitCode::FAILURE
    } else {
        child::imitate(ending)
    })
}

impl Options {
    fn json_file(&self) -> Result<Option<File>> {
        let Some(mut path) = self.json.clone() else { return Ok(None) };
        if let Some(rank) = Rank::from_environment().filter(|_| !path.starts_with("/dev")) {
            path.as_mut_os_string().push(format!(".{}", rank.number));
        }
        // Appending leaves alone what a program writes to the same place, as with /dev/stdout.
        let file = File::options().create(true).append(true).open(&path);
        let file = file.with_context(|| format!("cannot create {} for the findings", path.display()))?;
        if !path.starts_with("/dev") && path.is_file() {
            file.set_len(0).with_context(|| format!("cannot empty {}", path.display()))?;
        }
        Ok(Some(file))
    }
}

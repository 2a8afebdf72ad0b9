//! `offload check`.

mod coverage;
mod heap;
mod summary;
mod wait_policy;

use crate::child;
use crate::run::{self, Failure};
use anyhow::{Context, Result, anyhow};
use checker::settings;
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
    /// Follow every access of all kernels, or of those at WHERE: FILE or FILE:LINE, with commas between. It is slow
    #[arg(long, value_name = "WHERE", num_args = 0..=1, require_equals = true, default_missing_value = "all")]
    #[arg(value_delimiter = ',', value_parser = kernel_place)]
    exhaustive: Vec<String>,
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
    heap::track(&mut command)?;
    command.env("OFFLOAD_DEVICE_KINDS", "isolated");
    // libomp then runs a `nowait` construct at once, on the thread that meets it.
    command.env("LIBOMP_USE_HIDDEN_HELPER_TASK", "0");
    command.env_remove(settings::KINDS).env_remove(settings::EXHAUSTIVE);
    if !options.exhaustive.is_empty() {
        let is_all = options.exhaustive.iter().any(|place| place == "all");
        command.env(settings::EXHAUSTIVE, if is_all { "all".to_owned() } else { options.exhaustive.join(",") });
    }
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

impl Options {
    fn json_path(&self) -> Option<PathBuf> {
        let mut path = self.json.clone()?;
        if let Some(rank) = Rank::from_environment().filter(|_| !is_stream(&path)) {
            path.as_mut_os_string().push(format!(".{}", rank.number));
        }
        Some(path)
    }
}

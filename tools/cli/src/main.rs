//! The `offload` command.

mod callers;
mod check;
mod child;
mod devices;
mod diff;
mod flags;
mod inspect;
mod libdir;
mod manual;
mod nothing_offloaded;
mod output;
mod pattern;
mod record;
mod run;
mod spread;
mod terminal;
mod times;

use clap::{CommandFactory, Parser};
use run::Failure;
use std::process::ExitCode;

/// Runs programs that offload with OpenMP or OpenACC on the offload runtime, in place of LLVM's or gcc's.
#[derive(Parser)]
#[command(name = "offload", version)]
enum Command {
    /// Run an already linked program on this runtime
    #[command(
        after_help = "Examples:\n  offload run -- ./solver input.dat\n  offload run --tool ./tracer.so -- ./solver"
    )]
    Run(run::Options),
    /// Run a program and find mistakes in its data clauses
    #[command(after_help = "Examples:\n  offload check -- ./solver input.dat\n  \
        offload check --fail-on warning --suppress known.supp --sarif findings.sarif -- ./solver\n  \
        mpirun -n 4 offload check --json findings.json -- ./solver\n  \
        offload check --merge test1.json test2.json --write-suppressions known.supp\n\n\
        The status is the program's. If that is 0, it is 1 after a finding that --fail-on counts, and 125 if the run \
        could not be checked.")]
    Check(check::Options),
    /// Run a program and record what it offloads
    #[command(after_help = "Examples:\n  offload record -- ./solver input.dat\n  \
        mpirun -n 4 offload record -o solver.trace --spread -- ./solver")]
    Record(record::Options),
    /// Show where a recorded run's time went
    #[command(after_help = "Examples:\n  offload report\n  offload report solver.trace --html solver.html\n  \
        offload report --range solve\n  offload report --from 2s --to 2.5s")]
    Report(inspect::Report),
    /// Show what got slower, faster, appeared or went between two recorded runs
    #[command(after_help = "Examples:\n  offload diff old.trace new.trace\n  \
        offload diff old.trace new.trace --range solve --threshold 10%\n  \
        offload diff old.trace new.trace --by bytes --threshold 0\n\n\
        The status is 1 if --threshold is exceeded, and 2 if the runs cannot be read or judged.")]
    Diff(diff::Options),
    /// Convert a recorded run for Perfetto or Vampir
    #[command(after_help = "Examples:\n  offload export solver.trace --format chrome -o solver.json\n  \
        offload export solver.trace --format otf2 -o solver-otf2")]
    Export(inspect::Export),
    /// Check that a recorded run's events are consistent
    #[command(after_help = "The status is 1 if a rule is broken, and 2 if the trace cannot be read.")]
    Verify(inspect::Verify),
    /// Print the folder that holds the libraries
    #[command(after_help = "Example:\n  LD_LIBRARY_PATH=$(offload libdir) ./solver")]
    Libdir,
    /// Print the flags with which a compiler builds programs for this runtime
    #[command(after_help = "Example:\n  clang-22 solver.c $(offload flags clang-22) -o solver")]
    Flags(flags::Options),
    /// List the devices
    Devices(devices::Options),
    /// Print a shell's script for completing this command
    Completions(manual::Completions),
    /// Write this command's man pages
    ManPages(manual::Pages),
}

fn main() -> ExitCode {
    child::run_if_witness();
    output::survive_file_size_limit();
    let shown = |text: anyhow::Result<String>| finished(text.and_then(|text| terminal::print(&text)));
    let outcome = match Command::parse() {
        Command::Run(options) => Err(run::execute(&options)),
        Command::Check(options) => check::execute(&options),
        Command::Record(options) => record::execute(&options),
        Command::Report(options) => finished(options.execute()),
        Command::Diff(options) => options.execute().map_err(|error| Failure { error, status: 2.into() }),
        Command::Export(options) => finished(options.execute()),
        Command::Verify(options) => options.execute().map_err(|error| Failure { error, status: 2.into() }),
        Command::Libdir => shown(libdir::prepare().map(|folder| folder.display().to_string())),
        Command::Flags(options) => shown(flags::text(&options)),
        Command::Devices(options) => shown(devices::text(&options)),
        Command::Completions(options) => shown(options.text(Command::command())),
        Command::ManPages(options) => finished(options.write(Command::command())),
    };
    outcome.unwrap_or_else(|failure| {
        eprintln!("offload: error: {:#}", failure.error);
        failure.status
    })
}

fn finished(outcome: anyhow::Result<()>) -> Result<ExitCode, Failure> {
    outcome.map(|()| ExitCode::SUCCESS).map_err(|error| Failure { error, status: ExitCode::FAILURE })
}

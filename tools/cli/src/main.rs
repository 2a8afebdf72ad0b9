//! The `offload` command.

mod devices;
mod flags;
mod libdir;
mod run;

use clap::Parser;
use std::io::{ErrorKind, Write};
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
    /// Print the folder that holds the libraries
    #[command(after_help = "Example:\n  LD_LIBRARY_PATH=$(offload libdir) ./solver")]
    Libdir,
    /// Print the flags with which a compiler builds programs for this runtime
    #[command(after_help = "Example:\n  clang-22 solver.c $(offload flags clang-22) -o solver")]
    Flags(flags::Options),
    /// List the devices
    Devices(devices::Options),
}

fn main() -> ExitCode {
    let text = match Command::parse() {
        Command::Run(options) => {
            let failure = run::execute(&options);
            eprintln!("offload: error: {:#}", failure.error);
            return failure.status;
        }
        Command::Libdir => libdir::prepare().map(|folder| folder.display().to_string()),
        Command::Flags(options) => flags::text(&options),
        Command::Devices(options) => devices::text(&options),
    };
    match text.and_then(|text| print(&text)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("offload: error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// A reader that stops early, such as `head`, is no error.
fn print(text: &str) -> anyhow::Result<()> {
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(anyhow::Error::new(error).context("cannot write the output"))
        }
        _ => Ok(()),
    }
}

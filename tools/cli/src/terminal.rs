//! What the command prints: results, messages and progress.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use offload_analysis::Run;
use std::io::{ErrorKind, Write};

/// A smaller trace is read too quickly to need a progress bar.
const MIN_BYTES_FOR_BAR: u64 = 8 << 20;

/// Writes to standard error in one piece, so that the lines of different ranks do not mix.
pub(crate) fn message(text: &str) {
    _ = std::io::stderr().write_all(format!("offload: {text}\n").as_bytes());
}

/// Of many similar warnings it prints only the first few.
pub(crate) fn warn(warnings: &[String]) {
    warn_all(&offload_analysis::fold_warnings(warnings));
}

pub(crate) fn warn_all(warnings: &[String]) {
    for warning in warnings {
        message(&format!("warning: {}", offload_analysis::printable(warning)));
    }
}

/// A reader that stops early, such as `head`, is no error.
pub(crate) fn print(text: &str) -> anyhow::Result<()> {
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(anyhow::Error::new(error).context("cannot write the output"))
        }
        _ => Ok(()),
    }
}

/// Calls `read`, with a progress bar if standard error is a terminal.
pub(crate) fn with_progress<T>(run: &mut Run, read: impl FnOnce(&Run) -> T) -> T {
    let bar =
        if run.event_bytes() < MIN_BYTES_FOR_BAR { ProgressBar::hidden() } else { ProgressBar::new(run.event_bytes()) };
    let style =
        ProgressStyle::with_template("Reading the trace {wide_bar} {percent:>3}%").expect("the template is valid");
    let bar = bar.with_style(style).with_finish(ProgressFinish::AndClear);
    let shared = bar.clone();
    run.on_progress(move |bytes| shared.inc(bytes));
    let result = read(run);
    bar.finish_and_clear();
    result
}

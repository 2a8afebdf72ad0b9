//! Takes samples, and formats them.

use anyhow::{Context, Result, ensure};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

pub(super) fn measure(program: &Path, arguments: &[&str], libraries: &str) -> Result<f64> {
    let mut command = Command::new(program);
    let (elapsed, printed) = time(command.args(arguments), libraries)?;
    Ok(if arguments == ["once"] { elapsed } else { printed })
}

/// The nanoseconds that the whole process took, and those that it printed.
pub(super) fn time(command: &mut Command, libraries: &str) -> Result<(f64, f64)> {
    command.env("LD_LIBRARY_PATH", libraries).env("OMP_TARGET_OFFLOAD", "mandatory");
    let started = Instant::now();
    let output = command.output()?;
    let elapsed = started.elapsed();
    ensure!(output.status.success(), "{}: {}", output.status, String::from_utf8_lossy(&output.stderr));
    let text = String::from_utf8(output.stdout)?;
    let (runtime, nanoseconds) = text.trim().split_once('\n').context("the program printed no time")?;
    ensure!(runtime.starts_with(libraries), "the program ran on {runtime}");
    Ok((elapsed.as_nanos() as f64, nanoseconds.parse()?))
}

pub(super) fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

pub(super) fn duration(nanoseconds: f64) -> String {
    match nanoseconds {
        ..1e3 => format!("{nanoseconds:.0} ns"),
        ..1e6 => format!("{:.2} µs", nanoseconds / 1e3),
        _ => format!("{:.1} ms", nanoseconds / 1e6),
    }
}

pub(super) fn size(bytes: f64) -> String {
    if bytes < 1e6 { format!("{bytes:.0} B") } else { format!("{:.1} MiB", bytes / f64::from(1 << 20)) }
}

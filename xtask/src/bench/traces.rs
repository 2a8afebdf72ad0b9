//! Times the commands that read a trace, on 1 and 10 million events.

use super::samples::median;
use crate::command::execute;
use crate::workspace::{offloading_clang, scratch};
use anyhow::{Result, ensure};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

/// What each construct of the workload raises.
const EVENTS: u64 = 68;

pub(crate) fn run(offload: &Path, rounds: u32) -> Result<()> {
    let program = scratch("recorded")?;
    execute(offloading_clang().arg("tests/benchmarks/recorded.c").arg("-o").arg(&program))?;
    let mut traces = Vec::new();
    for millions in [1, 10] {
        let trace = scratch(&format!("{millions}m.trace"))?;
        let mut recorder = Command::new(offload);
        recorder.args(["record", "-o"]).arg(&trace).arg("--").arg(&program);
        let output = recorder.arg((millions * 1_000_000 / EVENTS + 2).to_string()).output()?;
        let summary = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success() && summary.contains(&format!("recorded {millions},000,")), "{summary}");
        traces.push(trace);
    }
    let sizes = traces.iter().map(|trace| Ok(trace.metadata()?.len() >> 20)).collect::<Result<Vec<_>>>()?;
    println!("\nThe traces take {} and {} MiB.\n", sizes[0], sizes[1]);
    println!("| {:<36} | {:>17} | {:>17} | {:>7} |", "Command", "1 million events", "10 million events", "Growth");
    println!("|{:-<38}|{:->18}:|{:->18}:|{:->8}:|", "", "", "", "");
    for arguments in ["report", "report --html /dev/null", "verify", "export --format chrome -o /dev/null"] {
        let mut samples = [(); 2].map(|()| (Vec::new(), 0));
        for _ in 0..rounds {
            for (trace, (times, most)) in traces.iter().zip(&mut samples) {
                let (seconds, mebibytes) = measure(Command::new(offload).args(arguments.split(' ')).arg(trace))?;
                times.push(seconds);
                *most = mebibytes.max(*most);
            }
        }
        let [small, large] = samples.map(|(times, most)| (median(times), most));
        let [first, second] = [small, large].map(|(seconds, most)| format!("{seconds:.2} s, {most:>3} MiB"));
        let title = arguments.trim_end_matches(" /dev/null").trim_end_matches(" -o");
        println!("| {title:<36} | {first:>17} | {second:>17} | {:>6.1}x |", large.0 / small.0);
    }
    Ok(())
}

/// The seconds that it takes, and the most memory that it has, in MiB.
fn measure(command: &mut Command) -> Result<(f64, i64)> {
    let started = Instant::now();
    let (child, mut status) = (command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?.id(), -1);
    // SAFETY: the structure is plain integers, and both results have a valid place.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::wait4(child as libc::pid_t, &raw mut status, 0, &raw mut usage);
        usage
    };
    ensure!(status == 0, "{command:?} failed");
    Ok((started.elapsed().as_secs_f64(), (usage.ru_maxrss + 1023) >> 10))
}

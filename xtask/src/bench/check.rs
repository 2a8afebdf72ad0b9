//! Times the isolated device and `offload check` against a CPU device.

use super::samples::median;
use crate::command::execute;
use crate::workspace::{offloading_clang, scratch};
use anyhow::{Context, Result, ensure};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

const LAUNCHERS: [&str; 3] = ["run --device cpu", "run --device isolated", "check"];
const WORKLOADS: [(&str, &str); 3] = [
    ("empty", "Empty region"),
    ("resident", "STREAM, arrays resident"),
    ("moved", "STREAM, each kernel maps its arrays"),
];

pub(crate) fn run(offload: &Path, rounds: u32) -> Result<()> {
    let program = scratch("checked")?;
    execute(offloading_clang().arg("tests/benchmarks/checked.c").arg("-o").arg(&program))?;
    println!(
        "\n| {:<36} | {:>10} | {:>10} | {:>10} | {:>11} |",
        "Workload", "CPU device", "Isolated", "check", "check / CPU"
    );
    println!("|{:-<38}|{:->11}:|{:->11}:|{:->11}:|{:->12}:|", "", "", "", "", "");
    for (workload, title) in WORKLOADS {
        let mut samples = LAUNCHERS.map(|_| Vec::new());
        for _ in 0..rounds {
            for (launcher, times) in LAUNCHERS.iter().zip(&mut samples) {
                let mut command = Command::new(offload);
                command.args(launcher.split(' ')).arg("--").arg(&program).arg(workload);
                let (whole, printed) = measure(command.env("OMP_TARGET_OFFLOAD", "mandatory"))?;
                times.push(if workload == "empty" { printed } else { whole });
            }
        }
        let times = samples.map(median);
        let [cpu, isolated, checked] =
            times.map(|time| if time < 1e-3 { format!("{:.2} µs", time * 1e6) } else { format!("{time:.2} s") });
        println!("| {title:<36} | {cpu:>10} | {isolated:>10} | {checked:>10} | {:>10.1}x |", times[2] / times[0]);
    }
    Ok(())
}

/// The seconds that the whole command took, and those that the program printed.
fn measure(command: &mut Command) -> Result<(f64, f64)> {
    let started = Instant::now();
    let output = command.output()?;
    let whole = started.elapsed().as_secs_f64();
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    let printed =
        String::from_utf8(output.stdout)?.lines().last().context("the workload printed no time")?.parse::<f64>()?;
    Ok((whole, printed / 1e9))
}

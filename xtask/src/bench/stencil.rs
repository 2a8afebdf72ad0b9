//! What `offload check` costs a time-stepping code, with the default settings of its threads.

use super::samples::median;
use crate::command::execute;
use crate::workspace::{offloading_clang, scratch};
use anyhow::{Result, ensure};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

const SOURCE: &str = "tests/benchmarks/stencil.c";
const STEPS: &str = "200";
const THREAD_SETTINGS: [&str; 4] = ["OMP_", "KMP_", "GOMP_", "LIBOMP_"];

/// In seconds.
struct Cost {
    processor: f64,
    wall: f64,
}

pub(super) fn run(offload: &Path, gcc_flags: &str, rounds: u32) -> Result<()> {
    let (openmp, openacc) = (scratch("stencil")?, scratch("stencil_acc")?);
    execute(offloading_clang().args([SOURCE, "-o"]).arg(&openmp))?;
    execute(Command::new("gcc").args(["-g", "-O2", SOURCE, "-o"]).arg(&openacc).args(gcc_flags.split(' ')))?;
    // The isolated device's helper is an orphan. This makes it our child, so that its time is counted.
    // SAFETY: it only sets a flag of this process.
    ensure!(unsafe { libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1) } == 0, "cannot adopt the helper process");
    let [title, run, check] = ["Stencil code", "run", "check"];
    println!("\n| {title:<28} | {run:>8} | {check:>8} | check / run |");
    println!("|{:-<30}|{:->9}:|{:->9}:|{:->12}:|", "", "", "", "");
    for (language, program) in [("clang's OpenMP", openmp), ("gcc's OpenACC", openacc)] {
        let pair = |_| Ok([measure(offload, run, &program)?, measure(offload, check, &program)?]);
        let pairs = (0..rounds).map(pair).collect::<Result<Vec<_>>>()?;
        let row = |clock: &str, seconds: fn(&Cost) -> f64| {
            let [run, check] = [0, 1].map(|side| median(pairs.iter().map(|pair| seconds(&pair[side])).collect()));
            let title = format!("{language}, {clock} time");
            println!("| {title:<28} | {run:>6.2} s | {check:>6.2} s | {:>10.1}x |", check / run);
        };
        row("CPU", |cost| cost.processor);
        row("wall", |cost| cost.wall);
    }
    Ok(())
}

fn measure(offload: &Path, subcommand: &str, program: &Path) -> Result<Cost> {
    let mut command = Command::new(offload);
    command.args([subcommand, "--"]).arg(program).arg(STEPS);
    for (name, _) in std::env::vars_os() {
        if THREAD_SETTINGS.iter().any(|prefix| name.as_encoded_bytes().starts_with(prefix.as_bytes())) {
            command.env_remove(name);
        }
    }
    let (before, started) = (time_of_descendants(), Instant::now());
    let output = command.env("OMP_TARGET_OFFLOAD", "mandatory").output()?;
    let wall = started.elapsed().as_secs_f64();
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(Cost { processor: time_of_descendants() - before, wall })
}

/// Waits for all children, and gives the CPU time that they and all earlier ones have used.
fn time_of_descendants() -> f64 {
    // SAFETY: nothing else here has a child to wait for, and the record is plain integers.
    let usage = unsafe {
        while libc::wait(std::ptr::null_mut()) > 0 {}
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &raw mut usage);
        usage
    };
    [usage.ru_utime, usage.ru_stime].iter().map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6).sum()
}

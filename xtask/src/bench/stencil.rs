//! What `offload check` costs a time-stepping code, with the default settings of its threads.

use super::samples::median;
use crate::command::execute;
use crate::workspace::{offloading_clang, scratch};
use anyhow::{Result, ensure};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

const SOURCE: &str = "tests/benchmarks/stencil.c";
const STEPS: &str = "1000";
/// With the argument for each.
const FLUXES: [(&str, &str); 2] = [("with pressure", "1"), ("without", "0")];
const THREAD_SETTINGS: [&str; 4] = ["OMP_", "KMP_", "GOMP_", "LIBOMP_"];

/// In seconds.
struct Cost {
    processor: f64,
    wall: f64,
}

pub(super) fn run(offload: &Path, gcc_flags: &str, rounds: u32) -> Result<()> {
    let (openmp, openacc) = (scratch("stencil")?, scratch("stencil_acc")?);
    execute(offloading_clang().args([SOURCE, "-lm", "-o"]).arg(&openmp))?;
    execute(Command::new("gcc").args(["-g", "-O2", SOURCE, "-lm", "-o"]).arg(&openacc).args(gcc_flags.split(' ')))?;
    // The isolated device's helper is an orphan. This makes it our child, so that its time is counted.
    // SAFETY: it only sets a flag of this process.
    ensure!(unsafe { libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1) } == 0, "cannot adopt the helper process");
    let [title, run, check] = ["Stencil code", "run", "check"];
    println!("\n| {title:<29} | CPU, run | CPU, check | check / run | Wall, run | Wall, check | check / run |");
    println!("|{:-<31}|---------:|-----------:|------------:|----------:|------------:|------------:|", "");
    for (flux, argument) in FLUXES {
        for (language, program) in [("clang's OpenMP", &openmp), ("gcc's OpenACC", &openacc)] {
            let pair = |_| Ok([measure(offload, run, program, argument)?, measure(offload, check, program, argument)?]);
            let pairs = (0..rounds).map(pair).collect::<Result<Vec<_>>>()?;
            let cells = |width: usize, seconds: fn(&Cost) -> f64| {
                let [run, check] = [0, 1].map(|side| median(pairs.iter().map(|pair| seconds(&pair[side])).collect()));
                format!("{run:>width$.2} s | {check:>0$.2} s | {1:>10.1}x", width + 2, check / run)
            };
            let title = format!("{language}, {flux}");
            println!("| {title:<29} | {} | {} |", cells(6, |cost| cost.processor), cells(7, |cost| cost.wall));
        }
    }
    Ok(())
}

fn measure(offload: &Path, subcommand: &str, program: &Path, flux: &str) -> Result<Cost> {
    let mut command = Command::new(offload);
    command.args([subcommand, "--"]).arg(program).args([STEPS, flux]);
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

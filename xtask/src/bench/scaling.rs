//! Times jobs at one size and at ten times that, where cost that grows with the square would show as 100x.

use super::samples::{duration, median, time};
use crate::command::execute;
use crate::workspace::{offloading_clang, scratch};
use anyhow::Result;
use std::path::{Path, PathBuf};
use std::process::Command;

const FACTOR: usize = 10;
const LIBRARIES: usize = 40;
const LIBRARY_SOURCE: &str = "tests/robustness/plugin.c";

struct Job<'a> {
    title: &'a str,
    launcher: &'a str,
    program: &'a Path,
    workload: &'a str,
    size: usize,
    folder: Option<&'a Path>,
}

/// `gcc_flags` link a program to the runtime in `libraries`.
pub(crate) fn run(offload: &Path, libraries: &str, gcc_flags: &str, rounds: u32) -> Result<()> {
    let (openacc, checked) = (scratch("scaling")?, scratch("scaling_checked")?);
    let gcc = || {
        let mut gcc = Command::new("gcc");
        gcc.arg("-O2");
        gcc
    };
    execute(gcc().args(["tests/benchmarks/scaling.c", "-o"]).arg(&openacc).args(gcc_flags.split(' ')))?;
    execute(offloading_clang().arg("tests/benchmarks/scaling_checked.c").arg("-o").arg(&checked))?;
    let of_openmp = copies("openmp-libraries", offloading_clang().arg("-fopenmp-version=52"))?;
    let of_openacc = copies("openacc-libraries", gcc().args(["-fopenacc", "-foffload=disable"]))?;

    let plain = |title, workload, size| Job { title, launcher: "run", program: &openacc, workload, size, folder: None };
    let in_turn = |title, folder| Job { folder: Some(folder), ..plain(title, "libraries", LIBRARIES) };
    let check = |title, workload, size| Job { launcher: "check", program: &checked, ..plain(title, workload, size) };
    let jobs = [
        plain("Queued downloads of distinct ranges", "downloads", 10_000),
        plain("Queued uploads, on two queues", "uploads", 10_000),
        plain("Queued constructs, on two queues", "constructs", 5000),
        plain("Constructs in a graph", "graph", 10_000),
        in_turn("OpenMP libraries used in turn", &of_openmp),
        in_turn("OpenACC libraries used in turn", &of_openacc),
        check("check: structs that share a table", "table", 2000),
        check("check: kernels on sections of one array", "sections", 300),
    ];

    println!("\n| {:<39} | {:>6} | {:>10} | {:>10} | {:>7} |", "Job", "Size", "1x", "10x", "Growth");
    println!("|{:-<41}|{:->7}:|{:->11}:|{:->11}:|{:->8}:|", "", "", "", "", "");
    for Job { title, launcher, program, workload, size, folder } in jobs {
        let sample = |size: usize| {
            let mut command = Command::new(offload);
            command.args([launcher, "--"]).arg(program).args([workload, &size.to_string()]).args(folder);
            time(&mut command, libraries).map(|(_, printed)| printed)
        };
        let pairs = (0..rounds).map(|_| Ok((sample(size)?, sample(FACTOR * size)?)));
        let (small, large) = pairs.collect::<Result<(Vec<_>, Vec<_>)>>()?;
        let (small, large) = (median(small), median(large));
        let growth = large / small;
        println!("| {title:<39} | {size:>6} | {:>10} | {:>10} | {growth:>6.1}x |", duration(small), duration(large));
    }
    Ok(())
}

/// A folder of copies of one library. The loader would take links to it for the same library.
fn copies(name: &str, compiler: &mut Command) -> Result<PathBuf> {
    let folder = scratch(name)?;
    std::fs::create_dir_all(&folder)?;
    let first = folder.join("0");
    execute(compiler.args(["-shared", "-fPIC", LIBRARY_SOURCE, "-o"]).arg(&first))?;
    for number in 1..FACTOR * LIBRARIES {
        std::fs::copy(&first, folder.join(number.to_string()))?;
    }
    Ok(folder)
}

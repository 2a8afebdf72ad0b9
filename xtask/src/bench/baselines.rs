//! Times workloads beside something other than LLVM's runtime: the host's own loops, libgomp, and no plugin.

use super::Options;
use super::samples::{duration, median, time};
use crate::command::execute;
use crate::workspace::scratch;
use anyhow::Result;
use std::path::Path;
use std::process::Command;

const LIBGOMP_FOLDER: &str = "/usr/lib/x86_64-linux-gnu";

/// One of the two things that a row compares.
struct Side<'a> {
    command: Command,
    /// The folder of the runtime that it must run on.
    libraries: &'a str,
}

impl<'a> Side<'a> {
    fn new(program: &Path, workload: &str, libraries: &'a str) -> Self {
        let mut command = Command::new(program);
        command.arg(workload).env("OFFLOAD_DEVICE_KINDS", "cpu");
        Self { command, libraries }
    }

    fn with(mut self, variable: &str, file: &Path) -> Self {
        self.command.env(variable, file);
        self
    }

    fn sample(&mut self) -> Result<f64> {
        Ok(time(&mut self.command, self.libraries)?.1)
    }
}

/// `openmp` is the program of the other rows, and `ours` this runtime's folder.
pub(super) fn run(openmp: &Path, ours: &str, options: &Options) -> Result<()> {
    let (from_gcc, plugin) = (scratch("gcc_loops")?, scratch("empty_plugin.so")?);
    let clangs = |workload| Side::new(openmp, workload, ours);
    let on_libgomp = Side::new(&from_gcc, "loop", LIBGOMP_FOLDER);
    let preloaded = Side::new(&from_gcc, "loop", ours).with("LD_PRELOAD", &Path::new(ours).join("liboffload.so"));
    let mut rows = vec![
        ("loop", "Parallel loop; the host's own", clangs("host-loop"), clangs("loop")),
        ("reduction", "With a reduction; the host's own", clangs("host-reduction"), clangs("reduction")),
        ("gcc loop", "gcc's loop; libgomp's host fallback", on_libgomp, preloaded),
        (
            "tofrom plugin",
            "Tofrom, empty plugin; no plugin",
            clangs("tofrom"),
            clangs("tofrom").with("OFFLOAD_TOOLS", &plugin),
        ),
    ];
    rows.retain(|(name, ..)| name.contains(&options.filter));
    if rows.is_empty() {
        return Ok(());
    }
    execute(
        Command::new("gcc").args(["-O2", "-fopenmp", "-no-pie", "tests/benchmarks/gcc_loops.c", "-o"]).arg(&from_gcc),
    )?;
    let mut gcc = Command::new("gcc");
    gcc.args(["-O2", "-shared", "-fPIC", "-Isupport/plugin/include", "tests/benchmarks/empty_plugin.c", "-o"]);
    execute(gcc.arg(&plugin))?;

    println!("\n| {:<36} | {:>10} | {:>10} | {:>7} |", "Workload; its baseline", "Baseline", "offload", "Share");
    println!("|{:-<38}|{:->11}:|{:->11}:|{:->8}:|", "", "", "", "");
    for (_, title, mut baseline, mut own) in rows {
        let pairs = (0..options.rounds).map(|_| Ok((baseline.sample()?, own.sample()?)));
        let (baseline, own) = pairs.collect::<Result<(Vec<_>, Vec<_>)>>()?;
        let (baseline, own) = (median(baseline), median(own));
        println!("| {title:<36} | {:>10} | {:>10} | {:>7.2} |", duration(baseline), duration(own), own / baseline);
    }
    Ok(())
}

//! Runs each workload of one binary on LLVM's runtime and on this one, in turns, and prints the medians.

mod baselines;
mod check;
mod graphs;
mod samples;
mod scaling;
mod stencil;
mod traces;

use crate::apt;
use crate::command::execute;
use crate::workspace::{build_offload, offloading_clang, scratch};
use anyhow::{Context, Result, ensure};
use samples::{duration, measure, median, size, time};
use std::path::Path;
use std::process::Command;

const LLVM_LIBRARIES: &str = "/usr/lib/llvm-22/lib";

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Only the workloads whose arguments contain this
    #[arg(default_value = "")]
    filter: String,
    /// How many times to run each workload on each runtime
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
}

/// A title, and the program's arguments. The program prints nanoseconds for each operation, or bytes.
type Workload = (&'static str, &'static str);

const COMPARED: [Workload; 16] = [
    ("Parallel loop, 256 resident doubles", "loop"),
    ("The same with a reduction", "reduction"),
    ("The same loop in a nowait chain", "deferred-loop"),
    ("Empty region", "empty"),
    ("8 arrays of 512 bytes, tofrom", "tofrom"),
    ("8 arrays, already present", "resident 1"),
    ("The same from 2 threads", "resident 2"),
    ("Enter, update, exit 10^4 objects", "scattered 10000"),
    ("Enter, update, exit 10^6 objects", "scattered 1000000"),
    ("Mapper over 10^4 structs, each", "mapper 10000"),
    ("128 MiB, tofrom", "large"),
    ("Chain of nowait regions", "chain"),
    ("8 arrays, tofrom, with an empty tool", "tofrom tool"),
    ("Whole process with one region", "once"),
    ("The same, most memory resident", "memory-peak"),
    ("Memory for each of 10^6 objects", "memory-object 1000000"),
];
/// LLVM's runtime would take minutes or hours over these, or has no part in them.
const OURS_ALONE: [Workload; 4] = [
    ("Mapper over 10^5 structs, each", "mapper 100000"),
    ("Mapper over 10^6 structs, each", "mapper 1000000"),
    ("Two bare copies of 128 MiB", "copies"),
    ("Memory gained in 10^7 constructs", "memory-growth 10000000"),
];
const OPENACC: [Workload; 2] =
    [("OpenACC: 8 arrays, already present", "resident"), ("OpenACC: chain of async regions", "chain")];

pub(crate) fn run(options: &Options) -> Result<()> {
    apt::install(&[apt::CLANG_22, apt::GCC])?;
    let offload = build_offload()?;
    let ask = |arguments: &[&str]| -> Result<String> {
        let output = Command::new(&offload).args(arguments).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?.trim().to_owned())
    };
    let (ours, openmp, openacc) = (ask(&["libdir"])?, scratch("overhead")?, scratch("openacc")?);
    execute(offloading_clang().arg("tests/benchmarks/overhead.c").arg("-o").arg(&openmp))?;
    let (mut gcc, gcc_flags) = (Command::new("gcc"), ask(&["flags", "gcc"])?);
    execute(gcc.args(["-O2", "tests/benchmarks/openacc.c", "-o"]).arg(&openacc).args(gcc_flags.split(' ')))?;

    let (both, alone) = ([LLVM_LIBRARIES, &ours], [&*ours]);
    let groups = [(&openmp, &COMPARED[..], &both[..]), (&openmp, &OURS_ALONE, &alone), (&openacc, &OPENACC, &alone)];
    let mut rows = Vec::new();
    for (program, workloads, runtimes) in groups {
        let wanted = workloads.iter().filter(|(_, arguments)| arguments.contains(&options.filter));
        let samples = Vec::from_iter(runtimes.iter().map(|&libraries| (libraries, Vec::new())));
        rows.extend(wanted.map(|&(title, arguments)| Row { title, program, arguments, samples: samples.clone() }));
    }
    // Each round has every workload, so that a busy spell of the machine does not fall on one alone.
    for round in 0..options.rounds {
        rows.iter_mut().filter(|row| round == 0 || !row.is_memory()).try_for_each(Row::sample)?;
    }
    let has_recorded_row = "tofrom record".contains(&options.filter);
    if has_recorded_row || !rows.is_empty() {
        println!("| {:<36} | {:>10} | {:>10} | {:>7} |", "Workload", "LLVM 22", "offload", "Ratio");
        println!("|{:-<38}|{:->11}:|{:->11}:|{:->8}:|", "", "", "", "");
    }
    rows.into_iter().for_each(Row::print);
    if has_recorded_row {
        let mut recorder = Command::new(&offload);
        recorder.args(["record", "--quiet", "-o"]).arg(scratch("overhead.trace")?).arg("--").arg(&openmp);
        recorder.arg("tofrom");
        let pair = |_| Ok((measure(&openmp, &["tofrom"], LLVM_LIBRARIES)?, time(&mut recorder, &ours)?.1));
        let (llvm, recorded) = (0..options.rounds).map(pair).collect::<Result<(Vec<_>, Vec<_>)>>()?;
        let (title, llvm, recorded) = ("8 arrays, tofrom, recorded; LLVM not", median(llvm), median(recorded));
        println!("| {title:<36} | {:>10} | {:>10} | {:>6.1}x |", duration(llvm), duration(recorded), llvm / recorded);
    }
    baselines::run(&openmp, &ours, options)?;
    if "graphs".contains(&options.filter) {
        graphs::run(&openacc, &ours, options.rounds)?;
    }
    if "checks".contains(&options.filter) {
        check::run(&offload, options.rounds)?;
    }
    if "stencil checks".contains(&options.filter) {
        stencil::run(&offload, &gcc_flags, options.rounds)?;
    }
    if "scaling".contains(&options.filter) {
        scaling::run(&offload, &ours, &gcc_flags, options.rounds)?;
    }
    if "traces".contains(&options.filter) {
        traces::run(&offload, options.rounds)?;
    }
    Ok(())
}

struct Row<'a> {
    title: &'a str,
    program: &'a Path,
    arguments: &'a str,
    /// For each runtime's folder.
    samples: Vec<(&'a str, Vec<f64>)>,
}

impl Row<'_> {
    fn is_memory(&self) -> bool {
        self.arguments.starts_with("memory")
    }

    fn sample(&mut self) -> Result<()> {
        for (libraries, samples) in &mut self.samples {
            let sample = measure(self.program, &Vec::from_iter(self.arguments.split(' ')), libraries);
            samples.push(sample.with_context(|| format!("{}, with {libraries}", self.title))?);
        }
        Ok(())
    }

    fn print(self) {
        let amount = if self.is_memory() { size } else { duration };
        let medians = Vec::from_iter(self.samples.into_iter().map(|(_, samples)| median(samples)));
        let [llvm, offload, ratio] = match medians[..] {
            [llvm, offload] => [amount(llvm), amount(offload), format!("{:.1}x", llvm / offload)],
            ref alone => [String::new(), amount(alone[0]), String::new()],
        };
        println!("| {:<36} | {llvm:>10} | {offload:>10} | {ratio:>7} |", self.title);
    }
}

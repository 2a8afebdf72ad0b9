//! Times 100 small launches and a wait, submitted one by one and replayed as a graph.

use super::samples::{duration, measure, median};
use crate::command::execute;
use crate::workspace::scratch;
use anyhow::Result;
use std::path::Path;
use std::process::Command;

pub(crate) fn run(openacc: &Path, libraries: &str, rounds: u32) -> Result<()> {
    let (program, kernels) = (scratch("graphs")?, scratch("kernels.so")?);
    let mut gcc = Command::new("gcc");
    execute(gcc.args(["-O2", "-shared", "-fPIC", "liboffload/tests/conformance/kernels.c", "-o"]).arg(&kernels))?;
    let mut gcc = Command::new("gcc");
    gcc.args(["-O2", "tests/benchmarks/graphs.c", "-Ilibolcapi/include", "-L", libraries, "-loffload", "-o"]);
    execute(gcc.arg(&program))?;

    println!(
        "\n| {:<36} | {:>10} | {:>10} | {:>7} |",
        "Each of 100 launches before a wait", "Submitted", "Replayed", "Ratio"
    );
    println!("|{:-<38}|{:->11}:|{:->11}:|{:->8}:|", "", "", "", "");
    for (title, program) in [("From C", &*program), ("From OpenACC", openacc)] {
        let time = |workload: &str| measure(program, &[workload, &kernels.to_string_lossy()], libraries);
        let pairs = (0..rounds).map(|_| Ok((time("submitted")?, time("replayed")?)));
        let (submitted, replayed) = pairs.collect::<Result<(Vec<_>, Vec<_>)>>()?;
        let (submitted, replayed) = (median(submitted), median(replayed));
        let ratio = submitted / replayed;
        let [submitted, replayed] = [submitted, replayed].map(|hundred| duration(hundred / 100.0));
        println!("| {title:<36} | {submitted:>10} | {replayed:>10} | {ratio:>6.1}x |");
    }
    Ok(())
}

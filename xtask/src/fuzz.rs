//! Links `tests/fuzz` with clang's libFuzzer, and runs it. Stable Rust can add the coverage that this needs.

use crate::apt;
use crate::command::{cargo, execute};
use crate::workspace::scratch;
use anyhow::Result;
use std::process::Command;

const TARGET: &str = "x86_64-unknown-linux-gnu";
const INSTRUMENTATION: &str = "--cfg fuzzing -Cdebug-assertions -Cpanic=abort -Cpasses=sancov-module \
    -Cllvm-args=-sanitizer-coverage-level=4 -Cllvm-args=-sanitizer-coverage-inline-8bit-counters \
    -Cllvm-args=-sanitizer-coverage-pc-table -Cllvm-args=-sanitizer-coverage-trace-compares";

#[derive(clap::Args)]
pub(crate) struct Options {
    /// How long to go on
    #[arg(long, default_value_t = 60)]
    seconds: u32,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    apt::install(&[apt::FUZZER])?;
    let (folder, mut build) = (scratch("fuzz")?, cargo());
    build.args(["rustc", "--release", "--package", "offload-fuzz", "--crate-type", "staticlib", "--target", TARGET]);
    execute(build.arg("--target-dir").arg(&folder).env("RUSTFLAGS", INSTRUMENTATION))?;
    let (library, fuzzer) = (folder.join(TARGET).join("release/liboffload_fuzz.a"), folder.join("fuzzer"));
    execute(Command::new("clang-22").arg("-fsanitize=fuzzer").arg(library).arg("-o").arg(&fuzzer))?;
    std::fs::create_dir_all(folder.join("corpus"))?;
    let limits =
        ["-max_len=2048", "-malloc_limit_mb=16", "-timeout=10", &format!("-max_total_time={}", options.seconds)];
    execute(Command::new(fuzzer).args(limits).arg("corpus").current_dir(folder))
}

//! The project's own chores. Each installs the Debian packages that it needs and that are missing.

mod bench;
mod bench_check;
mod bench_graphs;
mod bench_scaling;
mod bench_traces;
mod fuzz;
mod gpu;
mod lint;
mod package;
mod packages;
mod soak;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Parser)]
#[command(name = "cargo xtask")]
enum Task {
    /// Build an example with clang, record it on this runtime, and show where its time goes
    Demo,
    /// Run all tests
    Test {
        /// Arguments for `cargo test`
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Check the format of all sources, and lint them
    Lint,
    /// Time one binary on this runtime and on LLVM's
    Bench(bench::Options),
    /// Feed made-up traces to the reader and to all that uses it
    Fuzz(fuzz::Options),
    /// Run the long forms of the tests of threads, faults and lifetimes, which take about half an hour
    Soak,
    /// Build a .deb and a relocatable tarball in target/dist
    Package,
    /// Install with Cargo, from the .deb and from the tarball, each in a temporary folder, and use the result
    TestInstalls,
    #[command(flatten)]
    Gpu(gpu::Task),
}

fn main() -> Result<()> {
    std::env::set_current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."))?;
    match Task::parse() {
        Task::Demo => demo(),
        Task::Test { arguments } => {
            prepare_tests()?;
            run(cargo().args(["test", "--workspace", "--no-fail-fast"]).args(&arguments))?;
            if arguments.is_empty() {
                soak::check_models(soak::Length::Quick)?;
                package::test_installs()?;
            }
            gpu::after_tests(&arguments)
        }
        Task::Package => package::run(),
        Task::TestInstalls => package::test_installs(),
        Task::Soak => soak::run(),
        Task::Lint => lint::run(),
        Task::Bench(options) => bench::run(&options),
        Task::Fuzz(options) => fuzz::run(&options),
        Task::Gpu(task) => task.run(),
    }
}

fn prepare_tests() -> Result<()> {
    packages::install(&[
        packages::CLANG_22,
        packages::SANITIZERS,
        packages::CLANG_19,
        packages::GCC,
        packages::HOSTS,
        packages::TRACE_PEERS,
    ])?;
    gpu::before_tests()
}

fn demo() -> Result<()> {
    packages::install(&[packages::CLANG_22])?;
    let offload = build_command()?;
    let (program, trace, page) = (scratch("heat")?, scratch("heat.trace")?, scratch("heat.html")?);
    run(offloading_clang().arg("examples/heat.c").arg("-o").arg(&program))?;
    run(Command::new(&offload).args(["record", "--quiet", "-o"]).arg(&trace).arg("--").arg(program))?;
    run(Command::new(&offload).arg("report").arg(&trace).arg("--html").arg(page))?;
    run(Command::new(&offload).arg("report").arg(&trace))
}

fn cargo() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

/// This program is in the `debug` folder of Cargo's target folder, wherever that is.
fn target_folder() -> Result<PathBuf> {
    Ok(std::env::current_exe()?.ancestors().nth(2).context("xtask is not in a target folder")?.to_owned())
}

fn build_command() -> Result<PathBuf> {
    run(cargo().args(["build", "--release", "--package", "offload"]))?;
    Ok(target_folder()?.join("release/offload"))
}

fn scratch(name: &str) -> Result<PathBuf> {
    let folder = target_folder()?.join("xtask");
    std::fs::create_dir_all(&folder)?;
    Ok(folder.join(name))
}

/// Builds as for LLVM's runtime: nothing here knows of ours.
fn offloading_clang() -> Command {
    let mut clang = Command::new("clang-22");
    clang.args(["-g", "-O2", "-fopenmp", "-fopenmp-targets=x86_64-pc-linux-gnu"]);
    clang
}

/// Shows the command, and runs it.
fn run(command: &mut Command) -> Result<()> {
    let words: Vec<_> =
        [command.get_program()].into_iter().chain(command.get_args()).map(|word| word.to_string_lossy()).collect();
    let line = words.join(" ").replace(&format!("{}/", std::env::current_dir()?.display()), "");
    eprintln!("$ {line}");
    let status = command.status().with_context(|| format!("cannot start `{line}`"))?;
    ensure!(status.success(), "`{line}` failed with {status}");
    Ok(())
}

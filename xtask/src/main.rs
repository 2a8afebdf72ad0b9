//! The project's development tasks. Each installs the Debian packages that it needs and that are missing.

mod aarch64;
mod apt;
mod bench;
mod command;
mod conda;
mod demo;
mod fuzz;
mod gpu;
mod lint;
mod models;
mod package;
mod perfetto;
mod planted;
mod soak;
mod test;
mod wheels;
mod workspace;

use anyhow::Result;
use clap::Parser;
use std::path::{Path, PathBuf};

#[derive(Parser)]
#[command(name = "cargo xtask")]
enum Task {
    /// Build an example with clang, record it on this runtime, and show where its time goes
    Demo,
    /// Run the tests that Debian's compilers can build
    Test {
        /// Arguments for `cargo test`
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Run the tests of clang 23 and gcc 16, which it installs from conda-forge with micromamba
    TestCompilers,
    /// Run the tests of threads and queues on a library that checks its lock order, and its other debug assertions
    TestLocks,
    /// Build for aarch64, and run the end-to-end tests of both languages and their tools under QEMU
    TestAarch64(aarch64::Options),
    /// Check the concurrent code under many thread schedules
    TestModels,
    /// Check the format of all sources, and lint them
    Lint,
    /// Time one binary on this runtime and on LLVM's
    Bench(bench::Options),
    /// Feed random traces to the reader and to all that uses it
    Fuzz(fuzz::Options),
    /// Plant mistakes in random programs, and print the share that `offload check` finds
    Planted(planted::Options),
    /// Run the long forms of the tests of threads, faults and lifetimes, which take about half an hour
    Soak,
    /// Build a .deb and a relocatable tarball for glibc 2.28, in target/dist
    Package,
    /// Build for this machine, and put a package's files in PREFIX
    Install { prefix: PathBuf },
    /// Install with Cargo, from the .deb and from the tarball, each in a temporary folder, and use the result
    TestInstalls,
    #[command(flatten)]
    Gpu(gpu::Task),
}

fn main() -> Result<()> {
    let callers_folder = std::env::current_dir()?;
    std::env::set_current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."))?;
    match Task::parse() {
        Task::Demo => demo::run(),
        Task::Test { arguments } => test::run(&arguments),
        Task::TestCompilers => test::run_with_newer_compilers(),
        Task::TestLocks => test::run_with_assertions(),
        Task::TestAarch64(options) => aarch64::test(&options),
        Task::TestModels => models::check(models::Length::Quick),
        Task::Package => package::run(),
        Task::Install { prefix } => package::install(&callers_folder.join(prefix)),
        Task::TestInstalls => package::test_installs(),
        Task::Soak => soak::run(),
        Task::Lint => lint::run(),
        Task::Bench(options) => bench::run(&options),
        Task::Fuzz(options) => fuzz::run(&options),
        Task::Planted(options) => planted::run(&options),
        Task::Gpu(task) => task.run(),
    }
}

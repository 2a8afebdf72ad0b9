//! Plugins: one set of callbacks for OpenMP, OpenACC and the C interface.

mod built_in;
mod cost;
mod events;
mod examples;
mod loading;

use crate::support::c_interface::host_kernels;
use crate::support::{Binary, Clang, LIBDIR, Output, cpu_target, gnu, libgomp, repository, source};
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

static KERNELS: LazyLock<Binary> = LazyLock::new(host_kernels);
static LOGGER: LazyLock<Binary> = LazyLock::new(|| logger(&[]));

/// The program with all three front ends.
static THREE: LazyLock<Binary> = LazyLock::new(|| {
    let openacc =
        Binary::from(gnu(&source("plugins/three_acc.c")).args(["-c", "-fPIC", "-fopenacc", "-foffload=disable"]));
    let mut clang = Clang::V22.plain(&source("plugins/three.c"));
    clang.args(["-fopenmp", cpu_target(), "-fopenmp-version=60", openacc.name()]);
    clang.arg("-I").arg(repository("libolcapi/include")).arg("-L").arg(&*LIBDIR);
    Binary::from(clang.args(["-lomp", "-loffload", libgomp()]))
});

/// Builds a plugin with the header that users get.
fn plugin(file: &Path, flags: &[&str]) -> Binary {
    Binary::tool(file, &[&["-I", LIBDIR.join("include").to_str().unwrap()], flags].concat())
}

fn logger(flags: &[&str]) -> Binary {
    plugin(&source("plugins/logger.c"), flags)
}

/// Makes a command that runs [`THREE`] run one of its scenarios.
fn scenario<'a>(command: &'a mut Command, name: &str) -> &'a mut Command {
    command.arg(name).env("TEST_IMAGE", &KERNELS.path).env("OFFLOAD_CPU_DEVICES", "2")
}

/// The lines of the plugin or tool called `name`, which must have found nothing wrong.
fn log(output: &Output, name: &str) -> String {
    let prefix = format!("{name}: ");
    let log = String::from_iter(output.stdout.split_inclusive('\n').filter_map(|line| line.strip_prefix(&prefix)));
    assert!(!log.contains("WRONG"), "{log}");
    log
}

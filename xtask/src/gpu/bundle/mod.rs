//! Packs all that validates and benchmarks this runtime on an NVIDIA machine that has no compiler.

mod dry_run;
mod programs;

use crate::command::{cargo, execute, output};
use crate::workspace::{build_offload, scratch, target_folder};
use anyhow::{Context, Result};
use drivers::toolkit;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const NAME: &str = "offload-gpu-bundle";

pub(super) fn make() -> Result<()> {
    let work = tempfile::tempdir_in(scratch("")?)?;
    let bundle = work.path().join(NAME);
    fs::create_dir_all(&bundle)?;
    for (executable, name) in [(build_offload()?, "offload"), (build_conformance_suite()?, "conformance")] {
        execute(Command::new("strip").arg(executable).arg("-o").arg(bundle.join(name)))?;
    }
    fs::copy("xtask/src/gpu/bundle/check.sh", bundle.join("check.sh"))?;
    fs::write(bundle.join("checks.txt"), programs::CHECKS)?;
    fs::write(bundle.join("version.txt"), version())?;
    // The bundled LLVM libraries have the same licence.
    fs::copy("LICENSE", bundle.join("LICENSE"))?;
    add_peers(&bundle.join("peer"))?;
    programs::add(&bundle, work.path())?;

    let archive = target_folder()?.join(format!("{NAME}.tar.gz"));
    execute(Command::new("tar").arg("-czf").arg(&archive).arg("-C").arg(work.path()).arg(NAME))?;
    dry_run::run(&archive, NAME)?;
    let size = archive.metadata()?.len() as f64 / f64::from(1 << 20);
    println!("{} has {size:.1} MiB. Its script is check.sh.", archive.display());
    Ok(())
}

/// The first line of a report. Sources that are not in git have no commit.
fn version() -> String {
    let commit = output(Command::new("git").args(["describe", "--always", "--dirty"])).unwrap_or_default();
    format!("offload {} {}\n", env!("CARGO_PKG_VERSION"), commit.trim())
}

fn build_conformance_suite() -> Result<PathBuf> {
    let mut cargo = cargo();
    cargo.args(["test", "--no-run", "--package", "liboffload", "--test", "conformance", "--message-format=json"]);
    let messages = String::from_utf8(cargo.stderr(Stdio::inherit()).output()?.stdout)?;
    let executable = |line| Some(serde_json::from_str::<serde_json::Value>(line).ok()?["executable"].as_str()?.into());
    messages.lines().filter_map(executable).next_back().context("the conformance suite did not build")
}

/// LLVM's and gcc's runtimes. The programs need their host OpenMP libraries on this runtime too.
fn add_peers(folder: &Path) -> Result<()> {
    execute(Command::new("cp").arg("--archive").arg(toolkit::portable_peer()).arg(folder))?;
    for library in ["libgomp.so.1", "libgomp-plugin-nvptx.so.1"] {
        fs::copy(Path::new("/usr/lib/x86_64-linux-gnu").join(library), folder.join(library))?;
    }
    fs::copy("/usr/share/doc/libgomp1/copyright", folder.join("libgomp.copyright"))?;
    Ok(())
}

//! Packs all that validates and benchmarks this runtime on an NVIDIA machine that has no compiler.

mod dry_run;
mod programs;

use crate::command::{cargo, execute, output, test_executable};
use crate::workspace::{build_offload, scratch, target_folder};
use anyhow::Result;
use drivers::toolkit;
use std::fs;
use std::path::Path;
use std::process::Command;

const NAME: &str = "offload-gpu-bundle";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    Full,
    Quick,
}

pub(super) fn make(extent: Extent) -> Result<()> {
    let work = tempfile::tempdir_in(scratch("")?)?;
    let bundle = work.path().join(NAME);
    fs::create_dir_all(&bundle)?;
    let conformance = test_executable(cargo().args(["test", "--workspace", "--test=conformance"]))?;
    execute(cargo().args(["test", "--workspace", "--test=gpu", "--no-run"]))?;
    let offload = match extent {
        Extent::Full => build_offload()?,
        // Building the tests has made it.
        Extent::Quick => target_folder()?.join("debug/offload"),
    };
    for (executable, name) in [(offload, "offload"), (conformance, "conformance")] {
        execute(Command::new("strip").arg(executable).arg("-o").arg(bundle.join(name)))?;
    }
    fs::copy("xtask/src/gpu/bundle/check.sh", bundle.join("check.sh"))?;
    fs::write(bundle.join("checks.txt"), programs::CHECKS)?;
    fs::write(bundle.join("version.txt"), version())?;
    // The bundled LLVM libraries have the same licence.
    fs::copy("LICENSE", bundle.join("LICENSE"))?;
    add_peers(&bundle.join("peer"))?;
    programs::add(&bundle, work.path(), extent)?;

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

/// LLVM's and gcc's runtimes. The programs need their host OpenMP libraries on this runtime too.
fn add_peers(folder: &Path) -> Result<()> {
    execute(Command::new("cp").arg("--archive").arg(toolkit::portable_peer()).arg(folder))?;
    for library in ["libgomp.so.1", "libgomp-plugin-nvptx.so.1"] {
        fs::copy(Path::new("/usr/lib/x86_64-linux-gnu").join(library), folder.join(library))?;
    }
    fs::copy("/usr/share/doc/libgomp1/copyright", folder.join("libgomp.copyright"))?;
    Ok(())
}

//! Packs all that validates and benchmarks this runtime on an NVIDIA machine that has no compiler.

use super::dry_run;
use crate::command::{cargo, execute};
use crate::workspace::{build_offload, scratch, target_folder};
use anyhow::{Context, Result, ensure};
use drivers::{Build, Clang, Cuda, toolkit};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const NAME: &str = "offload-gpu-bundle";
const MAX_BYTES: u64 = 60 << 20;

/// In `tests/gpu`. All but `steady.c`, the benchmark, check themselves with no arguments.
const OPENMP: [&str; 19] = [
    "bare.c",
    "clauses.c",
    "constructors.cpp",
    "device_times.c",
    "devices.c",
    "firstprivate.c",
    "generic.c",
    "globals.c",
    "indirect.c",
    "interop.c",
    "limits.c",
    "memory.c",
    "nowait.c",
    "reductions.c",
    "steady.c",
    "structs.c",
    "threads.c",
    "trip_counts.c",
    "unified.c",
];
const OPENACC: [&str; 2] = ["openacc.c", "openacc_interop.c"];
/// Besides sm_90. A cubin also serves the later GPUs of its major version.
const ARCHITECTURES: [(Cuda, &str); 2] =
    [(Cuda::V12, "--offload-arch=sm_70,sm_75,sm_80"), (Cuda::V13, "--offload-arch=sm_75,sm_80,sm_100,sm_120")];
const INCLUDES: [&str; 2] = ["-Itests/support", "-Ilibacctarget/include"];

pub(super) fn make() -> Result<()> {
    let work = tempfile::tempdir_in(scratch("")?)?;
    let (bundle, twins) = (work.path().join(NAME), work.path().join("twins"));
    fs::create_dir_all(&bundle)?;
    fs::create_dir_all(&twins)?;
    for (executable, name) in [(build_offload()?, "offload"), (build_conformance_suite()?, "conformance")] {
        execute(Command::new("strip").arg(executable).arg("-o").arg(bundle.join(name)))?;
    }
    fs::copy("xtask/src/gpu/check.sh", bundle.join("check.sh"))?;
    // The bundled LLVM libraries have the same licence.
    fs::copy("LICENSE", bundle.join("LICENSE"))?;
    add_peers(&bundle.join("peer"))?;
    add_programs(&bundle, &twins)?;

    let size = Command::new("du").args(["--summarize", "--bytes"]).arg(&bundle).output()?.stdout;
    let size: u64 = String::from_utf8(size)?.split('\t').next().unwrap_or_default().parse()?;
    ensure!(size < MAX_BYTES, "the bundle has {size} bytes unpacked, and may have {MAX_BYTES}");
    let archive = target_folder()?.join(format!("{NAME}.tar.gz"));
    execute(Command::new("tar").arg("-czf").arg(&archive).arg("-C").arg(work.path()).arg(NAME))?;
    dry_run::run(&archive, NAME, &twins)?;
    let [packed, unpacked] = [archive.metadata()?.len(), size].map(|bytes| bytes as f64 / f64::from(1 << 20));
    println!("{} has {packed:.1} MiB, and {unpacked:.1} unpacked. Its script is check.sh.", archive.display());
    Ok(())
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

/// The twins stay out of the bundle.
fn add_programs(bundle: &Path, twins: &Path) -> Result<()> {
    let add = |build: Build, folder: &str, names: &[&str], flags: &[&str]| -> Result<()> {
        fs::create_dir_all(bundle.join(folder))?;
        for name in names {
            eprintln!("building {folder}/{name}");
            let source = Path::new("tests/gpu").join(name);
            let stem = source.file_stem().context("a program has no name")?;
            build.program(&source, &[&INCLUDES[..], flags].concat(), &bundle.join(folder).join(stem))?;
            // One twin serves both versions of CUDA.
            if build != Build::Sm90(Clang::V22, Cuda::V12) {
                build.twin(&source, &INCLUDES, &twins.join(stem))?;
            }
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        let sets = ARCHITECTURES.map(|(cuda, others)| {
            scope.spawn(move || add(Build::Sm90(Clang::V22, cuda), cuda.name(), &OPENMP, &[others]))
        });
        add(Build::Nvptx, "openacc", &OPENACC, &[])?;
        sets.into_iter().try_for_each(|set| set.join().expect("building does not panic"))
    })
}

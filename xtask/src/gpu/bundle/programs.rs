//! Builds the programs that `checks.txt` names, and the benchmark's.

use super::Extent;
use anyhow::{Context, Result, bail};
use drivers::{Build, Clang, Cuda};
use generator::{Language, MAX_THREADS, Recipe, Vocabulary, script};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

pub(super) const CHECKS: &str = include_str!("checks.txt");
/// The last has no directives, so any compiler would do.
const TIMED: [&str; 4] =
    ["clang/gpu/steady", "gcc-openmp/gpu/steady", "gcc-openacc/gpu/steady_openacc", "gcc-openmp/gpu/steady_bare"];
const FLAGS: [&str; 2] = ["-D_GNU_SOURCE=", "-Itests/support"];
const SEEDS: u64 = 24;

struct Job {
    build: Build,
    source: PathBuf,
    flags: Vec<&'static str>,
    output: PathBuf,
}

/// Generated sources go in `scratch`.
pub(super) fn add(bundle: &Path, scratch: &Path, extent: Extent) -> Result<()> {
    let checked = CHECKS.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split([' ', '|']).next());
    let mut jobs = Vec::new();
    for program in BTreeSet::from_iter(checked.filter(|program| !program.is_empty()).chain(TIMED)) {
        jobs.extend(jobs_for(program, bundle, scratch, extent)?);
    }
    add_scripts(&bundle.join("scripts"))?;

    let jobs = Mutex::new(jobs);
    let next = || jobs.lock().expect("taking a job does not panic").pop();
    std::thread::scope(|scope| {
        let work = || std::iter::from_fn(next).try_for_each(|job| job.run(bundle));
        let workers = Vec::from_iter((0..std::thread::available_parallelism()?.get()).map(|_| scope.spawn(work)));
        workers.into_iter().try_for_each(|worker| worker.join().expect("building does not panic"))
    })
}

fn jobs_for(program: &str, bundle: &Path, scratch: &Path, extent: Extent) -> Result<Vec<Job>> {
    let (compiler, name) = program.split_once('/').with_context(|| format!("{program} names no compiler"))?;
    let language = if compiler == "gcc-openacc" { Language::OpenAcc } else { Language::OpenMp };
    let source = find_source(name, language, scratch)?;
    let job = |build, flags: &[&'static str], folder: &str| Job {
        build,
        source: source.clone(),
        flags: [&FLAGS, flags].concat(),
        output: bundle.join(folder).join(program),
    };
    let clang = |level, cuda| {
        let others = if extent == Extent::Full { other_architectures(cuda) } else { "--offload-arch=sm_90" };
        let flags = [level, others, "-gline-tables-only", "-Ilibomptarget/include"];
        job(Build::Sm90(Clang::V22, cuda), &flags, Cuda::name(cuda))
    };
    Ok(match compiler {
        "clang" => vec![clang("-O2", Cuda::V12), clang("-O2", Cuda::V13)],
        "clang-O0" => vec![clang("-O0", Cuda::V12), clang("-O0", Cuda::V13)],
        "clang-nvlink" => vec![clang("-O2", Cuda::V13)],
        "gcc-openmp" => vec![job(Build::NvptxOpenMp, &["-g", "-Ilibomptarget/include"], "")],
        "gcc-openacc" => vec![job(Build::Nvptx, &["-g", "-Ilibacctarget/include"], "")],
        _ => bail!("{program} names an unknown compiler"),
    })
}

/// Besides sm_90. A cubin also serves the later GPUs of its major version.
fn other_architectures(cuda: Cuda) -> &'static str {
    match cuda {
        Cuda::V12 => "--offload-arch=sm_70,sm_75,sm_80",
        Cuda::V13 => "--offload-arch=sm_75,sm_80,sm_100,sm_120",
    }
}

fn find_source(name: &str, language: Language, scratch: &Path) -> Result<PathBuf> {
    let text = match name {
        "generated/model" => vocabulary(language).sources(|_| false).0,
        "generated/threads" => {
            let languages: &[_] = if language == Language::OpenMp { &[Language::OpenMp] } else { &[Language::OpenAcc] };
            Recipe { seed: 0, languages, devices: 1, shares_devices: false }.program().source
        }
        _ => {
            let candidates = ["c", "cpp"].map(|extension| Path::new("tests").join(name).with_extension(extension));
            return candidates.into_iter().find(|path| path.exists()).with_context(|| format!("no source for {name}"));
        }
    };
    let path = scratch.join(format!("{language:?}-{}.c", name.replace('/', "-")));
    fs::write(&path, text)?;
    Ok(path)
}

/// A machine may have only one GPU.
fn vocabulary(language: Language) -> Vocabulary {
    Vocabulary { devices: 1, ..Vocabulary::limited(language, 0, |_| true) }
}

/// Those with a team of host threads are apart, since libomp needs a setting for them.
fn add_scripts(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    for language in [Language::OpenMp, Language::OpenAcc] {
        let vocabulary = vocabulary(language);
        let (single, team): (Vec<_>, Vec<_>) = (0..SEEDS).partition(|&seed| script::threads(seed) == 1);
        for (name, seeds) in [("single", single), ("team", team)] {
            let text = String::from_iter(seeds.into_iter().map(|seed| script::generate(seed, &vocabulary)));
            fs::write(folder.join(format!("{language:?}-{name}")), text)?;
        }
    }
    Ok(fs::write(folder.join("progress"), [0; MAX_THREADS * size_of::<usize>()])?)
}

impl Job {
    fn run(&self, bundle: &Path) -> Result<()> {
        eprintln!("building {}", self.output.strip_prefix(bundle)?.display());
        fs::create_dir_all(self.output.parent().context("a program has no folder")?)?;
        self.build.program(&self.source, &self.flags, &self.output)
    }
}

//! Builds the GPU programs, and runs them on a double.

use super::log::Log;
use crate::support::paths::shared_headers;
use crate::support::{LLVM_LIBRARIES, Output, isolated, offload, repository, run, scratch, source};
use drivers::{Build, Clang, Cuda, Release};
use std::collections::HashMap;
use std::ffi::OsStr;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

pub(crate) const SM_90: Build = Build::Sm90(Clang::V22, Cuda::V13);
pub(crate) const GFX90A: Build = Build::Gfx90a(Clang::V22);

/// An executable. One for AMD has its twin beside it.
pub(crate) struct Program {
    pub(crate) path: PathBuf,
    build: Build,
    /// The driver that it runs on unless a test chooses another.
    release: Release,
}

impl Program {
    pub(crate) fn new(build: Build, name: &str) -> Self {
        Self::with_flags(build, name, &[])
    }

    /// Each is built once in a run of the tests.
    pub(crate) fn with_flags(build: Build, name: &str, flags: &[&str]) -> Self {
        static BUILT: LazyLock<Mutex<HashMap<String, Arc<OnceLock<PathBuf>>>>> = LazyLock::new(Mutex::default);
        let flags_hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(flags);
        let key = format!("{build:?} {name} {flags_hash:x}").replace(|letter: char| !letter.is_alphanumeric(), "_");
        let slot = Arc::clone(BUILT.lock().unwrap().entry(key.clone()).or_default());
        let path = slot.get_or_init(|| compile(build, name, flags, &key)).clone();
        let release = match build {
            Build::Sm90(_, Cuda::V12) => Release::Cuda12,
            Build::Sm90(_, Cuda::V13) | Build::Nvptx | Build::NvptxOpenMp => Release::Cuda13,
            Build::Gfx90a(_) => Release::Rocm6,
        };
        Self { path, build, release }
    }

    pub(crate) fn on_driver(self, release: Release) -> Self {
        Self { release, ..self }
    }

    pub(crate) fn name(&self) -> &str {
        self.path.to_str().unwrap()
    }

    pub(crate) fn on_offload(&self) -> Session {
        self.with_tools(&[])
    }

    pub(crate) fn with_tools(&self, tools: &[&str]) -> Session {
        let mut command = offload();
        command.arg("run").args(tools.iter().flat_map(|tool| ["--tool", tool])).arg("--").arg(&self.path);
        Session::new(command, &[self.release.folder()]).env("OMP_TARGET_OFFLOAD", "mandatory")
    }

    /// On LLVM 22 or libgomp. Both rely on what real drivers do beyond their documents.
    pub(crate) fn on_peer(&self) -> Session {
        // LLVM's folder has a libgomp too.
        let llvm = (!self.build.is_gnu()).then_some(Path::new(LLVM_LIBRARIES));
        // libgomp calls the driver from a callback, and tells by the error that it is in one.
        let rules = if self.build.is_gnu() { "errors" } else { "fatal" };
        let session = Session::new(isolated(&self.path), &[&[self.release.folder()], llvm.as_slice()].concat());
        session
            .env("OMP_TARGET_OFFLOAD", "mandatory")
            .env("DOUBLE_PAGEABLE", "staged")
            .env("DOUBLE_CONTEXTS", "inferred")
            .env("DOUBLE_FREES", if self.build.is_gnu() { "waiting" } else { "immediate" })
            .env("DOUBLE_RULES", rules)
    }
}

/// Another process may be running the same tests, so the files appear whole.
fn compile(build: Build, name: &str, flags: &[&str], key: &str) -> PathBuf {
    let (draft, folder) = (scratch(), Path::new(env!("CARGO_TARGET_TMPDIR")).join("gpu"));
    let mut all = vec!["-g".to_owned(), "-D_GNU_SOURCE=".to_owned()];
    let includes = [
        shared_headers(),
        repository(if build == Build::Nvptx { "libacctarget/include" } else { "libomptarget/include" }),
    ];
    all.extend(includes.map(|folder| format!("-I{}", folder.display())));
    all.extend(flags.iter().map(|&flag| flag.to_owned()));
    let program = draft.path().join(key);
    build.program(&source(name), &all, &program).unwrap();
    // The other flags are about the GPU's code.
    all.retain(|flag| ["-g", "-D", "-I"].iter().any(|kept| flag.starts_with(kept)));
    let twin = build.twin(&source(name), &all, &program).unwrap();
    std::fs::create_dir_all(&folder).unwrap();
    for file in twin.into_iter().chain([program]) {
        std::fs::rename(&file, folder.join(file.file_name().unwrap())).unwrap();
    }
    folder.join(key)
}

/// One run of a command, with a log of its own.
pub(crate) struct Session(Command);

impl Session {
    pub(crate) fn new(command: Command, libraries: &[&Path]) -> Self {
        // A twin's teams are the host's threads, and libomp would warn that it has fewer than were asked for.
        let session = Self(command).libraries(libraries).env("KMP_WARNINGS", "0");
        // The double sees an overrun only at the end of an allocation.
        session.env("OFFLOAD_GPU_SLABS", "off")
    }

    pub(crate) fn libraries(self, folders: &[&Path]) -> Self {
        self.env("LD_LIBRARY_PATH", std::env::join_paths(folders).unwrap())
    }

    pub(crate) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    pub(crate) fn envs(self, settings: &[(&str, &str)]) -> Self {
        settings.iter().fold(self, |session, (name, value)| session.env(name, value))
    }

    pub(crate) fn args(mut self, arguments: &[&str]) -> Self {
        self.0.args(arguments);
        self
    }

    pub(crate) fn run(mut self) -> Output {
        run(&mut self.0)
    }

    pub(crate) fn logged(self) -> (Output, Log) {
        let folder = scratch();
        let path = folder.path().join("log");
        (self.env("DOUBLE_LOG", &path).run(), Log::read(&path))
    }
}

/// The logs of a short and a long run of `steady.c`, whose difference leaves out start-up.
pub(crate) struct Steady([Log; 2]);

impl Steady {
    const ROUNDS: usize = 40;

    pub(crate) fn measure(session: impl Fn() -> Session, workload: &str) -> Self {
        Self([Self::ROUNDS, 2 * Self::ROUNDS].map(|rounds| {
            let (output, log) = // How often a wait polls depends on the machine.
                session().env("OFFLOAD_GPU_WAIT", "spin").args(&[workload, &rounds.to_string()]).logged();
            output.success();
            log
        }))
    }

    /// Rounded, since the pools' first allocations depend on how the stack happens to be aligned.
    pub(crate) fn each_round(&self, is_counted: impl Fn(&str) -> bool) -> usize {
        let [short, long] =
            self.0.each_ref().map(|log| log.calls().into_iter().filter(|name| is_counted(name)).count());
        (long + Self::ROUNDS / 2 - short) / Self::ROUNDS
    }
}

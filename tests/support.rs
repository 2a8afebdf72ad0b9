//! Builds and runs the test programs.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use tempfile::TempDir;

pub(crate) const OFFLOAD: &str = env!("CARGO_BIN_EXE_offload");
pub(crate) const LLVM_LIBRARIES: &str = "/usr/lib/llvm-22/lib";
const TEMPORARY: &str = env!("CARGO_TARGET_TMPDIR");

/// Fair, since tests have threads that spin.
pub(crate) const VALGRIND: [&str; 4] = ["valgrind", "--quiet", "--error-exitcode=99", "--fair-sched=yes"];

/// Whether programs that run on this runtime are all to do so under valgrind.
fn wants_valgrind() -> bool {
    std::env::var_os("OFFLOAD_TEST_VALGRIND").is_some()
}

/// Makes `command` look for libraries in `folder`. `OFFLOAD_TEST_LIBOMP` can name a folder to come before it, with
/// another `libomp.so.5`.
fn search<'a>(command: &'a mut Command, folder: Option<&Path>) -> &'a mut Command {
    let folders =
        std::env::var_os("OFFLOAD_TEST_LIBOMP").map(PathBuf::from).into_iter().chain(folder.map(PathBuf::from));
    command.env("LD_LIBRARY_PATH", std::env::join_paths(folders).unwrap())
}

pub(crate) static LIBDIR: LazyLock<PathBuf> =
    LazyLock::new(|| run(offload().arg("libdir")).success().stdout.trim().into());

pub(crate) fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path).canonicalize().unwrap()
}

/// An absolute path stays as it is.
pub(crate) fn source(name: &str) -> PathBuf {
    repository("tests/programs").join(name).canonicalize().unwrap()
}

pub(crate) fn scratch() -> TempDir {
    tempfile::tempdir_in(TEMPORARY).unwrap()
}

/// A command that none of the user's settings reach, and that cannot hang.
pub(crate) fn isolated(program: impl AsRef<OsStr>) -> Command {
    isolated_for(120, program)
}

pub(crate) fn isolated_for(seconds: usize, program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new("timeout");
    command.args(["--foreground", &seconds.to_string()]).arg(program).env_clear();
    command.env("PATH", std::env::var_os("PATH").unwrap()).env("XDG_CACHE_HOME", Path::new(TEMPORARY).join("cache"));
    search(&mut command, None);
    command
}

pub(crate) fn offload() -> Command {
    isolated(OFFLOAD)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Clang {
    V19,
    V22,
}

impl Clang {
    /// The bare compiler, on a source that may be C or C++.
    pub(crate) fn plain(self, file: &Path) -> Command {
        let driver = if file.extension() == Some("cpp".as_ref()) { "clang++" } else { "clang" };
        let mut command = Command::new(format!("{driver}-{}", if self == Self::V19 { 19 } else { 22 }));
        // Debian's valgrind cannot read clang's DWARF 5.
        command
            .arg(file)
            .args(["-gdwarf-4", "-O1", "-I"])
            .arg(source(""))
            .arg("-I")
            .arg(repository("libomptarget/include"));
        // Debian can install only one version's `omp.h`.
        command.arg("-idirafter").arg(format!("{LLVM_LIBRARIES}/clang/22/include"));
        command
    }
}

/// gcc, g++ or gfortran, as the source needs.
pub(crate) fn gnu(file: &Path) -> Command {
    let mut command = Command::new(match file.extension().and_then(OsStr::to_str) {
        Some("cpp") => "g++",
        Some("f90") => "gfortran",
        _ => "gcc",
    });
    command.arg(file).args(["-g", "-O1", "-I"]).arg(source(""));
    command
}

/// What `offload flags` prints.
pub(crate) fn flags(arguments: &[&str]) -> Vec<String> {
    run(offload().arg("flags").args(arguments)).success().stdout.split_whitespace().map(str::to_owned).collect()
}

/// An executable or shared library that is deleted when this is dropped.
pub(crate) struct Binary {
    pub(crate) path: PathBuf,
    _folder: TempDir,
}

impl Binary {
    pub(crate) fn from(compiler: &mut Command) -> Self {
        let folder = scratch();
        let path = folder.path().join("binary");
        // gfortran leaves its modules in the current folder.
        run(compiler.arg("-o").arg(&path).current_dir(&folder)).success();
        Self { path, _folder: folder }
    }

    /// Links against LLVM's runtime, as a user's program already is.
    pub(crate) fn offloading(clang: Clang, name: &str, flags: &[&str]) -> Self {
        let mut compiler = clang.plain(&source(name));
        compiler.args([
            "-fopenmp",
            "-fopenmp-targets=x86_64-pc-linux-gnu",
            "-fopenmp-version=52",
            "-fopenmp-extensions",
        ]);
        let links = scratch();
        if clang == Clang::V19 {
            for (link, library) in [("libomptarget.so", "libomptarget.so.19.1"), ("libomp.so", "libomp.so.5")] {
                std::os::unix::fs::symlink(Path::new("/usr/lib/llvm-19/lib").join(library), links.path().join(link))
                    .unwrap();
            }
            compiler.args(["-nogpulib", "-L"]).arg(links.path());
        }
        Self::from(compiler.args(flags))
    }

    pub(crate) fn program(name: &str) -> Self {
        Self::offloading(Clang::V22, name, &[])
    }

    /// Links against libgomp, as a user's program already is.
    pub(crate) fn for_libgomp(name: &str, extra: &[&str]) -> Self {
        Self::from(gnu(&source(name)).args(["-fopenacc", "-foffload=disable"]).args(extra))
    }

    /// Links against this runtime, with the flags that it prints.
    pub(crate) fn for_libacctarget(name: &str, extra: &[&str]) -> Self {
        let mut compiler = gnu(&source(name));
        let own = flags(&[compiler.get_program().to_str().unwrap()]);
        Self::from(compiler.args(extra).args(own))
    }

    /// As it is, with nothing preloaded.
    pub(crate) fn alone(&self) -> Command {
        isolated(&self.path)
    }

    /// A shared library without OpenMP.
    pub(crate) fn tool(file: &Path, flags: &[&str]) -> Self {
        Self::from(Clang::V22.plain(file).args(["-shared", "-fPIC"]).args(flags))
    }

    pub(crate) fn name(&self) -> &str {
        self.path.to_str().unwrap()
    }

    pub(crate) fn on_offload(&self) -> Command {
        self.with_tools(&[])
    }

    pub(crate) fn with_tools(&self, tools: &[&Self]) -> Command {
        let mut command = offload();
        command.arg("run").args(tools.iter().flat_map(|tool| ["--tool", tool.name()])).arg("--");
        command.args(VALGRIND.iter().filter(|_| wants_valgrind())).arg(&self.path);
        command.env("OMP_TARGET_OFFLOAD", "mandatory");
        command
    }

    pub(crate) fn on_llvm(&self) -> Command {
        self.with_libraries(LLVM_LIBRARIES.as_ref())
    }

    /// On this runtime, but found by the loader's search rather than preloaded.
    pub(crate) fn on_libdir(&self) -> Command {
        self.with_libraries(&LIBDIR)
    }

    fn with_libraries(&self, folder: &Path) -> Command {
        let mut command = isolated(&self.path);
        search(&mut command, Some(folder)).env("OMP_TARGET_OFFLOAD", "mandatory");
        command
    }
}

#[derive(Debug)]
pub(crate) struct Output {
    /// `None` if a signal ended it.
    pub(crate) status: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

#[track_caller]
pub(crate) fn run(command: &mut Command) -> Output {
    let output =
        command.output().unwrap_or_else(|error| panic!("{command:?}: {error}; `cargo xtask test` installs it"));
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Output { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

impl Output {
    #[track_caller]
    pub(crate) fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn success(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub(crate) fn says(self, parts: &[&str]) -> Self {
        for part in parts {
            assert!(self.stderr.contains(part), "no {part:?} in:\n{}", self.stderr);
        }
        self
    }

    /// For a program that ends with `finish()`: all its checks held, on the runtime in `folder`.
    #[track_caller]
    pub(crate) fn passed_in(self, folder: &Path) -> Self {
        let output = self.success().says(&[&format!("runtime: {}/", folder.display())]);
        assert!(output.stdout.contains(" checks, 0 failed\n"), "{}", output.stdout);
        output
    }

    /// All its checks held on this runtime, which had nothing to say.
    #[track_caller]
    pub(crate) fn passed(self) -> Self {
        assert!(!self.stderr.contains("offload: "), "{}", self.stderr);
        self.passed_in(&LIBDIR)
    }
}

/// The lines of the logger called `name`.
pub(crate) fn heard(output: &Output, name: &str) -> String {
    assert!(output.status == Some(0) && output.stderr.is_empty(), "{output:?}");
    let prefix = format!("{name}: ");
    output.stdout.lines().filter_map(|line| Some(format!("{}\n", line.strip_prefix(&prefix)?))).collect()
}

#[track_caller]
pub(crate) fn assert_same(actual: &str, expected: &str) {
    assert!(actual == expected, "heard:\n{actual}\nexpected:\n{expected}");
}

/// `file:line: ` for the line of a program whose comment is `mark`.
pub(crate) fn place(program: &str, mark: &str) -> String {
    let text = std::fs::read_to_string(source(program)).unwrap();
    format!("{program}:{}: ", 1 + text.lines().position(|line| line.ends_with(&format!("// {mark}"))).unwrap())
}

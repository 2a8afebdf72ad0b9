//! Builds a test program, and makes the commands that run it.

use super::command::{LIBDIR, flags, isolated, offload, run, search};
use super::compilers::{Clang, gnu};
use super::paths::{LLVM_LIBRARIES, scratch, source};
use super::processor::{cpu_target, libgomp};
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

/// Fair, since tests have threads that spin.
pub(crate) const VALGRIND: [&str; 4] = ["valgrind", "--quiet", "--error-exitcode=99", "--fair-sched=yes"];

/// Whether programs that run on this runtime are all to do so under valgrind.
fn wants_valgrind() -> bool {
    std::env::var_os("OFFLOAD_TEST_VALGRIND").is_some()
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
        compiler.args(["-fopenmp", cpu_target(), "-fopenmp-version=52", "-fopenmp-extensions"]);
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

    /// gcc's OpenMP, linked against libgomp alone. gcc 16 would answer three routines as it compiles.
    pub(crate) fn gcc_openmp(name: &str, extra: &[&str]) -> Self {
        let folded = ["omp_is_initial_device", "omp_get_initial_device", "omp_get_num_devices"];
        let mut compiler = gnu(&source(name));
        compiler.args(["-fopenmp", "-foffload=disable"]).args(folded.map(|routine| format!("-fno-builtin-{routine}")));
        Self::from(compiler.args(extra))
    }

    /// gcc's OpenMP, linked against this runtime with the flags that it prints.
    pub(crate) fn linked_gcc_openmp(name: &str, extra: &[&str]) -> Self {
        let mut compiler = gnu(&source(name));
        let own = flags(&[compiler.get_program().to_str().unwrap(), "--openmp"]);
        Self::from(compiler.args(extra).args(own))
    }

    /// One program from an OpenMP and an OpenACC source. libgomp comes last, since it has many names of libomp and libomptarget.
    pub(crate) fn mixed(openmp: &Path, openacc: &Path) -> Self {
        let object = Self::from(gnu(openacc).args(["-c", "-fPIC", "-fopenacc", "-foffload=disable"]));
        let mut clang = Clang::V22.plain(openmp);
        clang.args(["-fopenmp", cpu_target(), object.name()]);
        Self::from(clang.args(["-lomp", "-lomptarget", libgomp()]))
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

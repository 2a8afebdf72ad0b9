//! The commands that build a GPU program, and the twin of one for AMD.

use crate::toolkit;
use crate::versions::{Clang, Cuda};
use anyhow::{Context, Result, ensure};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

/// What the double adds to an executable's path to find its twin.
const TWIN_SUFFIX: &str = ".twin.so";

/// A compiler and the GPU that it builds for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Build {
    /// OpenMP for NVIDIA's H100.
    Sm90(Clang, Cuda),
    /// OpenMP for AMD's MI200.
    Gfx90a(Clang),
    /// OpenACC, as gcc's PTX.
    Nvptx,
    /// OpenMP, as gcc's PTX.
    NvptxOpenMp,
}

impl Clang {
    fn openmp(self, source: &Path) -> Command {
        let is_cpp = source.extension() == Some("cpp".as_ref());
        let mut command = Command::new(self.name().replace("clang", if is_cpp { "clang++" } else { "clang" }));
        // Debian can install only one version's `omp.h`.
        command.args(["-O2", "-fopenmp", "-fopenmp-version=52", "-fopenmp-extensions"]);
        command.arg("-idirafter/usr/lib/llvm-22/lib/clang/22/include");
        command
    }
}

impl Build {
    /// Whether the compiler is one of gcc's.
    pub fn is_gnu(self) -> bool {
        matches!(self, Self::Nvptx | Self::NvptxOpenMp)
    }

    fn gnu(self, source: &Path) -> Command {
        let mut command = Command::new(match source.extension().and_then(OsStr::to_str) {
            Some("cpp") => "g++",
            Some("f90") => "gfortran",
            _ => "gcc",
        });
        command.args(["-O1", if self == Self::Nvptx { "-fopenacc" } else { "-fopenmp" }]);
        command
    }

    /// The compiler, on `source`. It links against LLVM's or GNU's runtime, as a user's program already is.
    pub fn compiler(self, source: &Path) -> Command {
        let (Self::Sm90(clang, _) | Self::Gfx90a(clang)) = self else {
            let mut command = self.gnu(source);
            command.args(["-foffload=nvptx-none", "-no-pie"]).arg(source);
            return command;
        };
        let (mut command, runtime) = (clang.openmp(source), toolkit::device_runtime(clang));
        command.arg(source).arg(joined("-L", &runtime));
        if let Self::Sm90(_, cuda) = self {
            command.args(["--offload-arch=sm_90", "-Wno-unknown-cuda-version"]);
            command.arg(joined("--cuda-path=", &toolkit::cuda_keeping_ptx(cuda)));
            command.arg(joined("--libomptarget-nvptx-bc-path=", &runtime)).arg("-Wno-unused-command-line-argument");
            if clang == Clang::V22 {
                command.arg("-Xoffload-linker-nvptx64-nvidia-cuda").arg(joined("-L", &runtime));
            }
            command.args((cuda == Cuda::V12).then_some("-foffload-lto"));
        } else {
            command.args(["--offload-arch=gfx90a", "-nogpulib"]);
            match clang {
                Clang::V19 => command.args(["-Xoffload-linker", "-nogpulib", "-lomptarget.devicertl"]),
                Clang::V22 => command.arg("-Xoffload-linker-amdgcn-amd-amdhsa").arg(runtime.join(AMD_RUNTIME)),
            };
        }
        command
    }

    /// Builds `source` into `output`.
    pub fn program(self, source: &Path, flags: &[impl AsRef<OsStr>], output: &Path) -> Result<()> {
        // gfortran would leave its modules in the current folder.
        let scratch = tempfile::tempdir()?;
        let modules = self.is_gnu().then(|| joined("-J", scratch.path()));
        run(self.compiler(source).args(flags).args(modules).arg("-o").arg(output))
    }

    /// Builds the device code of `source` for the host, where the HIP double looks for the twin of `program`. Code for
    /// NVIDIA needs none, since the CUDA double executes its PTX.
    pub fn twin(self, source: &Path, flags: &[impl AsRef<OsStr>], program: &Path) -> Result<Option<PathBuf>> {
        let Self::Gfx90a(clang) = self else { return Ok(None) };
        let mut twin = program.as_os_str().to_owned();
        twin.push(TWIN_SUFFIX);
        let scratch = tempfile::tempdir()?;
        let (object, routines) = (scratch.path().join("device.o"), scratch.path().join("routines.c"));
        let mut compiler = clang.openmp(source);
        compiler.args(["-fopenmp-targets=x86_64-pc-linux-gnu", "--offload-device-only", "-fPIC", "-c"]);
        // For `twin.c`, which checks where each call through a pointer leads.
        for option in ["type=1", "trace-pc", "indirect-calls"] {
            compiler.args(["-Xclang", &format!("-fsanitize-coverage-{option}")]);
        }
        run(compiler.arg(source).args(flags).arg("-o").arg(&object))?;
        std::fs::write(&routines, include_str!("twin.c"))?;
        // libomp is left to the program, which may have another build of it than the compiler's.
        let mut linker = Command::new("gcc");
        run(linker.arg(object).arg(routines).args(["-lm", "-shared", "-fPIC", "-Wl,-Bsymbolic", "-o"]).arg(&twin))?;
        Ok(Some(twin.into()))
    }
}

const AMD_RUNTIME: &str = "libomptarget-amdgpu.bc";

fn joined(option: &str, path: &Path) -> OsString {
    [option.as_ref(), path.as_os_str()].join(OsStr::new(""))
}

fn run(command: &mut Command) -> Result<()> {
    let output = command.output().with_context(|| format!("cannot start {command:?}; run `cargo xtask gpu-setup`"))?;
    ensure!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

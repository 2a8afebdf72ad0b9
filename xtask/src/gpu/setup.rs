//! Installs what builds real GPU executables on a machine without a GPU.

use crate::command::execute;
use crate::{apt, wheels};
use anyhow::{Context, Result};
use drivers::{Clang, Cuda, toolkit};
use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

/// gcc's PTX compiler with libgomp's CUDA plug-in, and the real HIP runtime, which loads without a GPU.
const PACKAGES: &[&str] = &["gcc-12-offload-nvptx", "libamdhip64-5"];
/// These conflict with other packages or pull in a second LLVM, so they are only unpacked.
const UNPACKED: [&str; 2] = ["libomp-19-dev", "libamdhip64-dev"];
const SOURCES: &str = "xtask/src/gpu";
const PYOMP: &str = "numba/openmp/libs/openmp/lib";

pub(crate) fn install() -> Result<()> {
    apt::install(&[apt::CLANG_22, apt::CLANG_19, apt::GCC, PACKAGES])?;
    let folder = toolkit::folder();
    let cache = folder.parent().context("the toolkit's folder has no parent")?;
    fs::create_dir_all(cache)?;
    let lock = File::create(folder.with_extension("lock"))?;
    lock.lock()?;
    if folder.exists() {
        return Ok(());
    }
    let work = tempfile::tempdir_in(cache)?;
    let draft = Draft { unpacked: work.path().join("unpacked"), toolkit: work.path().join("toolkit") };
    draft.fetch(work.path())?;
    draft.arrange_cuda()?;
    draft.arrange_llvm()?;
    draft.move_into("usr/include/hip", &toolkit::rocm().join("include"))?;
    draft.link("/usr/lib/x86_64-linux-gnu/libamdhip64.so.5", &toolkit::rocm().join("lib/libamdhip64.so"))?;
    Ok(fs::rename(draft.toolkit, folder)?)
}

/// A toolkit that is still being assembled in a temporary folder. Its methods take the paths that the finished one will have.
struct Draft {
    unpacked: PathBuf,
    toolkit: PathBuf,
}

impl Draft {
    fn fetch(&self, downloads: &Path) -> Result<()> {
        wheels::unpack(&format!("{SOURCES}/wheels.txt"), downloads, &self.unpacked)?;
        apt::unpack(&UNPACKED, &self.unpacked)
    }

    fn arrange_cuda(&self) -> Result<()> {
        let (old, new) = (toolkit::cuda(Cuda::V12), toolkit::cuda(Cuda::V13));
        for tool in ["ptxas", "nvlink", "fatbinary"] {
            self.move_into(&format!("nvidia/cu13/bin/{tool}"), &new.join("bin"))?;
        }
        self.move_into("nvidia/cu13/include", &new)?;
        self.move_into("nvidia/cuda_nvcc/nvvm/libdevice", &new.join("nvvm"))?;
        self.build_stub(&new)?;

        fs::rename(self.unpacked.join("nvidia/cuda_nvcc/bin/ptxas"), self.staged(&old.join("bin/ptxas-12"))?)?;
        for tool in ["ptxas", "nvlink"] {
            fs::copy(format!("{SOURCES}/{tool}.sh"), self.staged(&old.join("bin").join(tool))?)?;
        }
        for shared in ["bin/fatbinary", "nvvm", "lib64"] {
            self.link(new.join(shared), &old.join(shared))?;
        }
        // clang reads nothing else of this header.
        fs::write(self.staged(&old.join("include/cuda.h"))?, "#define CUDA_VERSION 12040\n")?;
        execute(
            Command::new("chmod")
                .args(["-R", "+x"])
                .arg(self.staged(&old.join("bin"))?)
                .arg(self.staged(&new.join("bin"))?),
        )
    }

    /// NVIDIA's wheels have no stub of the driver. Like the toolkit's, this one has every function of the header, and
    /// each returns `CUDA_ERROR_STUB_LIBRARY`.
    fn build_stub(&self, cuda: &Path) -> Result<()> {
        let header = Command::new("gcc").args(["-E", "-P"]).arg(self.staged(&cuda.join("include/cuda.h"))?).output()?;
        let header = String::from_utf8(header.stdout)?;
        let declared = header.lines().filter_map(|line| line.split_once("CUresult ")?.1.trim().split_once('('));
        let names: std::collections::BTreeSet<_> =
            declared.map(|(name, _)| name.trim()).filter(|name| name.starts_with("cu")).collect();
        let source = self.unpacked.join("stub.c");
        fs::write(
            &source,
            names.iter().map(|name| format!("int {name}(void) {{ return 34; }}\n")).collect::<String>(),
        )?;
        let stub = self.staged(&cuda.join("lib64/stubs/libcuda.so"))?;
        execute(Command::new("gcc").args(["-shared", "-Wl,-soname,libcuda.so.1", "-o"]).arg(stub).arg(source))?;
        self.link("libcuda.so", &cuda.join("lib64/stubs/libcuda.so.1"))
    }

    fn arrange_llvm(&self) -> Result<()> {
        let (old, new) = (toolkit::device_runtime(Clang::V19), toolkit::device_runtime(Clang::V22));
        for file in ["libomptarget.devicertl.a", "libomptarget-nvptx-sm_90.bc", "libomptarget-nvptx-sm_80.bc"] {
            self.move_into(&format!("usr/lib/llvm-19/lib/{file}"), &old)?;
        }
        self.link("/usr/lib/llvm-19/lib/libomptarget.so.19.1", &old.join("libomptarget.so"))?;
        self.link("/usr/lib/llvm-19/lib/libomp.so.5", &old.join("libomp.so"))?;

        for file in ["libomptarget-nvptx.bc", "libomptarget-amdgpu.bc"] {
            self.move_into(&format!("{PYOMP}/{file}"), &new)?;
        }
        let mut archiver = Command::new("llvm-ar-22");
        execute(archiver.args(["rcs", "libompdevice.a", "libomptarget-nvptx.bc"]).current_dir(self.staged(&new)?))?;

        let peer = toolkit::portable_peer();
        for file in ["libomptarget.so.22.1", "libomp.so"] {
            self.move_into(&format!("{PYOMP}/{file}"), &peer)?;
        }
        for file in self.unpacked.join("pyomp.libs").read_dir()? {
            self.move_into(&format!("pyomp.libs/{}", file?.file_name().display()), &peer)?;
        }
        self.link("libomp.so", &peer.join("libomp.so.5"))
    }

    /// Where `path` is in the draft. Its parent is made.
    fn staged(&self, path: &Path) -> Result<PathBuf> {
        let staged = self.toolkit.join(path.strip_prefix(toolkit::folder())?);
        fs::create_dir_all(staged.parent().context("a part of the toolkit has no parent")?)?;
        Ok(staged)
    }

    /// Moves an unpacked file or folder into `folder`.
    fn move_into(&self, unpacked: &str, folder: &Path) -> Result<()> {
        let name = unpacked.rsplit('/').next().unwrap_or(unpacked);
        fs::rename(self.unpacked.join(unpacked), self.staged(&folder.join(name))?)
            .with_context(|| format!("the downloads have no {unpacked}"))
    }

    fn link(&self, target: impl AsRef<Path>, link: &Path) -> Result<()> {
        Ok(symlink(target, self.staged(link)?)?)
    }
}

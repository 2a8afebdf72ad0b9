//! What Debian 12 lacks, from conda-forge.

use crate::command::execute;
use crate::workspace::scratch;
use anyhow::{Context, Result};
use std::path::PathBuf;
use std::process::Command;

pub(crate) struct Environment {
    name: &'static str,
    packages: &'static [&'static str],
}

pub(crate) const CLANG_23: Environment =
    Environment { name: "clang-23", packages: &["clang=23", "clangxx=23", "llvm-openmp=23"] };
pub(crate) const GCC_16: Environment = Environment { name: "gcc-16", packages: &["gcc=16", "gxx=16", "gfortran=16"] };
/// The C library of RHEL 8, and a libgcc that needs no later one.
pub(crate) const GLIBC_2_28: Environment = Environment {
    name: "glibc-2.28",
    packages: &[
        if cfg!(target_arch = "aarch64") { "sysroot_linux-aarch64=2.28" } else { "sysroot_linux-64=2.28" },
        "libgcc",
    ],
};

impl Environment {
    /// Installs it in the target folder, unless it is there, and returns its prefix.
    pub(crate) fn install(&self) -> Result<PathBuf> {
        let prefix = scratch(self.name)?;
        // Written last, so that an interrupted installation is repeated.
        let (receipt, wanted) = (prefix.join("installed-packages"), self.packages.join(" "));
        if std::fs::read_to_string(&receipt).is_ok_and(|installed| installed == wanted) {
            return Ok(prefix);
        }
        Command::new("micromamba").arg("--version").output().with_context(|| {
            format!(
                "micromamba is needed to get {wanted} from conda-forge; put it on the PATH, as \
                 https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html describes"
            )
        })?;
        if prefix.exists() {
            std::fs::remove_dir_all(&prefix)?;
        }
        let mut micromamba = Command::new("micromamba");
        micromamba.args(["create", "--yes", "--quiet", "--override-channels", "--channel=conda-forge", "--prefix"]);
        execute(micromamba.arg(&prefix).args(self.packages))?;
        std::fs::write(receipt, wanted)?;
        Ok(prefix)
    }
}

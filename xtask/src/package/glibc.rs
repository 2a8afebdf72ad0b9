//! Links against the oldest C library that the packages support, and checks that they need no later one.

use crate::command::{output, path_from, write_script};
use crate::conda;
use anyhow::{Result, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const OLDEST: [u32; 2] = [2, 28];

pub(super) struct OldGlibc {
    pub(super) prefix: PathBuf,
}

impl OldGlibc {
    pub(super) fn install() -> Result<Self> {
        let this = Self { prefix: conda::GLIBC_2_28.install()? };
        let (root, prefix) = (this.root().display().to_string(), this.prefix.display());
        let flags = format!("--sysroot='{root}' -B'{root}/usr/lib64' -L'{root}/usr/lib64' -L'{prefix}/lib'");
        fs::create_dir_all(this.prefix.join("linker"))?;
        write_script(&this.prefix.join("linker/cc"), &format!("exec gcc {flags} \"$@\""))?;
        Ok(this)
    }

    /// It has `lib64` and `usr`.
    pub(super) fn root(&self) -> PathBuf {
        self.prefix.join(format!("{}-conda-linux-gnu/sysroot", env::consts::ARCH))
    }

    /// Through `PATH`, since for a setting of its own Cargo would build every dependency again.
    pub(super) fn link_with<'a>(&self, cargo: &'a mut Command) -> Result<&'a mut Command> {
        Ok(cargo.env("PATH", path_from(self.prefix.join("linker"))?))
    }
}

pub(super) fn check_versions(binary: &Path) -> Result<()> {
    let needs = output(Command::new("objdump").arg("--private-headers").arg(binary))?;
    let number = |version: &str| Vec::from_iter(version.split('.').map(|part| part.parse().unwrap_or(u32::MAX)));
    let versions = needs.split_whitespace().filter_map(|word| word.strip_prefix("GLIBC_"));
    let newest = versions.max_by_key(|version| number(version)).unwrap_or("no version of");
    ensure!(number(newest)[..] <= OLDEST[..], "{} needs glibc {newest}", binary.display());
    Ok(())
}

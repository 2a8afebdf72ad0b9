//! Installs what builds and runs aarch64 programs. The packages for aarch64 are only unpacked, in the target folder.

use crate::apt;
use crate::command::cargo;
use crate::workspace::scratch;
use anyhow::Result;
use std::ffi::OsString;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

pub(super) const TARGET: &str = "aarch64-unknown-linux-gnu";
const LLVM: &str = "usr/lib/llvm-22/lib";

const CROSS_TOOLS: &[&str] =
    &["g++-aarch64-linux-gnu", "gfortran-aarch64-linux-gnu", "libc6-dev-arm64-cross", "qemu-user-static"];
/// Debian's Rust, since a standard library fits only the very compiler that built it.
const RUST: &[&str] = &["rustc-web", "libstd-rust-web-dev", "?name(^libstd-rust-web-1)"];
const LIBRARIES: &[&str] = &["libstd-rust-web-dev", "liboffload-22", "libatomic1", "libgfortran5", "libgomp1"];

pub(super) struct Toolchain {
    folder: PathBuf,
}

impl Toolchain {
    pub(super) fn install() -> Result<Self> {
        apt::install(&[CROSS_TOOLS])?;
        let this = Self { folder: scratch("aarch64")? };
        // The last of them is written last, so that an interrupted installation is repeated.
        if !this.folder.join("bin/rustc").exists() {
            this.unpack()?;
            this.write_compilers()?;
        }
        Ok(this)
    }

    fn unpack(&self) -> Result<()> {
        _ = fs::remove_dir_all(&self.folder);
        apt::unpack(RUST, &self.folder.join("rust"))?;
        apt::unpack_with_dependencies("arm64", LIBRARIES, &self.root())?;
        let library = format!("usr/lib/rustlib/{TARGET}");
        fs::rename(self.root().join(&library), self.folder.join("rust").join(library))?;
        for (link, target) in [
            ("libomp.so", "../../llvm-19/lib/libomp.so.5"),
            ("libomp.so.5", "libomp.so"),
            ("libomptarget.so", "libomptarget.so.22.1"),
        ] {
            symlink(target, self.root().join(LLVM).join(link))?;
        }
        Ok(())
    }

    /// Scripts with the names of the native compilers.
    fn write_compilers(&self) -> Result<()> {
        let clang = |name| {
            format!(
                "exec /usr/bin/{name} --target=aarch64-linux-gnu --start-no-unused-arguments -fuse-ld=lld -nogpulib \
                 --end-no-unused-arguments \"$@\" --start-no-unused-arguments -L\"$top/root/{LLVM}\" \
                 --end-no-unused-arguments"
            )
        };
        let gnu = |name| format!("exec aarch64-linux-gnu-{name} \"$@\"");
        let rustc = "LD_LIBRARY_PATH=$top/rust/usr/lib/x86_64-linux-gnu \
                     exec \"$top/rust/usr/bin/rustc\" --sysroot \"$top/rust/usr\" \"$@\"";
        let scripts = ["clang-22", "clang++-22"].map(|name| (name, clang(name))).into_iter();
        let scripts = scripts.chain(["gcc", "g++", "gfortran", "objcopy", "strip"].map(|name| (name, gnu(name))));
        fs::create_dir(self.folder.join("bin"))?;
        for (name, line) in scripts.chain([("rustc", rustc.to_owned())]) {
            let path = self.folder.join("bin").join(name);
            fs::write(&path, format!("#!/bin/sh\ntop=${{0%/*}}/..\n{line}\n"))?;
            fs::set_permissions(path, fs::Permissions::from_mode(0o755))?;
        }
        Ok(())
    }

    /// Where QEMU looks first for a program's files.
    pub(super) fn root(&self) -> PathBuf {
        self.folder.join("root")
    }

    /// A `PATH` in which the compilers build for aarch64.
    pub(super) fn path(&self) -> Result<OsString> {
        let rest = env::var_os("PATH").unwrap_or_default();
        Ok(env::join_paths([self.folder.join("bin")].into_iter().chain(env::split_paths(&rest)))?)
    }

    pub(super) fn cargo(&self) -> Command {
        let mut cargo = cargo();
        cargo.env("RUSTC", self.folder.join("bin/rustc")).env("CARGO_TARGET_DIR", self.folder.join("target"));
        cargo.env("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER", "aarch64-linux-gnu-gcc");
        cargo.env("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUSTFLAGS", format!("-Clink-arg=-B/{LLVM}/../bin"));
        cargo.env("CARGO_PROFILE_DEV_DEBUG", "false");
        cargo
    }

    pub(super) fn offload(&self) -> PathBuf {
        self.folder.join(format!("target/{TARGET}/debug/offload"))
    }
}

//! Installs what builds and runs aarch64 programs. The packages for aarch64 are only unpacked, in the target folder.

use crate::apt;
use crate::command::{cargo, execute, path_from, write_script};
use crate::workspace::scratch;
use anyhow::{Context, Result};
use object::LittleEndian as LE;
use object::elf::{FileHeader64, PT_LOAD, ProgramHeader64};
use object::read::elf::FileHeader;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;

pub(super) const TARGET: &str = "aarch64-unknown-linux-gnu";

const CROSS_TOOLS: &[&str] =
    &["g++-aarch64-linux-gnu", "gfortran-aarch64-linux-gnu", "libc6-dev-arm64-cross", "qemu-user-static"];
/// Debian's Rust, since a standard library fits only the very compiler that built it.
const RUST: &[&str] = &["rustc-web", "rust-web-clippy", "libstd-rust-web-dev", "?name(^libstd-rust-web-1)"];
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
            this.pad_for_large_pages()?;
            this.write_compilers()?;
        }
        Ok(this)
    }

    fn unpack(&self) -> Result<()> {
        for part in ["bin", "root", "rust"] {
            _ = fs::remove_dir_all(self.folder.join(part));
        }
        apt::unpack(RUST, &self.folder.join("rust"))?;
        apt::unpack_with_dependencies("arm64", LIBRARIES, &self.root())?;
        let library = format!("usr/lib/rustlib/{TARGET}");
        fs::rename(self.root().join(&library), self.folder.join("rust").join(library))?;
        for (link, target) in [
            ("llvm-19/lib/libomp.so", "libomp.so.5"),
            ("llvm-19/lib/libomptarget.so", "libomptarget.so.19.1"),
            ("llvm-22/lib/libomp.so", "libomp.so.5"),
            ("llvm-22/lib/libomp.so.5", "../../llvm-19/lib/libomp.so.5"),
            ("llvm-22/lib/libomptarget.so", "libomptarget.so.22.1"),
        ] {
            symlink(target, self.root().join("usr/lib").join(link))?;
        }
        Ok(())
    }

    /// With pages of 64 KiB, QEMU refuses the rest of a page after the end of a file, or of the loader's own variables.
    /// Linux does not, and glibc uses both.
    fn pad_for_large_pages(&self) -> Result<()> {
        const PAGE: u64 = 64 << 10;
        let mut pad = Command::new("find");
        pad.arg(self.root()).args(["-type", "f", "-name", "*.so*", "-exec", "truncate", "--size=+128K", "{}", "+"]);
        execute(&mut pad)?;
        let path = self.root().join("lib/aarch64-linux-gnu/ld-linux-aarch64.so.1");
        let mut loader = fs::read(&path)?;
        let header = FileHeader64::<LE>::parse(&*loader)?;
        let (start, count) = (header.e_phoff(LE) as usize, header.e_phnum(LE).into());
        let segments = object::slice_from_bytes_mut::<ProgramHeader64<LE>>(&mut loader[start..], count).ok();
        let last = segments.and_then(|(all, _)| all.iter_mut().rfind(|segment| segment.p_type.get(LE) == PT_LOAD));
        let last = last.context("the loader has no segments")?;
        let address = last.p_vaddr.get(LE);
        last.p_memsz.set(LE, (address + last.p_memsz.get(LE)).next_multiple_of(PAGE) - address);
        Ok(fs::write(path, loader)?)
    }

    /// Scripts with the names of the native compilers.
    fn write_compilers(&self) -> Result<()> {
        let clang = |name: &str| {
            let quiet = |flags: &str| format!("--start-no-unused-arguments {flags} --end-no-unused-arguments");
            let libraries = quiet(&format!("-L\"$top/root/usr/lib/llvm-{}/lib\"", &name[name.len() - 2..]));
            // The tests of clang 19 name the native libraries' folder, and those of 22 sometimes this runtime's.
            let (first, last) = if name.ends_with("19") { (&*libraries, "") } else { ("", &*libraries) };
            let target = quiet("--target=aarch64-linux-gnu -fuse-ld=lld -nogpulib");
            format!("exec /usr/bin/{name} {target} {first} \"$@\" {last}")
        };
        let gnu = |name| format!("exec aarch64-linux-gnu-{name} \"$@\"");
        let rust = |name| {
            format!(
                "LD_LIBRARY_PATH=$top/rust/usr/lib/x86_64-linux-gnu exec \"$top/rust/usr/bin/{name}\" \"$@\" \
                 --sysroot \"$top/rust/usr\""
            )
        };
        let scripts = ["clang-19", "clang++-19", "clang-22", "clang++-22"].map(|name| (name, clang(name))).into_iter();
        let scripts = scripts.chain(["gcc", "g++", "gfortran", "objcopy", "strip"].map(|name| (name, gnu(name))));
        fs::create_dir(self.folder.join("bin"))?;
        for (name, line) in scripts.chain(["clippy-driver", "rustc"].map(|name| (name, rust(name)))) {
            write_script(&self.folder.join("bin").join(name), &format!("top=${{0%/*}}/..\n{line}"))?;
        }
        Ok(())
    }

    /// Where QEMU looks first for a program's files.
    pub(super) fn root(&self) -> PathBuf {
        self.folder.join("root")
    }

    /// A `PATH` in which the compilers build for aarch64.
    pub(super) fn path(&self) -> Result<OsString> {
        path_from(self.folder.join("bin"))
    }

    pub(super) fn cargo(&self) -> Command {
        let mut cargo = cargo();
        cargo.env("RUSTC", self.folder.join("bin/rustc")).env("CARGO_TARGET_DIR", self.folder.join("target"));
        cargo.env("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER", "aarch64-linux-gnu-gcc");
        cargo.env("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUSTFLAGS", "-Clink-arg=-B/usr/lib/llvm-22/bin");
        cargo.env("CARGO_PROFILE_DEV_DEBUG", "false");
        cargo
    }

    /// Lints the crates that have code for this processor alone.
    pub(super) fn clippy(&self) -> Command {
        let mut cargo = self.cargo();
        cargo.args(["check", "--all-targets", "--target", TARGET]);
        cargo.args(["host-process", "offload-isolated", "page-watch"].map(|name| format!("--package={name}")));
        cargo.env("RUSTC_WORKSPACE_WRAPPER", self.folder.join("bin/clippy-driver")).env("CLIPPY_ARGS", "-Dwarnings");
        cargo
    }

    pub(super) fn offload(&self) -> PathBuf {
        self.folder.join(format!("target/{TARGET}/debug/offload"))
    }
}

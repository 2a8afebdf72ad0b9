//! Builds the .deb and the tarball, which hold the same tree.

use super::glibc;
use super::tree::{self, VERSION};
use crate::apt;
use crate::command::{execute, output};
use anyhow::Result;
use std::env::consts::ARCH;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// They must not depend on the umask.
const MODES: &str = "u=rwX,go=rX";

pub(super) struct Built {
    /// Only on Debian.
    pub(super) deb: Option<PathBuf>,
    pub(super) tarball: PathBuf,
}

/// Packages the `offload` command at `command`, in the folder `out`.
pub(super) fn build(command: &Path, out: &Path) -> Result<Built> {
    apt::install(&[&["binutils"]])?;
    fs::create_dir_all(out)?;
    let work = tempfile::tempdir()?;
    let (root, name) = (work.path().join("root"), format!("offload-{VERSION}-{ARCH}-linux"));
    tree::lay_out(command, &root.join("usr"))?;
    binaries(&root.join("usr"))?.iter().try_for_each(|binary| glibc::check_versions(binary))?;
    let deb = apt::is_debian().then(|| debian_package(work.path(), out)).transpose()?;

    let tarball = out.join(format!("{name}.tar.gz"));
    fs::rename(root.join("usr"), root.join(&name))?;
    let mut tar = Command::new("tar");
    tar.args(["--create", "--gzip", "--sort=name", "--owner=0", "--group=0", "--numeric-owner"]);
    tar.arg(format!("--mode={MODES}")).arg("--file");
    execute(tar.arg(&tarball).arg("--directory").arg(&root).arg(name))?;
    Ok(Built { deb, tarball })
}

fn debian_package(work: &Path, out: &Path) -> Result<PathBuf> {
    apt::install(&[&["dpkg-dev"]])?;
    let (root, architecture) = (work.join("root"), output(Command::new("dpkg").arg("--print-architecture"))?);
    fs::create_dir(root.join("DEBIAN"))?;
    fs::write(root.join("DEBIAN/control"), control(&root.join("usr"), work)?.replace("@ARCHITECTURE@", &architecture))?;
    execute(Command::new("chmod").args(["-R", MODES]).arg(&root))?;
    let deb = out.join(format!("offload_{VERSION}_{architecture}.deb"));
    execute(Command::new("dpkg-deb").args(["--root-owner-group", "-Zgzip", "-z6", "--build"]).args([&root, &deb]))?;
    Ok(deb)
}

fn binaries(prefix: &Path) -> Result<Vec<PathBuf>> {
    let mut binaries = vec![prefix.join(tree::COMMAND)];
    for entry in prefix.join(tree::LIBRARIES).read_dir()? {
        let entry = entry?;
        if entry.file_type()?.is_file() && fs::read(entry.path())?.starts_with(b"\x7fELF") {
            binaries.push(entry.path());
        }
    }
    Ok(binaries)
}

fn control(prefix: &Path, work: &Path) -> Result<String> {
    // dpkg-shlibdeps works only in what looks like a source package.
    fs::create_dir(work.join("debian"))?;
    fs::write(work.join("debian/control"), "")?;
    let binaries = binaries(prefix)?;
    let mut shlibdeps = Command::new("dpkg-shlibdeps");
    shlibdeps.args(["-O", "--warnings=0"]).arg(format!("-l{}", prefix.join(tree::LIBRARIES).display()));
    let depends = output(shlibdeps.arg(format!("-S{}", work.join("root").display())).args(binaries).current_dir(work))?;
    let usage = output(Command::new("du").args(["--summarize", "--apparent-size", "-k", "."]).current_dir(prefix))?;
    Ok(tree::template("control")?
        .replace("@DEPENDS@", depends.trim_start_matches("shlibs:Depends="))
        .replace("@KIBIBYTES@", usage.trim_end_matches(['.', '\t'])))
}

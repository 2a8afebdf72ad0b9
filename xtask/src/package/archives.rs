//! Builds the .deb and the tarball, which hold the same tree.

use super::tree::{self, VERSION};
use crate::apt;
use crate::command::{execute, output};
use anyhow::Result;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const TOOLS: &[&str] = &["binutils", "dpkg-dev"];

pub(super) struct Built {
    pub(super) deb: PathBuf,
    pub(super) tarball: PathBuf,
}

/// Packages the `offload` command at `command`, in the folder `out`.
pub(super) fn build(command: &Path, out: &Path) -> Result<Built> {
    apt::install(&[TOOLS])?;
    fs::create_dir_all(out)?;
    let work = tempfile::tempdir()?;
    let (root, name) = (work.path().join("root"), format!("offload-{VERSION}-x86_64-linux"));
    tree::lay_out(command, &root.join("usr"))?;
    fs::create_dir(root.join("DEBIAN"))?;
    fs::write(root.join("DEBIAN/control"), control(&root.join("usr"), work.path())?)?;
    // The modes must not depend on the umask.
    execute(Command::new("chmod").args(["-R", "u=rwX,go=rX"]).arg(&root))?;

    let built =
        Built { deb: out.join(format!("offload_{VERSION}_amd64.deb")), tarball: out.join(format!("{name}.tar.gz")) };
    execute(
        Command::new("dpkg-deb").args(["--root-owner-group", "-Zgzip", "-z6", "--build"]).args([&root, &built.deb]),
    )?;
    fs::rename(root.join("usr"), root.join(&name))?;
    let mut tar = Command::new("tar");
    tar.args(["--create", "--gzip", "--sort=name", "--owner=0", "--group=0", "--numeric-owner", "--file"]);
    execute(tar.arg(&built.tarball).arg("--directory").arg(&root).arg(name))?;
    Ok(built)
}

fn control(prefix: &Path, work: &Path) -> Result<String> {
    // dpkg-shlibdeps works only in what looks like a source package.
    fs::create_dir(work.join("debian"))?;
    fs::write(work.join("debian/control"), "")?;
    let mut binaries = vec![prefix.join(tree::COMMAND)];
    for entry in prefix.join(tree::LIBRARIES).read_dir()? {
        let entry = entry?;
        if entry.file_type()?.is_file() && fs::read(entry.path())?.starts_with(b"\x7fELF") {
            binaries.push(entry.path());
        }
    }
    let mut shlibdeps = Command::new("dpkg-shlibdeps");
    shlibdeps.args(["-O", "--warnings=0"]).arg(format!("-l{}", prefix.join(tree::LIBRARIES).display()));
    let depends = output(shlibdeps.arg(format!("-S{}", work.join("root").display())).args(binaries).current_dir(work))?;
    let usage = output(Command::new("du").args(["--summarize", "--apparent-size", "-k", "."]).current_dir(prefix))?;
    Ok(tree::template("control")?
        .replace("@DEPENDS@", depends.trim_start_matches("shlibs:Depends="))
        .replace("@KIBIBYTES@", usage.trim_end_matches(['.', '\t'])))
}

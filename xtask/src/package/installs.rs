//! Installs in each of the three ways, outside the checkout, and uses what was installed.

use super::glibc::OldGlibc;
use super::{archives, tree};
use crate::command::{cargo, execute, output};
use crate::workspace::{scratch, target_folder};
use crate::{apt, conda, test};
use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// What `use.sh` needs.
const TOOLS: &[&str] = &["cmake", "git", "lmod", "make", "man-db", "pkgconf"];

pub(crate) fn test() -> Result<()> {
    apt::install(&[apt::CLANG_22, apt::GCC, TOOLS])?;
    let outside = tempfile::tempdir()?;
    let outside = outside.path().canonicalize()?;
    let glibc = OldGlibc::install()?;
    let by_cargo = with_cargo(&outside.join("cargo"), &glibc)?;
    let built = archives::build(&by_cargo.join(tree::COMMAND), &outside.join("dist"))?;
    let by_dpkg = with_dpkg(&built.deb.context("the test needs Debian")?, &outside.join("dpkg"))?;
    let by_tar = with_tar(&built.tarball, &outside.join("tar"))?;
    let mut on_old_glibc = Command::new("timeout");
    on_old_glibc.args(["600", "bash", "tests/installed/old_glibc.sh"]).args([&by_tar, &glibc.root(), &glibc.prefix]);
    execute(on_old_glibc.args([conda::CLANG_23.install()?, conda::GCC_16.install()?]))?;
    for (kind, prefix) in [("command", by_cargo), ("package", by_dpkg), ("package", by_tar)] {
        execute(Command::new("timeout").args(["600", "bash", "tests/installed/use.sh", kind]).arg(prefix))?;
    }
    Ok(())
}

fn with_cargo(prefix: &Path, glibc: &OldGlibc) -> Result<PathBuf> {
    let url = format!("file://{}", snapshot()?.display());
    let mut install = cargo();
    // The tests' profiles, whose dependencies are built already.
    glibc.link_with(test::with_assertions(&mut install))?;
    install.args(["install", "--debug", "--locked", "--git", &url, "offload", "--root"]).arg(prefix);
    execute(install.arg("--target-dir").arg(seeded_target_folder()?))?;
    Ok(prefix.to_owned())
}

/// A repository of the working tree as it is, with what is not committed. The checkout's own is left alone.
fn snapshot() -> Result<PathBuf> {
    let repository = scratch("snapshot.git")?;
    let git = || {
        let mut git = Command::new("git");
        git.env("GIT_CONFIG_GLOBAL", "/dev/null").env_remove("GIT_INDEX_FILE").arg("--git-dir").arg(&repository);
        git
    };
    execute(git().args(["init", "--quiet", "--bare", "--initial-branch=main"]))?;
    execute(git().args(["--work-tree=.", "add", "--all"]))?;
    if !output(git().args(["--work-tree=.", "status", "--porcelain"]))?.is_empty() {
        let author = ["-c", "user.name=xtask", "-c", "user.email="];
        execute(git().args(author).args(["--work-tree=.", "commit", "--quiet", "--message=Snapshot"]))?;
    }
    Ok(repository)
}

/// A target folder with only the dependencies built. It cannot be the checkout's own: Cargo takes a workspace's crates
/// for the same wherever they are, and never looks for changes in its own git checkouts.
fn seeded_target_folder() -> Result<PathBuf> {
    let (own, seeded) = (target_folder()?, scratch("install")?);
    if !seeded.exists() {
        fs::create_dir(&seeded)?;
        let mut parts = Vec::from(["debug/.fingerprint", "debug/build", "nested"].map(PathBuf::from));
        for entry in own.join("debug/deps").read_dir()? {
            parts.push(Path::new("debug/deps").join(entry?.file_name()));
        }
        let is_program_or_object =
            |part: &Path| part.starts_with("debug/deps") && part.extension().is_none_or(|extension| extension == "o");
        parts.retain(|part| own.join(part).exists() && !is_program_or_object(part));
        // Not shown, since it has hundreds of words.
        output(Command::new("cp").args(["--archive", "--parents"]).args(parts).arg(&seeded).current_dir(own))?;
    }
    let clean = ["clean", "--quiet", "--workspace", "--target-dir"];
    execute(cargo().args(clean).arg(&seeded))?;
    let nested = ["--profile", "runtime", "--target", &format!("{}-unknown-linux-gnu", std::env::consts::ARCH)];
    execute(cargo().args(clean).arg(seeded.join("nested")).args(nested))?;
    Ok(seeded)
}

/// Installs under `root` with a copy of the machine's database. So dpkg checks the dependencies, and that no file is
/// another package's, while the machine stays as it is.
fn with_dpkg(deb: &Path, root: &Path) -> Result<PathBuf> {
    let database = root.join("var/lib/dpkg");
    fs::create_dir_all(database.join("updates"))?;
    execute(Command::new("cp").args(["--recursive", "/var/lib/dpkg/status", "/var/lib/dpkg/info"]).arg(database))?;
    let mut dpkg = Command::new("dpkg");
    dpkg.args(["--force-not-root,bad-path", "--no-triggers", "--log=/dev/null", "--root"]);
    execute(dpkg.arg(root).arg("--install").arg(deb))?;

    let prefix = root.join("usr");
    let mut strays = Command::new("find");
    strays.args([".", "-name", "*.so*", "-not", "-path", &format!("./{}/*", tree::LIBRARIES)]);
    let strays = output(strays.current_dir(&prefix))?;
    ensure!(strays.is_empty(), "these libraries are outside the private folder:\n{strays}");
    Ok(prefix)
}

fn with_tar(tarball: &Path, prefix: &Path) -> Result<PathBuf> {
    fs::create_dir(prefix)?;
    execute(
        Command::new("tar").args(["--extract", "--strip-components=1", "--file"]).arg(tarball).current_dir(prefix),
    )?;
    Ok(prefix.to_owned())
}

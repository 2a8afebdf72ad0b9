//! The files of an installation. None names the prefix, so the tree can be moved.

use crate::command::{execute, output};
use anyhow::{Context, Result};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub(super) const VERSION: &str = env!("CARGO_PKG_VERSION");
pub(super) const COMMAND: &str = "bin/offload";
/// The loader does not search here, so no program gets this runtime without asking for it.
pub(super) const LIBRARIES: &str = "lib/offload";

const TEMPLATES: [(&str, &str); 3] = [
    ("lib/pkgconfig", "offload.pc"),
    ("lib/cmake/offload", "offload-config.cmake"),
    ("lib/cmake/offload", "offload-config-version.cmake"),
];
const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "share/bash-completion/completions/offload"),
    ("fish", "share/fish/vendor_completions.d/offload.fish"),
    ("zsh", "share/zsh/vendor-completions/_offload"),
];

pub(super) fn lay_out(command: &Path, prefix: &Path) -> Result<()> {
    let place = |name: &str| -> Result<PathBuf> {
        let path = prefix.join(name);
        fs::create_dir_all(path.parent().unwrap_or(prefix))?;
        Ok(path)
    };
    execute(Command::new("strip").arg(command).arg("-o").arg(place(COMMAND)?))?;

    // An empty cache, so that nothing but this build's files is in the folder.
    let cache = tempfile::tempdir()?;
    let unpacked = output(Command::new(command).arg("libdir").env("XDG_CACHE_HOME", cache.path()))?;
    execute(
        Command::new("cp")
            .args(["--archive", "--remove-destination", "--no-target-directory"])
            .arg(&unpacked)
            .arg(place(LIBRARIES)?),
    )?;
    // With it, the command uses this folder in place.
    let build = unpacked.rsplit('/').next().unwrap_or_default();
    fs::write(prefix.join(LIBRARIES).join("build-id"), build)?;

    for (folder, name) in TEMPLATES {
        fs::write(place(&format!("{folder}/{name}"))?, template(name)?)?;
    }
    fs::write(place(&format!("share/modulefiles/offload/{VERSION}.lua"))?, template("offload.lua")?)?;
    for (shell, name) in COMPLETIONS {
        fs::write(place(name)?, output(Command::new(command).args(["completions", shell]))? + "\n")?;
    }
    let pages = prefix.join("share/man/man1");
    execute(Command::new(command).arg("man-pages").arg(&pages))?;
    execute(Command::new("gzip").args(["--best", "--force", "--no-name", "--recursive"]).arg(pages))?;
    fs::copy("LICENSE", place("share/doc/offload/copyright")?)?;
    execute(Command::new("cp").args(["--recursive", "README.md", "docs"]).arg(prefix.join("share/doc/offload")))
}

pub(super) fn template(name: &str) -> Result<String> {
    let text = fs::read_to_string(Path::new("xtask/packaging").join(name));
    Ok(text.with_context(|| format!("cannot read xtask/packaging/{name}"))?.replace("@VERSION@", VERSION))
}

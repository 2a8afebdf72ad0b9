//! Files that are published only in Python's wheels.

use crate::apt;
use crate::command::execute;
use anyhow::Result;
use std::path::Path;
use std::process::Command;

/// Fetches the wheels that the file `requirements` pins into `downloads`, and unpacks them all into `unpacked`.
pub(crate) fn unpack(requirements: &str, downloads: &Path, unpacked: &Path) -> Result<()> {
    apt::install(&[&["python3-pip", "unzip"]])?;
    let mut pip = Command::new("/usr/bin/python3");
    pip.args(["-m", "pip", "download", "--quiet", "--no-deps", "--require-hashes", "--only-binary=:all:"]);
    execute(pip.args(["--requirement", requirements, "--dest"]).arg(downloads))?;
    execute(Command::new("unzip").args(["-q", "-o", "*.whl", "-d"]).arg(unpacked).current_dir(downloads))
}

//! The workspace's crates and files, and its target folder. Tasks ask here, so that none keeps a list of its own.

use crate::command::{cargo, execute, output};
use anyhow::{Context, Result};
use serde_json::Value;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

pub(crate) struct Crate {
    pub(crate) name: String,
    /// Relative to the repository.
    pub(crate) folder: PathBuf,
    /// The names of its direct dependencies, of any kind and for any target.
    pub(crate) dependencies: Vec<String>,
}

pub(crate) fn crates() -> Result<Vec<Crate>> {
    let metadata: Value =
        serde_json::from_str(&output(cargo().args(["metadata", "--no-deps", "--format-version=1"]))?)?;
    let name = |entry: &Value| entry["name"].as_str().map(str::to_owned);
    let parse = |package: &Value| {
        let folder = Path::new(package["manifest_path"].as_str()?).parent()?;
        Some(Crate {
            name: name(package)?,
            folder: folder.strip_prefix(metadata["workspace_root"].as_str()?).ok()?.to_owned(),
            dependencies: package["dependencies"].as_array()?.iter().filter_map(name).collect(),
        })
    };
    let crates = metadata["packages"].as_array().and_then(|packages| packages.iter().map(parse).collect());
    crates.context("cannot understand the output of `cargo metadata`")
}

/// The files with one of these extensions, in `examples` and in every top-level folder that has a crate.
pub(crate) fn sources(extensions: &[&str]) -> Result<Vec<PathBuf>> {
    let mut folders = BTreeSet::from([PathBuf::from("examples")]);
    folders.extend(crates()?.iter().filter_map(|each| each.folder.iter().next()).map(PathBuf::from));
    let mut found = Vec::new();
    while let Some(folder) = folders.pop_first() {
        for entry in folder.read_dir()? {
            let path = entry?.path();
            if path.is_dir() && !path.ends_with("node_modules") {
                folders.insert(path);
            } else if path.extension().is_some_and(|own| extensions.iter().any(|wanted| own == *wanted)) {
                found.push(path);
            }
        }
    }
    found.sort();
    Ok(found)
}

/// This program is in the `debug` folder of Cargo's target folder, wherever that is.
pub(crate) fn target_folder() -> Result<PathBuf> {
    Ok(std::env::current_exe()?.ancestors().nth(2).context("xtask is not in a target folder")?.to_owned())
}

/// Builds the optimised `offload` command.
pub(crate) fn build_offload() -> Result<PathBuf> {
    execute(cargo().args(["build", "--release", "--package", "offload"]))?;
    Ok(target_folder()?.join("release/offload"))
}

/// A path for something that a task builds.
pub(crate) fn scratch(name: &str) -> Result<PathBuf> {
    let folder = target_folder()?.join("xtask");
    std::fs::create_dir_all(&folder)?;
    Ok(folder.join(name))
}

/// clang, with the flags that build a program for LLVM's runtime. The same binary runs on ours.
pub(crate) fn offloading_clang() -> Command {
    let mut clang = Command::new("clang-22");
    clang.args(["-g", "-O2", "-fopenmp"]).arg(format!("-fopenmp-targets={}", host_process::arch::CLANG_TARGET));
    clang
}

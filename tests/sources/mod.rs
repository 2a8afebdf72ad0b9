//! Rules that the source code must follow.

mod core_words;
mod dependencies;
mod messages;

use crate::support::{repository, run};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A crate of the workspace. Folders are relative to the repository.
struct Crate {
    folder: PathBuf,
    /// The folders of the workspace's crates that it links.
    dependencies: Vec<PathBuf>,
}

fn crates() -> Vec<Crate> {
    let root = repository("");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["metadata", "--offline", "--no-deps", "--format-version=1"]).current_dir(&root);
    let metadata: Value = serde_json::from_str(&run(&mut cargo).success().stdout).unwrap();
    let relative = |path: &Value| Some(Path::new(path.as_str()?).strip_prefix(&root).unwrap().to_owned());
    let packages = metadata["packages"].as_array().unwrap().iter().map(|package| {
        let linked = package["dependencies"].as_array().unwrap().iter().filter(|each| each["kind"].is_null());
        Crate {
            folder: relative(&package["manifest_path"]).unwrap().parent().unwrap().to_owned(),
            dependencies: linked.filter_map(|each| relative(&each["path"])).collect(),
        }
    });
    packages.collect()
}

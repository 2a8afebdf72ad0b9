//! Builds the shared libraries with a nested Cargo, for the command to embed. So the command is all there is to install.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const HEADERS: [&str; 5] = [
    "libolcapi/include/offload.h",
    "libacctarget/include/accx-completion.h",
    "libomptarget/include/ompx-source-info.h",
    "libacctarget/include/openacc.h",
    "libacctarget/include/openacc_3_3.inc",
];

fn main() {
    let variable = |name| PathBuf::from(env::var_os(name).unwrap_or_else(|| panic!("Cargo sets {name}")));
    let (workspace, out) = (variable("CARGO_MANIFEST_DIR").join("../.."), variable("OUT_DIR"));
    watch(&workspace.join("Cargo.lock"));

    // Beside the profiles' folders, so that all profiles share one build. The outer Cargo has locked its own.
    let nested = out.ancestors().nth(4).unwrap_or(&out).join("nested");
    let target = variable("TARGET");
    let status = Command::new(variable("CARGO"))
        .args(["build", "--package", "offload-runtime", "--package", "offload-recorder"])
        .args(["--package", "offload-isolated"])
        .args(["--profile", "runtime", "--target"])
        .arg(&target)
        .arg("--target-dir")
        .arg(&nested)
        .current_dir(&workspace)
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env_remove("CARGO_BUILD_BUILD_DIR")
        .status()
        .expect("Cargo can be started");
    assert!(status.success(), "the shared libraries did not build");

    let mut hasher = DefaultHasher::new();
    let mut embed = |from: &Path, name: &str| {
        let bytes = fs::read(from).unwrap_or_else(|error| panic!("cannot read {}: {error}", from.display()));
        bytes.hash(&mut hasher);
        fs::write(out.join(name), bytes).expect("the output folder is writable");
    };
    let built = nested.join(target).join("runtime");
    for (product, name) in [
        ("liboffload_runtime.so", "liboffload.so"),
        ("liboffload_recorder.so", "liboffload-recorder.so"),
        ("offload-isolated", "offload-isolated"),
    ] {
        embed(&built.join(product), name);
        inputs_of(&built.join(product), &workspace).iter().for_each(|input| watch(input));
    }
    for header in HEADERS {
        watch(&workspace.join(header));
        embed(&workspace.join(header), header.rsplit('/').next().unwrap_or(header));
    }
    println!("cargo::rustc-env=OFFLOAD_CONTENT_HASH={:016x}", hasher.finish());
}

fn watch(path: &Path) {
    println!("cargo::rerun-if-changed={}", path.display());
}

/// The sources that Cargo's dep-info file lists for `product`, and the manifests above them.
fn inputs_of(product: &Path, workspace: &Path) -> BTreeSet<PathBuf> {
    let rule = fs::read_to_string(product.with_extension("d")).expect("Cargo writes a dep-info file");
    // It is a Makefile rule, so a space in a name is escaped.
    let rule = rule.replace("\\ ", "\0");
    let sources = rule.split_whitespace().skip(1).map(|source| workspace.join(source.replace('\0', " ")));
    let with_manifests = |source: PathBuf| {
        let manifests = source.ancestors().map(|folder| folder.join("Cargo.toml")).filter(|path| path.is_file());
        Vec::from_iter(manifests.chain([source.clone()]))
    };
    sources.flat_map(with_manifests).collect()
}

//! Builds the shared libraries with a nested Cargo, for the command to embed. So the command is all there is to install.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// Each package that is embedded, the file that it builds, and that file's name in `offload libdir`.
const PRODUCTS: [(&str, &str, &str); 5] = [
    ("offload-runtime", "liboffload_runtime.so", "liboffload.so"),
    ("offload-recorder", "liboffload_recorder.so", "liboffload-recorder.so"),
    ("offload-interposer", "liboffload_interposer.so", "liboffload-interposer.so"),
    ("offload-heap", "liboffload_heap.so", "liboffload-heap.so"),
    ("offload-isolated", "offload-isolated", "offload-isolated"),
];

const FORTRAN_HEADER: &str = "openacc_3_3.inc";

fn main() {
    let variable = |name| PathBuf::from(env::var_os(name).unwrap_or_else(|| panic!("Cargo sets {name}")));
    let (workspace, out) = (variable("CARGO_MANIFEST_DIR").join("../.."), variable("OUT_DIR"));
    watch(&workspace.join("Cargo.lock"));
    println!("cargo::rerun-if-env-changed=CARGO_PROFILE_RUNTIME_DEBUG_ASSERTIONS");

    // Beside the profiles' folders, so that all profiles share one build. The outer Cargo has locked its own.
    let nested = out.ancestors().nth(4).unwrap_or(&out).join("nested");
    let target = variable("TARGET");
    let status = Command::new(variable("CARGO"))
        .arg("build")
        .args(PRODUCTS.map(|(package, ..)| format!("--package={package}")))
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

    let mut files = BTreeMap::new();
    for (_, product, name) in PRODUCTS {
        let product = nested.join(&target).join("runtime").join(product);
        for input in inputs_of(&product, &workspace) {
            watch(&input);
            // The crates that go into the libraries supply the headers too.
            if input.ends_with("Cargo.toml") {
                files.extend(headers_in(&input.with_file_name("include")));
            }
        }
        files.insert(name.to_owned(), product);
    }
    files.extend(for_newer_gfortran(&files[&format!("include/{FORTRAN_HEADER}")], &out));
    embed(&files, &out);
}

/// Each header's name in `offload libdir`, and its path.
fn headers_in(folder: &Path) -> Vec<(String, PathBuf)> {
    let Ok(entries) = folder.read_dir() else { return Vec::new() };
    watch(folder);
    let entries = entries.map(|entry| entry.expect("the folder of headers is readable"));
    entries.map(|entry| (format!("include/{}", entry.file_name().display()), entry.path())).collect()
}

/// Fortran's `include` has no conditions, so each gfortran whose module declares more gets a shorter copy of the header.
fn for_newer_gfortran(header: &Path, out: &Path) -> Vec<(String, PathBuf)> {
    const MARK: &str = "\n! In the module from gfortran ";
    let text = fs::read_to_string(header).expect("the header is readable");
    let cut_at = |(end, _): (usize, &str)| {
        let (version, _) = text[end + MARK.len()..].split_once(':').expect("the version ends in a colon");
        let copy = out.join(format!("gfortran-{version}.inc"));
        fs::write(&copy, &text[..end]).expect("the output folder is writable");
        (format!("include/gfortran-{version}/{FORTRAN_HEADER}"), copy)
    };
    text.match_indices(MARK).map(cut_at).collect()
}

/// Copies the files to `out`, and writes `embedded.rs` there: a slice of their names and contents.
fn embed(files: &BTreeMap<String, PathBuf>, out: &Path) {
    let (mut hasher, mut table) = (DefaultHasher::new(), String::new());
    for (name, path) in files {
        let bytes = fs::read(path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()));
        (name, &bytes).hash(&mut hasher);
        let copy = name.replace('/', "-");
        fs::write(out.join(&copy), bytes).expect("the output folder is writable");
        table += &format!("({name:?}, include_bytes!({copy:?})),");
    }
    fs::write(out.join("embedded.rs"), format!("&[{table}]")).expect("the output folder is writable");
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

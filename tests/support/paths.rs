//! Where the tests find files, and where they put them.

use super::processor::EMULATED_OFFLOAD;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use tempfile::TempDir;

pub(crate) static OFFLOAD: LazyLock<&str> =
    LazyLock::new(|| EMULATED_OFFLOAD.as_deref().unwrap_or(env!("CARGO_BIN_EXE_offload")));
pub(crate) const LLVM_LIBRARIES: &str = "/usr/lib/llvm-22/lib";
pub(super) const TEMPORARY: &str = env!("CARGO_TARGET_TMPDIR");

pub(crate) fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path).canonicalize().unwrap()
}

/// A test program, by its path in `tests`. An absolute path stays as it is.
pub(crate) fn source(name: &str) -> PathBuf {
    repository("tests").join(name).canonicalize().unwrap()
}

pub(crate) fn scratch() -> TempDir {
    tempfile::tempdir_in(TEMPORARY).unwrap()
}

/// The folder of the headers that test programs share.
pub(crate) fn shared_headers() -> PathBuf {
    source("support")
}

/// `file:line: ` for the line of a program whose comment is `mark`.
pub(crate) fn place(program: &str, mark: &str) -> String {
    let text = std::fs::read_to_string(source(program)).unwrap();
    format!("{program}:{}: ", 1 + text.lines().position(|line| line.ends_with(&format!("// {mark}"))).unwrap())
}

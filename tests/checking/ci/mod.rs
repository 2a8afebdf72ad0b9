//! How findings are listed, suppressed, merged and stopped at.

mod gdb;
mod listing;
mod ranks;
mod suppressions;

use crate::support::{Binary, Clang, OFFLOAD, Output, isolated, repository, run, scratch};
use serde_json::Value;
use std::process::Command;
use std::sync::LazyLock;

const SOURCE: &str = "checking/ci/scenes.cpp";

static SCENES: LazyLock<Binary> = LazyLock::new(|| Binary::offloading(Clang::V22, SOURCE, &["-O0"]));

/// The same program with other lines, from another folder, and optimised.
static MOVED: LazyLock<Binary> = LazyLock::new(|| {
    let map = format!("-ffile-prefix-map={}=/other checkout/", repository("").display());
    Binary::offloading(Clang::V22, SOURCE, &["-O2", "-DMOVED", &map])
});

/// The line of the source that has this text.
fn line_of(text: &str) -> usize {
    1 + include_str!("scenes.cpp").lines().position(|line| line.contains(text)).unwrap()
}

/// A folder to run shell commands in, where `$check` is the command and `$scenes` the program.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(scratch())
    }

    fn command(&self, line: &str) -> Command {
        let mut command = isolated("sh");
        command.args(["-c", line]).current_dir(&self.0).env("HOME", self.0.path()).env("TMPDIR", self.0.path());
        command.env("check", format!("{} check", *OFFLOAD)).env("scenes", SCENES.name());
        command
    }

    #[track_caller]
    fn run(&self, line: &str) -> Output {
        run(&mut self.command(line))
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.0.path().join(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }
}

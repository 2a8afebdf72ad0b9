//! Runs commands, and checks what they print.

use super::paths::{OFFLOAD, TEMPORARY};
use std::ffi::OsStr;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

/// How much of each of a command's outputs is kept. A runaway child would otherwise fill the memory.
const MOST_OUTPUT_BYTES: usize = 64 << 20;

/// The folder of this runtime's libraries.
pub(crate) static LIBDIR: LazyLock<PathBuf> =
    LazyLock::new(|| run(offload().arg("libdir")).success().stdout.trim().into());

/// Makes `command` look for libraries in `folder`. `OFFLOAD_TEST_LIBOMP` can name a folder to come before it, with
/// another `libomp.so.5`.
pub(super) fn search<'a>(command: &'a mut Command, folder: Option<&Path>) -> &'a mut Command {
    let folders =
        std::env::var_os("OFFLOAD_TEST_LIBOMP").map(PathBuf::from).into_iter().chain(folder.map(PathBuf::from));
    command.env("LD_LIBRARY_PATH", std::env::join_paths(folders).unwrap())
}

/// A command that none of the user's settings reach, and that cannot hang.
pub(crate) fn isolated(program: impl AsRef<OsStr>) -> Command {
    isolated_for(120, program)
}

pub(crate) fn isolated_for(seconds: usize, program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new("timeout");
    command.args(["--foreground", &seconds.to_string()]).arg(program).env_clear();
    command.env("PATH", std::env::var_os("PATH").unwrap()).env("XDG_CACHE_HOME", Path::new(TEMPORARY).join("cache"));
    command.envs(std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"QEMU_")));
    search(&mut command, None);
    command
}

pub(crate) fn offload() -> Command {
    isolated(*OFFLOAD)
}

/// What `offload flags` prints.
pub(crate) fn flags(arguments: &[&str]) -> Vec<String> {
    run(offload().arg("flags").args(arguments)).success().stdout.split_whitespace().map(str::to_owned).collect()
}

#[track_caller]
pub(crate) fn run(command: &mut Command) -> Output {
    run_into(command, Stdio::piped())
}

/// The same with `stdout` as its standard output.
#[track_caller]
pub(crate) fn run_into(command: &mut Command, stdout: impl Into<Stdio>) -> Output {
    let spawned = command.stdin(Stdio::null()).stdout(stdout).stderr(Stdio::piped()).spawn();
    let mut child = spawned.unwrap_or_else(|error| panic!("{command:?}: {error}; `cargo xtask test` installs it"));
    let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
    let outputs = std::thread::scope(|scope| {
        let stderr = scope.spawn(|| read_capped(stderr));
        [read_capped(stdout), stderr.join().unwrap()]
    });
    let status = child.wait().unwrap().code();
    if let Some(long) = outputs.iter().find(|bytes| bytes.len() > MOST_OUTPUT_BYTES) {
        let start = String::from_utf8_lossy(&long[..1000]);
        panic!("{command:?} printed more than {MOST_OUTPUT_BYTES} bytes, starting with:\n{start}");
    }
    let [stdout, stderr] = outputs.map(|bytes| String::from_utf8(bytes).unwrap());
    Output { status, stdout, stderr }
}

/// Closes the pipe one byte after the limit, which ends a process that goes on writing.
fn read_capped(pipe: Option<impl Read>) -> Vec<u8> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        pipe.take(MOST_OUTPUT_BYTES as u64 + 1).read_to_end(&mut bytes).unwrap();
    }
    bytes
}

#[derive(Debug)]
pub(crate) struct Output {
    /// `None` if a signal ended it.
    pub(crate) status: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Output {
    #[track_caller]
    pub(crate) fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn success(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub(crate) fn says(self, parts: &[&str]) -> Self {
        for part in parts {
            assert!(self.stderr.contains(part), "no {part:?} in:\n{}", self.stderr);
        }
        self
    }

    /// For a program that ends with `finish()`: all its checks held, on the runtime in `folder`.
    #[track_caller]
    pub(crate) fn passed_in(self, folder: &Path) -> Self {
        let output = self.success().says(&[&format!("runtime: {}/", folder.display())]);
        assert!(output.stdout.contains(" checks, 0 failed\n"), "{}", output.stdout);
        output
    }

    /// All its checks held on this runtime, which had nothing to say.
    #[track_caller]
    pub(crate) fn passed(self) -> Self {
        assert!(!self.stderr.contains("offload: "), "{}", self.stderr);
        self.passed_in(&LIBDIR)
    }
}

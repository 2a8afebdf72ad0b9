//! Lets a process stop until a debugger has attached, if the command that started it agrees.
//!
//! They talk through files in a folder, which works between nodes, and needs no descriptor to stay open. A thread makes
//! a file and waits. The command deletes the file to decline.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io, mem, ptr};

/// The variable that names the folder, if processes are to stop at a finding.
pub const AT_FINDING: &str = "OFFLOAD_CHECK_STOP_AT_FINDING";
/// The same for a stop before a kernel.
pub const AT_KERNEL: &str = "OFFLOAD_CHECK_STOP_AT_KERNEL";

const POLL_INTERVAL: Duration = Duration::from_millis(5);
const QUESTION: &str = "question";
const ACCEPTED: &str = "accepted";
const STOPPED: &str = "stopped";

/// What the debugger is to show.
#[derive(Clone, Copy)]
pub enum Instruction {
    /// The waiting thread is about to run the one at this address.
    Next(usize),
    /// One of its callers is at this address.
    OnStack(usize),
    /// It is about to run a kernel.
    Kernel,
    /// None of the program's code is on its stack.
    Unknown,
}

/// The folder that one of the variables names.
pub fn folder(setting: &str) -> Option<PathBuf> {
    std::env::var_os(setting).filter(|folder| !folder.is_empty()).map(PathBuf::from)
}

/// Whether the command wants a stop for what `question` describes.
pub fn ask(folder: &Path, question: &str) -> bool {
    let Ok(path) = post(folder, QUESTION, question) else { return false };
    while path.exists() {
        std::thread::sleep(POLL_INTERVAL);
    }
    fs::remove_file(path.with_extension(ACCEPTED)).is_ok()
}

/// Waits for a debugger, and then raises `SIGCONT` on this thread, which is harmless and makes it the current one.
pub fn stop(folder: &Path, instruction: Instruction) {
    let node = fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
    let instruction = match instruction {
        Instruction::Next(address) => format!("next {address}"),
        Instruction::OnStack(address) => format!("stack {address}"),
        Instruction::Kernel => "kernel 0".to_owned(),
        Instruction::Unknown => "unknown 0".to_owned(),
    };
    // SAFETY: it has no preconditions. Under Yama only an ancestor could attach otherwise, and without Yama it fails.
    let allow = |tracer: libc::c_ulong| unsafe { libc::prctl(libc::PR_SET_PTRACER, tracer, 0, 0, 0) };
    allow(libc::PR_SET_PTRACER_ANY);
    if let Ok(path) = post(folder, STOPPED, &format!("{} {instruction} {}", std::process::id(), node.trim())) {
        while path.exists() && !is_traced() {
            std::thread::sleep(POLL_INTERVAL);
        }
        _ = fs::remove_file(path);
    }
    allow(0);
    if is_traced() {
        // SAFETY: a set is plain integers. The signal is blocked if this runs in a handler.
        unsafe {
            let (mut own, mut before) = (mem::zeroed(), mem::zeroed());
            libc::sigaddset(&raw mut own, libc::SIGCONT);
            libc::pthread_sigmask(libc::SIG_UNBLOCK, &raw const own, &raw mut before);
            libc::raise(libc::SIGCONT);
            libc::pthread_sigmask(libc::SIG_SETMASK, &raw const before, ptr::null_mut());
        }
    }
}

fn is_traced() -> bool {
    let status = fs::read_to_string("/proc/thread-self/status").unwrap_or_default();
    status.lines().find_map(|line| line.strip_prefix("TracerPid:")).is_some_and(|tracer| tracer.trim() != "0")
}

/// The file appears with all its text. The time tells apart threads of different nodes.
fn post(folder: &Path, extension: &str, text: &str) -> io::Result<PathBuf> {
    let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    let draft = folder.join(format!("{now}-{}", rustix::thread::gettid().as_raw_nonzero()));
    let path = draft.with_extension(extension);
    fs::write(&draft, text)?;
    fs::rename(draft, &path).map(|()| path)
}

/// The command's view of a thread that waits.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Request {
    path: PathBuf,
    text: String,
}

/// A process that waits for a debugger.
pub struct Stopped {
    /// Its id.
    pub process: u32,
    /// The name of its machine.
    pub node: String,
    /// See [`Instruction`].
    pub instruction: Instruction,
}

impl Request {
    /// The oldest comes first.
    pub fn pending(folder: &Path) -> io::Result<Vec<Self>> {
        let paths = fs::read_dir(folder)?.filter_map(|entry| Some(entry.ok()?.path()));
        let posted =
            paths.filter(|path| path.extension().is_some_and(|ending| ending == QUESTION || ending == STOPPED));
        let mut requests =
            Vec::from_iter(posted.filter_map(|path| Some(Self { text: fs::read_to_string(&path).ok()?, path })));
        requests.sort();
        Ok(requests)
    }

    fn text_of(&self, extension: &str) -> Option<&str> {
        (self.path.extension() == Some(OsStr::new(extension))).then_some(&self.text)
    }

    /// Its text, if it is from [`ask`].
    pub fn question(&self) -> Option<&str> {
        self.text_of(QUESTION)
    }

    /// The process, if it is from [`stop`].
    pub fn stopped(&self) -> Option<Stopped> {
        let [process, how, address, node] = Vec::from_iter(self.text_of(STOPPED)?.splitn(4, ' ')).try_into().ok()?;
        let instruction = match (how, address.parse().ok()?) {
            ("next", address) => Instruction::Next(address),
            ("stack", address) => Instruction::OnStack(address),
            ("kernel", _) => Instruction::Kernel,
            _ => Instruction::Unknown,
        };
        Some(Stopped { process: process.parse().ok()?, node: node.to_owned(), instruction })
    }

    /// Says yes to a question.
    pub fn accept(&self) {
        _ = fs::rename(&self.path, self.path.with_extension(ACCEPTED));
    }

    /// Lets the thread go on.
    pub fn decline(&self) {
        _ = fs::remove_file(&self.path);
    }
}

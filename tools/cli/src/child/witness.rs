//! Finds out whether a signal went to this process alone, or to its whole group or job and so to the program too.
//!
//! The kernel does not say which it is. So another child, the witness, blocks all signals, and is asked whether it has
//! received the same one. Nobody signals the witness alone.

use super::signals::{Received, Signals};
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

/// This program runs as the witness under a name that `pkill offload` does not match.
const NAME: &str = "signal-witness";

/// A scheduler may signal a job's processes one after another.
const GRACE: Duration = Duration::from_millis(50);

pub(super) struct Witness(Child);

impl Witness {
    pub(super) fn start() -> io::Result<Self> {
        let mut command = Command::new("/proc/self/exe");
        command.arg0(NAME).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let forwarded = Signals::forwarded();
        let block = move || {
            forwarded.block();
            Ok(())
        };
        // SAFETY: blocking signals is safe between `fork` and `exec`.
        unsafe { command.pre_exec(block) }.spawn().map(Self)
    }

    /// `None` if it does not answer.
    pub(super) fn has_received(&mut self, received: Received) -> Option<bool> {
        let mut sender = [0; 4];
        self.0.stdin.as_mut()?.write_all(&[received.signal as u8]).ok()?;
        self.0.stdout.as_mut()?.read_exact(&mut sender).ok()?;
        Some(libc::pid_t::from_ne_bytes(sender) == received.sender)
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// If this process is a witness, answers each signal's number with its sender or -1, and exits when its parent does.
pub(crate) fn run_if_witness() {
    if std::env::args_os().next().is_some_and(|name| name == NAME) {
        let (mut signal, mut answers) = ([0], io::stdout());
        while io::stdin().read_exact(&mut signal).is_ok() {
            let sender = Signals::of([signal[0].into()]).take(GRACE).map_or(-1, |received| received.sender);
            _ = answers.write_all(&sender.to_ne_bytes()).and_then(|()| answers.flush());
        }
        std::process::exit(0);
    }
}

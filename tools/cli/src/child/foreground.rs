//! Gives the terminal to an interactive tool while the program runs, so that Ctrl-C goes to the tool alone.

use super::Running;
use super::signals::Signals;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

/// Dropping it waits for the tool, and takes the terminal back.
pub(crate) struct Foreground(Child);

impl Running {
    pub(crate) fn start_in_foreground(&self, tool: &mut Command) -> io::Result<Foreground> {
        let original = self.original;
        let prepare = move || {
            take_terminal();
            original.set_mask();
            Ok(())
        };
        // SAFETY: the child calls only what is safe between `fork` and `exec`.
        unsafe { tool.process_group(0).pre_exec(prepare) }.spawn().map(Foreground).inspect_err(|_| take_terminal())
    }
}

impl Foreground {
    pub(crate) fn has_ended(&mut self) -> io::Result<bool> {
        Ok(self.0.try_wait()?.is_some())
    }
}

impl Drop for Foreground {
    fn drop(&mut self) {
        _ = self.0.wait();
        take_terminal();
    }
}

/// For this process's group.
fn take_terminal() {
    let before = Signals::of([libc::SIGTTOU]).block();
    // SAFETY: neither call has preconditions.
    unsafe { libc::tcsetpgrp(libc::STDIN_FILENO, libc::getpgrp()) };
    before.set_mask();
}

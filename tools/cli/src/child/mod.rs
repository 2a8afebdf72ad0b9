//! Runs the program as a child, as nearly as possible as if nothing were in between.

mod foreground;
mod signals;
mod witness;

pub(crate) use foreground::Foreground;
pub(crate) use witness::run_if_witness;

use offload_trace::Ending;
use signals::{Received, Signals};
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitCode};
use std::time::Duration;
use witness::Witness;

pub(crate) struct Running {
    pub(crate) child: Child,
    /// `None` if it could not be started.
    witness: Option<Witness>,
    /// The signals that this process had blocked before.
    original: Signals,
}

pub(crate) fn start(command: &mut Command) -> io::Result<Running> {
    // SAFETY: it has no preconditions. If the signal were ignored, there would be no child to wait for.
    let on_child = unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
    let witness = Witness::start().ok();
    let original = Signals::forwarded().block();
    // SAFETY: the child calls only what is safe between `fork` and `exec`.
    unsafe {
        command.pre_exec(move || {
            // Whoever kills this process means the program.
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            libc::signal(libc::SIGCHLD, on_child);
            original.set_mask();
            Ok(())
        });
    }
    command.spawn().map(|child| Running { child, witness, original })
}

impl Running {
    pub(crate) fn wait(mut self) -> io::Result<Ending> {
        loop {
            if let Some(ending) = self.wait_at_most(Duration::from_secs(3600))? {
                return Ok(ending);
            }
        }
    }

    /// Meanwhile forwards the signals that the program has not received itself. It may return before `timeout`.
    pub(crate) fn wait_at_most(&mut self, timeout: Duration) -> io::Result<Option<Ending>> {
        if self.child.try_wait()?.is_none()
            && let Some(received) = Signals::forwarded().take(timeout)
            && received.signal != libc::SIGCHLD
            && !self.has_received(received)
        {
            // SAFETY: the child has not been waited for, so its id is still its own.
            unsafe { libc::kill(self.child.id() as libc::pid_t, received.signal) };
        }
        let Some(status) = self.child.try_wait()? else { return Ok(None) };
        // The signal that ended the program must not end this process too, before it has reported.
        while Signals::forwarded().take(Duration::ZERO).is_some() {}
        self.original.set_mask();
        let killed = || Ending::Killed(status.signal().unwrap_or(0) as u8);
        Ok(Some(status.code().map_or_else(killed, |code| Ending::Exited(code as u8))))
    }

    /// Whether the signal went to the program too.
    fn has_received(&mut self, received: Received) -> bool {
        let mut ask = |received| self.witness.as_mut()?.has_received(received);
        let is_for_all = ask(received).unwrap_or(received.sender == 0);
        // SAFETY: neither call has preconditions.
        let has_received = is_for_all && unsafe { libc::getpgid(self.child.id() as libc::pid_t) == libc::getpgrp() };
        // `timeout` signals its child and then the group. Those are one signal, unless it is of the kind that queues.
        if has_received
            && received.signal < libc::SIGRTMIN()
            && let Some(duplicate) = Signals::of([received.signal]).take(Duration::ZERO)
        {
            ask(duplicate);
        }
        has_received
    }
}

/// Ends this process as the program ended, so that a shell or launcher sees the same.
pub(crate) fn exit_like(ending: Ending) -> ExitCode {
    match ending {
        Ending::Exited(status) => status.into(),
        Ending::Killed(signal) => {
            // SAFETY: none of these has preconditions. A core dump of ours would replace the program's.
            unsafe {
                libc::prctl(libc::PR_SET_DUMPABLE, 0);
                libc::signal(signal.into(), libc::SIG_DFL);
                libc::raise(signal.into());
            }
            signal.saturating_add(128).into()
        }
    }
}

//! Runs the program as a child, as nearly as possible as if nothing were in between.

use offload_trace::Ending;
use std::ffi::c_int;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitCode};
use std::{io, mem, ptr};

const PASSED_ON: [c_int; 6] = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGUSR1, libc::SIGUSR2];

pub(crate) struct Running {
    pub(crate) child: Child,
    /// The signals that this process holds back, and those that it did before.
    held: libc::sigset_t,
    original: libc::sigset_t,
}

pub(crate) fn start(command: &mut Command) -> io::Result<Running> {
    // SAFETY: the sets are plain integers, and the child calls only what is safe between `fork` and `exec`.
    unsafe {
        let (mut held, mut original) = (mem::zeroed(), mem::zeroed());
        PASSED_ON.into_iter().chain([libc::SIGCHLD]).for_each(|signal| _ = libc::sigaddset(&raw mut held, signal));
        libc::sigprocmask(libc::SIG_BLOCK, &raw const held, &raw mut original);
        // If it were ignored, there would be no child to wait for.
        let on_child = libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        command.pre_exec(move || {
            // Whoever kills this process means the program.
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            libc::signal(libc::SIGCHLD, on_child);
            libc::sigprocmask(libc::SIG_SETMASK, &raw const original, ptr::null_mut());
            Ok(())
        });
        command.spawn().map(|child| Running { child, held, original })
    }
}

impl Running {
    /// Passes on the signals that other processes send. A terminal sends its own to both.
    pub(crate) fn wait(mut self) -> io::Result<Ending> {
        loop {
            if let Some(status) = self.child.try_wait()? {
                // SAFETY: the set is valid.
                unsafe { libc::sigprocmask(libc::SIG_SETMASK, &raw const self.original, ptr::null_mut()) };
                let killed = || Ending::Killed(status.signal().unwrap_or(0) as u8);
                return Ok(status.code().map_or_else(killed, |code| Ending::Exited(code as u8)));
            }
            // SAFETY: the structure is plain integers, and the child has not been waited for, so its id is still its own.
            unsafe {
                let mut info: libc::siginfo_t = mem::zeroed();
                let signal = libc::sigwaitinfo(&raw const self.held, &raw mut info);
                if PASSED_ON.contains(&signal) && info.si_code != libc::SI_KERNEL {
                    libc::kill(self.child.id() as libc::pid_t, signal);
                }
            }
        }
    }
}

/// Ends this process as the program ended, so that a shell or launcher sees the same.
pub(crate) fn imitate(ending: Ending) -> ExitCode {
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

//! The program's side: it starts a helper, sends it requests, and finds out why it has ended.

use crate::protocol::handshake::Handshake;
use crate::protocol::lifeline::ProgramLifeline;
use crate::protocol::{Message, Region, Slot, dependencies};
use host_process::descriptor::above_standard;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::Ordering;
use std::time::Duration;

const BINARY: &str = "offload-isolated";
const PATH_SETTING: &str = "OFFLOAD_ISOLATED_HELPER";

/// How often a waiting thread checks that the helper is still running.
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// A running helper process. It ends when this is dropped, or when the program ends or calls `exec`.
pub struct Helper {
    region: Region,
    _lifeline: ProgramLifeline,
}

/// Why a helper has ended.
pub enum Crash {
    /// A kernel used this address, which it may not.
    IllegalAddress(usize),
    /// Any other cause, in words for the user.
    Other(&'static str),
}

impl Helper {
    /// The binary's path: beside the file that this code is in, unless the user names another.
    pub fn binary() -> PathBuf {
        if let Some(path) = std::env::var_os(PATH_SETTING).filter(|path| !path.is_empty()) {
            return path.into();
        }
        match dependencies::library_of(Self::binary as *const () as usize) {
            Some((own, _)) => own.canonicalize().unwrap_or(own).with_file_name(BINARY),
            None => BINARY.into(),
        }
    }

    /// Waits until the helper is ready. No descriptor stays open after that.
    ///
    /// `environment` has variables to set for it, or with `None` to remove.
    pub fn start(binary: &Path, environment: &[(&str, Option<&str>)]) -> io::Result<Self> {
        above_standard(|| {
            let (region, backing) = Region::create()?;
            let (lifeline, lifeline_file) = ProgramLifeline::create()?;
            let (mut ours, theirs) = UnixStream::pair()?;
            let mut command = Command::new(binary);
            command.env(Handshake::VARIABLE, Handshake::encode(&region, &backing, &lifeline_file));
            for &(name, value) in environment {
                match value {
                    Some(value) => command.env(name, value),
                    None => command.env_remove(name),
                };
            }
            command.stdin(OwnedFd::from(theirs));
            // It forks and exits, so that the program's own calls of `wait` never find the helper.
            _ = command.spawn()?.wait();
            drop(command);
            ours.read_exact(&mut [0]).map_err(|_| io::Error::other("it ended without answering"))?;
            Ok(Self { region, _lifeline: lifeline })
        })
    }

    /// The memory that it shares with the program.
    #[inline]
    pub fn region(&self) -> &Region {
        &self.region
    }

    /// Sends a message, and waits for the answer. The payload must fit a slot.
    ///
    /// # Safety
    /// The slot must be this helper's, and no other thread may be using it. The helper does as the message says.
    pub unsafe fn ask(&self, slot: &Slot, message: Message, payload: &[u8]) -> Result<Message, Crash> {
        // SAFETY: the slot is ours until the doorbell rings, and again once the answer has come or the helper has gone.
        unsafe {
            slot.float_mode.get().write(host_process::arch::FloatMode::current());
            slot.send(&slot.to_helper, message, payload);
            while !slot.to_program.wait(POLL_INTERVAL) {
                self.check_running()?;
            }
            Ok(slot.message())
        }
    }

    fn check_running(&self) -> Result<(), Crash> {
        let channel = self.region.channel();
        if channel.helper.is_held() {
            return Ok(());
        }
        Err(match channel.last_signal.load(Ordering::Acquire) {
            libc::SIGSEGV | libc::SIGBUS => Crash::IllegalAddress(channel.last_address.load(Ordering::Relaxed)),
            libc::SIGABRT => Crash::Other("a kernel aborted"),
            libc::SIGFPE => Crash::Other("a kernel divided by zero, or met a floating-point trap"),
            libc::SIGILL | libc::SIGTRAP => Crash::Other("a kernel met a trap instruction"),
            _ => Crash::Other("it was killed, or a kernel called exit or overran its stack"),
        })
    }
}

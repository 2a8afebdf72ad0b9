//! Starts the helper process, and carries requests to it.

use super::arena::Region;
use super::channel::{Message, SLOTS, Slot};
use super::needs;
use crate::sync::{Condvar, Mutex, lock, wait};
use crate::{DeviceId, Error, Result};
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::Ordering;
use std::time::Duration;

const HELPER: &str = "offload-isolated";
const HELPER_SETTING: &str = "OFFLOAD_ISOLATED_HELPER";

/// How often a thread that waits makes sure that the helper is still there.
const PATIENCE: Duration = Duration::from_millis(20);

pub(super) struct Link {
    pub(super) device: DeviceId,
    pub(super) region: Region,
    /// Each side sees the other's end as this closes. A byte on it asks for a thread for the slot of that number.
    socket: UnixStream,
    program: u32,
    generation: u32,
    slots: Mutex<Slots>,
    has_idle_slot: Condvar,
}

#[derive(Default)]
struct Slots {
    idle: Vec<usize>,
    served: usize,
}

impl Link {
    pub(super) fn start(device: DeviceId) -> Result<Self> {
        let path = helper_path();
        let started = Region::create().and_then(|(region, file)| Ok((spawn(&path, &region, &file)?, region)));
        let (socket, region) =
            started.map_err(|error| Error::NoHelper { device, path: path.into(), reason: error.to_string().into() })?;
        let (slots, has_idle_slot) = Default::default();
        let (program, generation) = (std::process::id(), crate::fork::generation());
        Ok(Self { device, region, socket, program, generation, slots, has_idle_slot })
    }

    /// A forked child shares its parent's device memory, and must not touch it.
    pub(super) fn expect_own(&self) -> Result<()> {
        if self.generation == crate::fork::generation() { Ok(()) } else { Err(Error::Forked { device: self.device }) }
    }

    /// Lends `work` a slot of its own.
    pub(super) fn converse<T>(&self, work: impl FnOnce(&mut Conversation<'_>) -> Result<T>) -> Result<T> {
        self.expect_own()?;
        let index = self.take_slot();
        let slot = &self.region.channel().slots[index];
        let outcome = work(&mut Conversation { link: self, slot });
        lock(&self.slots).idle.push(index);
        self.has_idle_slot.notify_one();
        outcome
    }

    fn take_slot(&self) -> usize {
        let mut slots = lock(&self.slots);
        loop {
            if let Some(index) = slots.idle.pop() {
                return index;
            }
            if slots.served < SLOTS {
                let number = slots.served as u8;
                slots.served += 1;
                // SAFETY: it sends one valid byte. If the helper is gone, the wait for its answer says so.
                unsafe { libc::send(self.socket.as_raw_fd(), (&raw const number).cast(), 1, libc::MSG_NOSIGNAL) };
                return number.into();
            }
            slots = wait(&self.has_idle_slot, slots);
        }
    }

    fn expect_helper(&self) -> Result<()> {
        let mut watch = libc::pollfd { fd: self.socket.as_raw_fd(), events: libc::POLLRDHUP, revents: 0 };
        // SAFETY: it is given one valid record.
        if unsafe { libc::poll(&raw mut watch, 1, 0) } <= 0 {
            return Ok(());
        }
        let (device, channel) = (self.device, self.region.channel());
        Err(match channel.last_signal.load(Ordering::Acquire) {
            libc::SIGSEGV | libc::SIGBUS => {
                Error::IllegalAddress { device, address: channel.last_address.load(Ordering::Relaxed) }
            }
            libc::SIGABRT => Error::HelperEnded { device, cause: "a kernel aborted" },
            libc::SIGFPE => Error::HelperEnded { device, cause: "a kernel divided by zero" },
            libc::SIGILL | libc::SIGTRAP => Error::HelperEnded { device, cause: "a kernel met a trap instruction" },
            _ => Error::HelperEnded { device, cause: "it was killed, or a kernel called exit or overran its stack" },
        })
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        // A forked child may have the socket too.
        if self.program == std::process::id() {
            _ = self.socket.shutdown(std::net::Shutdown::Both);
        }
    }
}

/// A slot whose turn is this thread's between calls.
pub(super) struct Conversation<'link> {
    link: &'link Link,
    slot: &'link Slot,
}

impl Conversation<'_> {
    /// The payload must fit a slot.
    pub(super) fn ask(&mut self, message: Message, payload: &[u8]) -> Result<Message> {
        // SAFETY: the turn is ours until the bell is rung, and again once the answer has come or the helper has gone.
        unsafe {
            self.slot.send(&self.slot.to_helper, message, payload);
            while !self.slot.to_program.wait(PATIENCE) {
                self.link.expect_helper()?;
            }
            Ok(self.slot.message())
        }
    }

    pub(super) fn payload(&self, bytes: usize) -> &[u8] {
        // SAFETY: the turn is ours until the next call of `ask`, which this borrow rules out.
        unsafe { self.slot.payload(bytes) }
    }
}

/// Beside the file that this code is in, unless the user says otherwise.
fn helper_path() -> PathBuf {
    let own = needs::library_of(helper_path as *const () as usize).map(|(path, _)| path.canonicalize().unwrap_or(path));
    let named = std::env::var_os(HELPER_SETTING).filter(|path| !path.is_empty());
    named.map(PathBuf::from).or(own.map(|own| own.with_file_name(HELPER))).unwrap_or_else(|| HELPER.into())
}

fn spawn(path: &std::path::Path, region: &Region, file: &File) -> io::Result<UnixStream> {
    let (mut ours, theirs) = UnixStream::pair()?;
    let descriptor = file.as_raw_fd();
    let mut command = Command::new(path);
    command.env(super::helper::MEETING, format!("{} {descriptor} {}", std::process::id(), region.start));
    // Tools watch the program, and would take the helper for a second one.
    command.env_remove("OFFLOAD_TOOLS").env("OMP_TOOL", "disabled").stdin(OwnedFd::from(theirs));
    // It leaves a child to do the work, which the program's own calls of `wait` cannot meet.
    _ = command.spawn()?.wait();
    drop(command);
    ours.read_exact(&mut [0]).map_err(|_| io::Error::other("it ended without answering"))?;
    Ok(ours)
}

//! Starts the helper process, and carries requests to it.

use super::channel::{Message, SLOTS, Slot};
use super::helper::Meeting;
use super::lifeline::ProgramLifeline;
use super::needs;
use super::region::Region;
use crate::sync::{Condvar, Mutex, lock, wait};
use crate::{DeviceId, Error, Result};
use host_process::descriptor::above_standard;
use host_process::fork::Generation;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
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
    _lifeline: ProgramLifeline,
    generation: Generation,
    idle_slots: Mutex<Vec<usize>>,
    has_idle_slot: Condvar,
}

impl Link {
    pub(super) fn start(device: DeviceId) -> Result<Self> {
        let path = helper_path();
        let (region, _lifeline) = above_standard(|| spawn(&path)).map_err(|error| Error::NoHelper {
            device,
            path: path.into(),
            reason: error.to_string().into(),
        })?;
        let (idle_slots, has_idle_slot) = Default::default();
        Ok(Self { device, region, _lifeline, generation: Generation::current(), idle_slots, has_idle_slot })
    }

    /// A forked child shares its parent's device memory, and must not touch it.
    pub(super) fn expect_own(&self) -> Result<()> {
        if self.generation.is_current() { Ok(()) } else { Err(Error::Forked { device: self.device }) }
    }

    /// Lends `work` a slot of its own.
    pub(super) fn converse<T>(&self, work: impl FnOnce(&mut Conversation<'_>) -> Result<T>) -> Result<T> {
        self.expect_own()?;
        let index = self.take_slot();
        let slot = &self.region.channel().slots[index];
        let outcome = work(&mut Conversation { link: self, slot });
        lock(&self.idle_slots).push(index);
        self.has_idle_slot.notify_one();
        outcome
    }

    fn take_slot(&self) -> usize {
        let (mut idle, channel) = (lock(&self.idle_slots), self.region.channel());
        loop {
            if let Some(index) = idle.pop() {
                return index;
            }
            if channel.served.load(Ordering::Relaxed) < SLOTS {
                let index = channel.served.fetch_add(1, Ordering::Relaxed);
                // If the helper is gone, the wait for its answer says so.
                channel.more_served.ring();
                return index;
            }
            idle = wait(&self.has_idle_slot, idle);
        }
    }

    fn expect_helper(&self) -> Result<()> {
        if self.region.channel().helper.is_held() {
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

/// The descriptors are open only until the helper has answered.
fn spawn(path: &std::path::Path) -> io::Result<(Region, ProgramLifeline)> {
    let ((region, backing), (lifeline, lifeline_file)) = (Region::create()?, ProgramLifeline::create()?);
    let (mut ours, theirs) = UnixStream::pair()?;
    let mut command = Command::new(path);
    command.env(Meeting::VARIABLE, Meeting::describe(&region, &backing, &lifeline_file));
    // Tools watch the program, and would take the helper for a second one.
    command.env_remove("OFFLOAD_TOOLS").env("OMP_TOOL", "disabled").stdin(OwnedFd::from(theirs));
    // It leaves a child to do the work, which the program's own calls of `wait` cannot meet.
    _ = command.spawn()?.wait();
    drop(command);
    ours.read_exact(&mut [0]).map_err(|_| io::Error::other("it ended without answering"))?;
    Ok((region, lifeline))
}

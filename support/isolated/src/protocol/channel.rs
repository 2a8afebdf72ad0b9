//! The messages between the program and its helper, and the slots in shared memory that carry them.

use super::lifeline::HelperLifeline;
use super::watch::{Access, Verdict};
use host_process::arch;
use host_process::futex::{self, Sharing};
use host_process::thread::poll_for;
use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

/// How many requests can be under way at once. Each has a thread in the helper.
const SLOTS: usize = 128;
/// The most data that one message carries.
pub const PAYLOAD_BYTES: usize = 64 << 10;

/// How long a thread polls for an answer before it sleeps.
const POLL_TIME: Duration = Duration::from_micros(50);
/// The same between traps. A single step fits in it, and what does not is most often much longer.
const TRAP_POLL_TIME: Duration = Duration::from_micros(20);
/// A poll that takes this long has given its time slice to another process.
const LOST_SLICE: Duration = Duration::from_micros(700);
/// For how many traps a thread then sleeps at once. A sleeper gets the processor back as soon as it is woken.
const UNPOLLED_TRAPS: u32 = 1000;

/// The start of the shared memory. All zeros is a valid value.
#[repr(C)]
pub struct Channel {
    pub(crate) slots: [Slot; SLOTS],
    /// How many of the slots the program has opened. The helper starts a thread for each.
    pub(crate) open_slots: AtomicUsize,
    pub(crate) slot_opened: Doorbell,
    pub(crate) helper: HelperLifeline,
    /// The signal that ended the helper, if it caught one, and the address that it was about.
    pub(crate) last_signal: AtomicI32,
    pub(crate) last_address: AtomicUsize,
}

impl Channel {
    /// Makes the helper serve one more slot, and gives its index. `None` if all are open. One thread calls it at a time.
    pub fn open_slot(&self) -> Option<usize> {
        let index = self.open_slots.load(Ordering::Relaxed);
        if index == SLOTS {
            return None;
        }
        self.open_slots.store(index + 1, Ordering::Relaxed);
        // If the helper is gone, the wait for its answer says so.
        self.slot_opened.ring();
        Some(index)
    }

    /// The slot with an index that [`open_slot`](Self::open_slot) gave.
    pub fn slot(&self, index: usize) -> &Slot {
        &self.slots[index]
    }
}

/// One request and its answers. The sides take turns: the one that rang last must not touch the message or payload.
#[repr(C, align(128))]
pub struct Slot {
    pub(crate) to_helper: Doorbell,
    pub(crate) to_program: Doorbell,
    /// That of the thread which sent the request.
    pub(crate) float_mode: UnsafeCell<arch::FloatMode>,
    message: UnsafeCell<Message>,
    payload: UnsafeCell<[u8; PAYLOAD_BYTES]>,
}

// SAFETY: the doorbells hand the cells from one thread to the other.
unsafe impl Sync for Slot {}

/// A request or an answer. Where it has a field `bytes`, that is the payload's length. It holds no Rust pointer.
#[derive(Clone, Copy)]
#[repr(C)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the fields are described with their variant")]
pub enum Message {
    /// The request has been carried out.
    Done,
    /// A load has failed. The payload has the reason.
    Failed { bytes: usize },
    /// Load the image that is in device memory at `image`. The payload lists its [dependencies](super::dependencies).
    Load { image: usize, image_bytes: usize, bytes: usize },
    /// It is loaded at `base`. The payload has the path by which it can be read.
    Loaded { handle: usize, base: usize, bytes: usize },
    /// Unload an image.
    Unload { handle: usize },
    /// Call a kernel. The payload has the arguments.
    Launch { function: usize, bytes: usize, mode: LaunchMode },
    /// Answer with a copy of the helper's private memory, where an image's variables are.
    Read { from: usize, bytes: usize },
    /// Copy the payload to the helper's private memory.
    Write { to: usize, bytes: usize },
    /// A watched kernel has faulted, and waits for a verdict.
    Trapped(Access),
    /// The program's answer to that.
    Judged(Verdict),
    /// Like `Launch`, for an [`ArrayFunction`].
    LaunchWithArray { function: usize, bytes: usize, mode: LaunchMode },
    /// Load a library, which the payload names as a [dependency](super::dependencies), and find its function.
    Locate { bytes: usize },
    /// The function's address in the helper.
    Located { function: usize },
    /// Call a [`HelperFunction`]. The payload has its words.
    Call { function: usize, bytes: usize },
    /// What it has returned.
    Returned(usize),
    /// Move a variable's pages to shared memory. The answer is `Done` for a constant, and `Failed` if there is no room.
    Share { start: usize, end: usize },
    /// Where the variable's bytes are in device memory.
    Shared { at: usize },
}

/// How a function that runs on the host's processors takes the words of its launch.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum ArgumentForm {
    /// One parameter for each.
    Separate,
    /// It is an [`ArrayFunction`].
    Array,
}

/// A function that takes the words of its launch as an array.
pub type ArrayFunction = unsafe extern "C" fn(arguments: *const usize, count: usize);

/// A function that the helper calls for the program. It is no kernel, and must not use device memory.
pub type HelperFunction = unsafe extern "C" fn(words: *const usize, count: usize) -> usize;

impl ArgumentForm {
    /// # Safety
    /// The code at `function` must have this form, and be sound to run with these arguments.
    #[inline]
    pub unsafe fn call(self, function: usize, arguments: &[usize]) {
        // SAFETY: the caller's promise is the one needed.
        unsafe {
            match self {
                Self::Separate => arch::call(function, arguments.as_ptr(), arguments.len()),
                Self::Array => {
                    std::mem::transmute::<usize, ArrayFunction>(function)(arguments.as_ptr(), arguments.len())
                }
            }
        }
    }
}

/// Whether a kernel's accesses to device memory are reported.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub enum LaunchMode {
    /// It can use all of device memory.
    Unwatched,
    /// It starts with all of it protected, and each fault goes to the program.
    Watched,
}

impl Slot {
    /// # Safety
    /// It must be this side's turn, and `payload` must fit.
    pub(crate) unsafe fn send(&self, doorbell: &Doorbell, message: Message, payload: &[u8]) {
        // SAFETY: the caller has the turn.
        unsafe {
            (&mut *self.payload.get())[..payload.len()].copy_from_slice(payload);
            self.message.get().write(message);
        }
        let own = if std::ptr::eq(doorbell, &self.to_helper) { &self.to_program } else { &self.to_helper };
        own.is_about_a_trap.store(matches!(message, Message::Trapped(_) | Message::Judged(_)), Ordering::Relaxed);
        doorbell.ring();
    }

    /// # Safety
    /// It must be this side's turn.
    pub(crate) unsafe fn message(&self) -> Message {
        // SAFETY: the caller has the turn.
        unsafe { *self.message.get() }
    }

    /// The start of the last message's payload.
    ///
    /// # Safety
    /// It must be this side's turn for as long as the result is used.
    pub unsafe fn payload(&self, bytes: usize) -> &[u8] {
        // SAFETY: the caller has the turn.
        unsafe { &(&*self.payload.get())[..bytes] }
    }
}

/// Wakes one thread of the other process, with no system call if that is still polling.
#[repr(C)]
pub(crate) struct Doorbell {
    state: AtomicU32,
    /// Only the side that waits uses this and the next.
    unpolled_traps: AtomicU32,
    /// Whether that side's last message was a trap or a verdict.
    is_about_a_trap: AtomicBool,
}

impl Doorbell {
    const QUIET: u32 = 0;
    const RUNG: u32 = 1;
    const SLEEPING: u32 = 2;

    pub(crate) fn ring(&self) {
        if self.state.swap(Self::RUNG, Ordering::Release) == Self::SLEEPING {
            futex::wake_all(&self.state, Sharing::Shared);
        }
    }

    pub(crate) fn wait_forever(&self) {
        while !self.wait(Duration::from_secs(3600)) {}
    }

    /// Gives whether it rang. It may give up sooner than `timeout`.
    pub(crate) fn wait(&self, timeout: Duration) -> bool {
        if !self.is_about_a_trap.load(Ordering::Relaxed) {
            self.poll(POLL_TIME);
        } else if let Some(left) = self.unpolled_traps.load(Ordering::Relaxed).checked_sub(1) {
            self.unpolled_traps.store(left, Ordering::Relaxed);
        } else {
            let start = Instant::now();
            self.poll(TRAP_POLL_TIME);
            if start.elapsed() > LOST_SLICE {
                self.unpolled_traps.store(UNPOLLED_TRAPS, Ordering::Relaxed);
            }
        }
        if self.state.compare_exchange(Self::QUIET, Self::SLEEPING, Ordering::Relaxed, Ordering::Relaxed)
            != Err(Self::RUNG)
        {
            futex::wait(&self.state, Self::SLEEPING, timeout, Sharing::Shared);
        }
        self.state.compare_exchange(Self::RUNG, Self::QUIET, Ordering::Acquire, Ordering::Relaxed).is_ok()
    }

    fn poll(&self, limit: Duration) {
        let has_rung = || self.state.load(Ordering::Acquire) == Self::RUNG;
        let spin = || {
            (0..64).any(|_| {
                std::hint::spin_loop();
                has_rung()
            })
        };
        poll_for(limit, || self.state.load(Ordering::Relaxed) != Self::QUIET || spin());
    }
}

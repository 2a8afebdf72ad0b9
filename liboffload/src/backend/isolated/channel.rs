//! What the program and its helper say to each other, in the memory that they share.

use super::lifeline::HelperLifeline;
use super::watch::{Access, Verdict};
use crate::sync::poll_for;
use host_process::futex::{self, Sharing};
use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicI32, AtomicU32, AtomicUsize, Ordering};
use std::time::Duration;

/// How many requests can be under way at once. Each has a thread in the helper.
pub(super) const SLOTS: usize = 128;
pub(super) const PAYLOAD_BYTES: usize = 64 << 10;

/// How long a thread looks for an answer before it sleeps.
const EAGER_FOR: Duration = Duration::from_micros(50);

/// The start of the shared memory. All zeros is a valid value.
#[repr(C)]
pub(super) struct Channel {
    pub(super) slots: [Slot; SLOTS],
    /// How many of the slots are to have a thread, and what tells the helper that this has grown.
    pub(super) served: AtomicUsize,
    pub(super) more_served: Bell,
    pub(super) helper: HelperLifeline,
    /// The signal that ended the helper, if it caught one, and the address that it was about.
    pub(super) last_signal: AtomicI32,
    pub(super) last_address: AtomicUsize,
}

/// One request and its answers. Whoever rang last must leave the message and the payload alone.
#[repr(C, align(128))]
pub(super) struct Slot {
    pub(super) to_helper: Bell,
    pub(super) to_program: Bell,
    message: UnsafeCell<Message>,
    payload: UnsafeCell<[u8; PAYLOAD_BYTES]>,
}

// SAFETY: the bells hand the cells from one thread to the other.
unsafe impl Sync for Slot {}

/// Both sides are built from the same source, and it holds no pointer.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) enum Message {
    Done,
    /// The payload has the reason.
    Failed {
        bytes: usize,
    },
    /// The image is in device memory, and the payload lists what it needs; see `Needs`.
    Load {
        image: usize,
        image_bytes: usize,
        bytes: usize,
    },
    /// The payload has the path by which the image can be read.
    Loaded {
        handle: usize,
        base: usize,
        bytes: usize,
    },
    Unload {
        handle: usize,
    },
    /// The payload has the arguments.
    Launch {
        function: usize,
        bytes: usize,
        guard: Guard,
    },
    /// Between the payload and the helper's private memory, where an image's variables are.
    Read {
        from: usize,
        bytes: usize,
    },
    Write {
        to: usize,
        bytes: usize,
    },
    Trapped(Access),
    Judged(Verdict),
}

/// Whether a kernel starts with device memory open to it.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub(super) enum Guard {
    Open,
    Watched,
}

impl Slot {
    /// # Safety
    /// It must be this side's turn, and `payload` must fit.
    pub(super) unsafe fn send(&self, bell: &Bell, message: Message, payload: &[u8]) {
        // SAFETY: the caller has the turn.
        unsafe {
            (&mut *self.payload.get())[..payload.len()].copy_from_slice(payload);
            self.message.get().write(message);
        }
        bell.ring();
    }

    /// # Safety
    /// It must be this side's turn.
    pub(super) unsafe fn message(&self) -> Message {
        // SAFETY: the caller has the turn.
        unsafe { *self.message.get() }
    }

    /// # Safety
    /// It must be this side's turn for as long as the result is used.
    pub(super) unsafe fn payload(&self, bytes: usize) -> &[u8] {
        // SAFETY: the caller has the turn.
        unsafe { &(&*self.payload.get())[..bytes] }
    }
}

/// Wakes one thread of the other process, with no system call if that is still looking.
#[repr(transparent)]
pub(super) struct Bell(AtomicU32);

impl Bell {
    const QUIET: u32 = 0;
    const RUNG: u32 = 1;
    const SLEEPING: u32 = 2;

    pub(super) fn ring(&self) {
        if self.0.swap(Self::RUNG, Ordering::Release) == Self::SLEEPING {
            futex::wake_all(&self.0, Sharing::Shared);
        }
    }

    /// Gives whether it rang. It may give up sooner than `patience`.
    pub(super) fn wait(&self, patience: Duration) -> bool {
        let has_rung = || self.0.load(Ordering::Acquire) == Self::RUNG;
        let spin = || (0..64).any(|_| (std::hint::spin_loop(), has_rung()).1);
        poll_for(EAGER_FOR, || self.0.load(Ordering::Relaxed) != Self::QUIET || spin());
        if self.0.compare_exchange(Self::QUIET, Self::SLEEPING, Ordering::Relaxed, Ordering::Relaxed) != Err(Self::RUNG)
        {
            futex::wait(&self.0, Self::SLEEPING, patience, Sharing::Shared);
        }
        self.0.compare_exchange(Self::RUNG, Self::QUIET, Ordering::Acquire, Ordering::Relaxed).is_ok()
    }
}

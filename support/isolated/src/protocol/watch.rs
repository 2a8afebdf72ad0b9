//! Lets a caller decide, access by access, what a kernel on an isolated device may touch.

use std::path::Path;

/// What an instruction does with memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum Effect {
    /// It reads.
    Read,
    /// It writes.
    Write,
    /// It writes something that depends on what it read.
    Update,
}

/// A kernel's access to a page that is protected.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Access {
    /// An address in the page that is protected.
    pub fault: usize,
    /// The first byte that the instruction touches, or `fault` if that is unknown.
    pub address: usize,
    /// How many bytes it touches; 0 if that is unknown, as for a masked one.
    pub bytes: usize,
    /// What it does with them.
    pub effect: Effect,
    /// The instruction's address in the helper.
    pub instruction: usize,
    /// Whether [`Verdict::Step`] is possible.
    pub can_step: bool,
}

/// What becomes of an [`Access`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
#[expect(missing_docs, reason = "the fields are described with their variant")]
pub enum Verdict {
    /// Carry out this one instruction, and leave the page protected.
    Step,
    /// Let the kernel read the whole pages from `start` to `end`, and no longer write them.
    OpenForReading { start: usize, end: usize },
    /// Let it read and write them.
    Open { start: usize, end: usize },
    /// End the kernel, and the device with it.
    Stop,
}

impl Verdict {
    /// Opens nothing. The helper waits for a debugger, and then tries the instruction again.
    pub const DEBUG: Self = Self::Open { start: 0, end: 0 };
}

/// Where an instruction is, in an image that is loaded.
#[derive(Clone, Copy, Debug)]
pub struct CodePlace<'a> {
    /// The image can be read here until the verdict is given.
    pub image: &'a Path,
    /// The instruction's address, relative to the image's load address.
    pub offset: usize,
}

/// Judges a kernel's accesses, one at a time, on the thread that launched it. The place is `None` in a library.
pub type Watcher<'a> = dyn FnMut(&Access, Option<CodePlace<'_>>) -> Verdict + 'a;

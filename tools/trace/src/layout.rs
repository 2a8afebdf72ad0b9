//! The headers of the file and of its chunks. The writer keeps them mapped, so what changes in them is atomic.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

#[cfg(not(target_endian = "little"))]
compile_error!("the headers are little-endian, and are used in place");

/// Like PNG's, it is not valid text, and a transfer in text mode changes it.
pub(crate) const MAGIC: [u8; 8] = *b"\x89OFLTRC\n";
/// The format that this release writes. It changes only when an older reader would get a trace wrong.
pub const VERSION: u32 = 1;
/// No chunk holds more.
pub(crate) const MAX_CHUNK: u32 = 1 << 20;

/// How far the recording got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// The process is running, or it ended without running its destructors.
    Unfinished = 0,
    /// It reached the end of the process.
    Finished = 1,
}

/// How the process ended, as its parent saw it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// With this status.
    Exited(u8),
    /// By this signal.
    Killed(u8),
}

impl Ending {
    pub(crate) fn code(self) -> u32 {
        match self {
            Self::Exited(status) => 0x100 | u32::from(status),
            Self::Killed(signal) => 0x200 | u32::from(signal),
        }
    }

    pub(crate) fn from_code(code: u32) -> Option<Self> {
        match code >> 8 {
            1 => Some(Self::Exited(code as u8)),
            2 => Some(Self::Killed(code as u8)),
            _ => None,
        }
    }
}

#[derive(Default)]
#[repr(C)]
pub(crate) struct FileHeader {
    pub(crate) magic: [u8; 8],
    pub(crate) version: u32,
    pub(crate) state: AtomicU32,
    /// The end of the last whole chunk.
    pub(crate) length: AtomicU64,
    pub(crate) lost: AtomicU64,
    /// The `f64` for the nanoseconds in a tick.
    pub(crate) tick: AtomicU64,
    /// The `errno` that stopped the recording.
    pub(crate) failure: AtomicU32,
    pub(crate) ending: u32,
    /// When the parent last knew the process to be alive, by `CLOCK_MONOTONIC`, or 0.
    pub(crate) last_alive: u64,
    /// When the parent started the command that the process is part of, by `CLOCK_MONOTONIC`, or 0.
    pub(crate) launched: u64,
}

/// The kinds of chunk.
pub(crate) const DEFINITIONS: u32 = 1;
pub(crate) const SEALED: u32 = 2;
pub(crate) const LIVE: u32 = 3;

#[derive(Default)]
#[repr(C)]
pub(crate) struct ChunkHeader {
    pub(crate) kind: u32,
    /// The bytes up to the next chunk, a multiple of 8.
    pub(crate) capacity: u32,
    pub(crate) stream: u32,
    /// Of the three fields above.
    header_checksum: u32,
    pub(crate) sequence: AtomicU32,
    pub(crate) used: AtomicU32,
    /// The low half is how many bytes have a checksum, and the high half the checksum, so both change at once.
    pub(crate) seal: AtomicU64,
}

impl ChunkHeader {
    pub(crate) fn new(kind: u32, stream: u32, capacity: usize) -> Self {
        let header = Self { kind, capacity: capacity.next_multiple_of(8) as u32, stream, ..Self::default() };
        Self { header_checksum: header.own_checksum(), ..header }
    }

    fn own_checksum(&self) -> u32 {
        crc32fast::hash([self.kind, self.capacity, self.stream].map(u32::to_le_bytes).as_flattened())
    }

    pub(crate) fn is_intact(&self) -> bool {
        // A fuzzer would get nowhere if it had to guess checksums.
        self.header_checksum == self.own_checksum() || cfg!(fuzzing)
    }

    pub(crate) fn seal(&self, payload: &[u8]) {
        self.seal.store(payload.len() as u64 | u64::from(crc32fast::hash(payload)) << 32, Ordering::Release);
    }
}

/// Whether the part of `payload` that a [`ChunkHeader::seal`] covers matches its checksum.
pub(crate) fn matches_seal(payload: &[u8], seal: u64) -> bool {
    let sealed = payload.get(..seal as u32 as usize);
    sealed.is_some_and(|sealed| crc32fast::hash(sealed) == (seal >> 32) as u32) || cfg!(fuzzing)
}

/// # Safety
/// The type must have no padding, and be valid whatever its bytes are.
pub(crate) unsafe trait Plain: Default {
    fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the implementer guarantees it, and the borrow is exclusive.
        unsafe { std::slice::from_raw_parts_mut(std::ptr::from_mut(self).cast(), size_of::<Self>()) }
    }
}

// SAFETY: they hold only integers, and their sizes below leave no room for padding.
unsafe impl Plain for FileHeader {}
// SAFETY: as above.
unsafe impl Plain for ChunkHeader {}

const _: () = assert!(size_of::<FileHeader>() == 64 && size_of::<ChunkHeader>() == 32);

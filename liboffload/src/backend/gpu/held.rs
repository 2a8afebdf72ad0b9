//! Copies that a stream has accepted and not yet given to the driver.
//!
//! A driver takes microseconds for a copy of any size. A stream whose owner is about to wait therefore holds small ones
//! until its next other command or a wait, and then issues them in as few calls as it can.

use super::issue::{MAX_STAGED_BYTES, host_address};
use crate::DeviceId;
use crate::backend::Command;
use std::mem::MaybeUninit;
use std::ops::Range;

// At any of these the stream issues what it holds and waits, which bounds this list and the pinned memory.
const MAX_PIECES: usize = 16 << 10;
const MAX_BYTES: usize = 32 << 20;
const MAX_DATA_BYTES: usize = 256 << 10;

/// The bytes of a held write are copied twice on the host.
const MAX_WRITE_BYTES: usize = 16 << 10;
/// A large copy is held only if its holes cut it into parts that are no larger than this on average.
const MAX_AVERAGE_PART_BYTES: usize = 16 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Up,
    Down,
    /// Both ends are on the stream's device.
    Within,
}

/// When a piece's source is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reading {
    /// At any time until it has run.
    Late,
    /// As it was held, into [`Held::data`].
    Done,
}

/// One contiguous copy.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub(super) to: usize,
    /// For bytes in [`Held::data`], their offset until [`Held::contents`] is called.
    pub(super) from: usize,
    pub(super) bytes: usize,
    /// Its place in pinned memory, once it has one.
    pub(super) staged: Option<usize>,
    /// Its place among the held ones.
    pub(super) order: u32,
    /// How many bytes before an upload's destination mean nothing, and may be overwritten.
    pub(super) padding: u8,
    pub(super) direction: Direction,
    pub(super) reading: Reading,
}

impl Piece {
    /// All of `command`, and the holes in that, if it is worth holding.
    pub(super) fn of<'c>(command: &'c Command<'_>, device: DeviceId) -> Option<(Self, &'c [Range<usize>])> {
        let whole = |to, from, bytes, direction, reading| Self {
            to,
            from,
            bytes,
            staged: None,
            order: 0,
            padding: 0,
            direction,
            reading,
        };
        match *command {
            Command::Copy { to, from, bytes, ref holes } if has_small_parts(bytes, holes) => {
                let direction = match (host_address(to), host_address(from)) {
                    (None, Some(_)) => Direction::Up,
                    (Some(_), None) => Direction::Down,
                    _ if command.stays_on(device) => Direction::Within,
                    _ => return None,
                };
                Some((whole(to.address(), from.address(), bytes, direction, Reading::Late), holes))
            }
            Command::Write { to, ref data, ref holes } if data.len() <= MAX_WRITE_BYTES => {
                Some((whole(to.0, data.as_ptr().expose_provenance(), data.len(), Direction::Up, Reading::Done), holes))
            }
            _ => None,
        }
    }

    pub(super) fn part(self, offsets: Range<usize>) -> Self {
        Self { to: self.to + offsets.start, from: self.from + offsets.start, bytes: offsets.len(), ..self }
    }

    /// Where an upload or a download starts on the device.
    pub(super) fn on_device(&self) -> usize {
        if self.direction == Direction::Down { self.from } else { self.to }
    }
}

fn has_small_parts(bytes: usize, holes: &[Range<usize>]) -> bool {
    bytes <= MAX_STAGED_BYTES
        || bytes / (holes.len() + 1) <= MAX_AVERAGE_PART_BYTES
            && crate::backend::solid_parts(bytes, holes).all(|part| part.len() <= MAX_STAGED_BYTES)
}

/// A stream's held pieces, in the order of submission.
#[derive(Default)]
pub(super) struct Held {
    pieces: Vec<Piece>,
    data: Vec<MaybeUninit<u8>>,
    bytes: usize,
    /// The position of the first piece's command.
    first_position: Option<u64>,
}

impl Held {
    pub(super) fn first_position(&self) -> Option<u64> {
        self.first_position
    }

    pub(super) fn is_full(&self) -> bool {
        self.pieces.len() >= MAX_PIECES || self.bytes >= MAX_BYTES || self.data.len() >= MAX_DATA_BYTES
    }

    /// # Safety
    /// A source that is to be read at once must be readable.
    pub(super) unsafe fn add(&mut self, position: u64, mut piece: Piece) {
        if piece.reading == Reading::Done {
            let source = std::ptr::with_exposed_provenance(std::mem::replace(&mut piece.from, self.data.len()));
            // SAFETY: the caller vouches for the source.
            self.data.extend_from_slice(unsafe { std::slice::from_raw_parts(source, piece.bytes) });
        }
        self.first_position.get_or_insert(position);
        self.bytes += piece.bytes;
        self.pieces.push(Piece { order: self.pieces.len() as u32, ..piece });
    }

    /// See [`Gather::note_padding`](crate::backend::Gather::note_padding).
    pub(super) fn note_padding(&mut self, address: usize, bytes: u8) {
        if let Some(last) = self.pieces.last_mut().filter(|last| last.direction == Direction::Up && last.to == address)
        {
            last.padding = bytes;
        }
    }

    /// The pieces, each with its source's address. [`Self::clear`] must be the next call.
    pub(super) fn contents(&mut self) -> &mut [Piece] {
        let data = self.data.as_ptr().expose_provenance();
        self.pieces.iter_mut().filter(|piece| piece.reading == Reading::Done).for_each(|piece| piece.from += data);
        &mut self.pieces
    }

    pub(super) fn clear(&mut self) {
        self.pieces.clear();
        self.data.clear();
        (self.bytes, self.first_position) = (0, None);
    }
}

//! Gives held copies to the driver in few calls.
//!
//! Neighbours on the device go through pinned memory as one copy, and so do rows at even distances. An upload covers no
//! device bytes but its pieces' and their padding. A download may read what lies between its pieces, and the host takes
//! only those from it. No call spans two of the driver's allocations, even if they touch.

use super::api::{Api, output};
use super::context::STAGING_BYTES;
use super::held::{Direction, Piece, Reading};
use super::issue::Issuer;
use super::rows::Rows;
use super::spans::{self, Calls, MIN_ROWS, Span};
use crate::Result;
use std::ops::Range;
use std::ptr::{self, with_exposed_provenance_mut as at};

/// How much is gathered at a time. With the bytes between them, the pieces of one call then fit in a staging block.
const CHUNK_BYTES: usize = STAGING_BYTES / 2;
/// Rows of at least this width go straight to the driver if they fill a chunk, as any large copy does.
const MIN_DIRECT_WIDTH: usize = 512;
/// Fewer uploads than this do not repay a wait for the program's own work.
const MIN_PIECES_FOR_WAIT: usize = 4;
/// The driver is asked about memory that is not the runtime's once for this many pieces, and a few times at most.
const PIECES_PER_QUESTION: usize = 8;
const MAX_QUESTIONS: usize = 4;

pub(super) struct Gatherer<'a, 'i> {
    issuer: &'a mut Issuer<'i>,
    /// The position at which the downloads count as issued.
    position: u64,
    /// The allocation that was last looked up.
    allocation: Range<usize>,
    questions_left: usize,
}

// The functions here are unsafe as `Stream::submit` is: the pieces' addresses must be valid until they have run.
impl<'a, 'i> Gatherer<'a, 'i> {
    /// Stops at the first failure. `spans` is working memory.
    pub(super) unsafe fn issue(
        issuer: &'a mut Issuer<'i>,
        position: u64,
        pieces: &mut [Piece],
        spans: &mut Vec<Span>,
    ) -> Result<()> {
        let questions_left = MAX_QUESTIONS.min(pieces.len() / PIECES_PER_QUESTION);
        let mut gatherer = Self { issuer, position, allocation: 0..0, questions_left };
        // SAFETY: the caller vouches for the pieces.
        pieces.chunk_by_mut(|one, next| one.direction == next.direction).try_for_each(|pieces| unsafe {
            match pieces[0].direction {
                Direction::Within => gatherer.copy_within(pieces),
                Direction::Up if gatherer.issuer.follows_program => gatherer.upload_after_program(pieces, spans),
                direction => gatherer.transfer(direction, pieces, spans),
            }
        })
    }

    unsafe fn copy_within(&mut self, mut pieces: &[Piece]) -> Result<()> {
        while !pieces.is_empty() {
            let rows = self.rows_as_they_lie(pieces);
            let [to, from] = rows.hulls();
            // SAFETY: the caller vouches for the rows. If a row may be another's source, they keep their order.
            unsafe {
                if to.end <= from.start || from.end <= to.start {
                    self.copy_rows(Direction::Within, &rows)
                } else {
                    self.copy_each_row(Direction::Within, &rows)
                }
            }?;
            pieces = &pieces[rows.count()..];
        }
        Ok(())
    }

    /// The host may read a source only when the program's work, which may be writing it, has finished.
    unsafe fn upload_after_program(&mut self, pieces: &mut [Piece], spans: &mut Vec<Span>) -> Result<()> {
        // SAFETY: the caller vouches for the pieces.
        unsafe {
            if pieces.iter().any(|piece| piece.reading == Reading::Late) {
                if pieces.len() < MIN_PIECES_FOR_WAIT {
                    return pieces.chunks_mut(1).try_for_each(|one| match one[0] {
                        Piece { reading: Reading::Done, .. } => self.stage(Direction::Up, one, spans),
                        Piece { to, from, bytes, .. } => {
                            self.copy_rows(Direction::Up, &Rows::single([to, from], bytes))
                        }
                    });
                }
                self.issuer.await_stream()?;
            }
            self.transfer(Direction::Up, pieces, spans)
        }
    }

    /// Takes the pieces in order, a chunk or a large rectangle at a time.
    unsafe fn transfer(&mut self, direction: Direction, pieces: &mut [Piece], spans: &mut Vec<Span>) -> Result<()> {
        let (mut first, mut next, mut bytes, mut searched) = (0, 0, 0, 0);
        // SAFETY: the caller vouches for the pieces.
        unsafe {
            while let Some(&piece) = pieces.get(next) {
                if next >= searched && piece.bytes >= MIN_DIRECT_WIDTH {
                    let rows = self.rows_as_they_lie(&pieces[next..]);
                    searched = next + rows.count();
                    if rows.bytes() > CHUNK_BYTES && rows.count() >= MIN_ROWS {
                        self.stage(direction, &mut pieces[first..next], spans)?;
                        (first, bytes) = (next, 0);
                        // Staged bytes reach the host later, and must not overwrite these.
                        if direction == Direction::Up || !self.issuer.staging.has_download_in(&rows.hulls()[0]) {
                            self.copy_rows(direction, &rows)?;
                            (first, next) = (searched, searched);
                            continue;
                        }
                    }
                }
                if bytes + piece.bytes > CHUNK_BYTES {
                    self.stage(direction, &mut pieces[first..next], spans)?;
                    (first, bytes) = (next, 0);
                }
                (next, bytes) = (next + 1, bytes + piece.bytes);
            }
            self.stage(direction, &mut pieces[first..], spans)
        }
    }

    /// The first pieces, as far as they are rows at both ends.
    fn rows_as_they_lie(&mut self, pieces: &[Piece]) -> Rows {
        let Piece { to, from, bytes, direction, .. } = pieces[0];
        let single = Rows::single([to, from], bytes);
        if pieces.get(1).is_none_or(|second| second.bytes != bytes) {
            return single;
        }
        let to_end = if direction == Direction::Down { usize::MAX } else { self.allocation_end(to) };
        let from_end = if direction == Direction::Up { usize::MAX } else { self.allocation_end(from) };
        let fits = |piece: &&Piece| {
            piece.reading == Reading::Late && piece.to + piece.bytes <= to_end && piece.from + piece.bytes <= from_end
        };
        Rows::find(|index| pieces.get(index).filter(fits).map(|piece| ([piece.to, piece.from], piece.bytes)))
            .unwrap_or(single)
    }

    /// Takes one chunk through pinned memory.
    unsafe fn stage(&mut self, direction: Direction, pieces: &mut [Piece], spans: &mut Vec<Span>) -> Result<()> {
        spans::list(pieces, spans);
        let (mut rest, mut outcome) = (&spans[..], Ok(()));
        while !rest.is_empty() && outcome.is_ok() {
            let end = if rest.len() > 1 { self.allocation_end(rest[0].device.start) } else { 0 };
            let in_allocation = rest.partition_point(|span| span.device.end <= end).max(1);
            let calls = Calls::first(direction, &rest[..in_allocation]);
            // SAFETY: the caller vouches for the pieces.
            outcome =
                calls.each().try_for_each(|(rows, spans)| unsafe { self.stage_call(direction, rows, spans, pieces) });
            rest = &rest[calls.spans.len()..];
        }
        if direction == Direction::Down {
            // Two may have the same destination.
            pieces.sort_unstable_by_key(|piece| piece.order);
            for &Piece { to, staged, bytes, .. } in &*pieces {
                if let Some(staged) = staged {
                    self.issuer.staging.add_download(self.position, to, staged, bytes, &[]);
                }
            }
        }
        outcome
    }

    /// Makes one of [`Calls::each`].
    unsafe fn stage_call<'s>(
        &mut self,
        direction: Direction,
        mut rows: Rows,
        spans: impl Iterator<Item = &'s Span> + Clone,
        pieces: &mut [Piece],
    ) -> Result<()> {
        let (device_end, host_end) = if direction == Direction::Up { (0, 1) } else { (1, 0) };
        rows.starts[host_end] = self.issuer.reserve(rows.bytes())?;
        let place = |pieces: &mut [Piece]| {
            for (index, span) in spans.clone().enumerate() {
                let row = rows.row(index % rows.count());
                for piece in &mut pieces[span.pieces.clone()] {
                    piece.staged = Some(row[host_end] + (piece.on_device() - row[device_end]));
                }
            }
        };
        if direction == Direction::Down {
            // SAFETY: the caller vouches for the pieces, and what is between them is in the same allocation.
            return unsafe { self.copy_rows(direction, &rows) }.map(|()| place(pieces));
        }
        place(pieces);
        for span in spans {
            // A pointer that is attached comes after the copy of its struct.
            let overlapping = &mut pieces[span.pieces.clone()];
            overlapping.sort_unstable_by_key(|piece| piece.order);
            for (piece, staged) in overlapping.iter().filter_map(|piece| Some((piece, piece.staged?))) {
                // SAFETY: the caller vouches for the source, and the place is in what was reserved.
                unsafe { ptr::copy_nonoverlapping::<u8>(at(piece.from), at(staged), piece.bytes) };
            }
        }
        // SAFETY: the caller vouches for the pieces, and only padding is between them.
        unsafe { self.copy_rows(direction, &rows) }
    }

    /// If the driver cannot take them together, it gets them one by one. A lasting failure then shows again.
    unsafe fn copy_rows(&mut self, direction: Direction, rows: &Rows) -> Result<()> {
        let (context, stream) = (self.issuer.context, self.issuer.stream);
        // SAFETY: the caller vouches for the rows.
        unsafe {
            if rows.count() >= MIN_ROWS
                && rows.pitches.iter().all(|&pitch| pitch <= context.max_pitch())
                && self.issuer.call(|api| Ok(rows.copy(api, direction, stream).is_ok()))?
            {
                return Ok(());
            }
            self.copy_each_row(direction, rows)
        }
    }

    unsafe fn copy_each_row(&mut self, direction: Direction, rows: &Rows) -> Result<()> {
        let stream = self.issuer.stream;
        // SAFETY: the caller vouches for the rows.
        let copy = |api: &Api, [to, from]: [usize; 2]| unsafe {
            match direction {
                Direction::Up => api.upload(to, from, rows.width, stream),
                Direction::Down => api.download(to, from, rows.width, stream),
                Direction::Within => api.copy(to, from, rows.width, stream),
            }
        };
        self.issuer.call(|api| (0..rows.count()).try_for_each(|index| copy(api, rows.row(index))))
    }

    /// Where the driver's allocation around `address` ends, or `address` if that is not known.
    fn allocation_end(&mut self, address: usize) -> usize {
        if !self.allocation.contains(&address) {
            let known = self.issuer.context.allocations.around(address);
            let Some(allocation) = known.or_else(|| self.ask_for_allocation(address)) else { return address };
            self.allocation = allocation;
        }
        self.allocation.end
    }

    /// For a module's variables, and the program's own memory.
    fn ask_for_allocation(&mut self, address: usize) -> Option<Range<usize>> {
        self.questions_left = self.questions_left.checked_sub(1)?;
        let mut bytes = 0;
        // SAFETY: the call gets a place for each result.
        let ask = |api: &Api| output(|start| unsafe { api.allocation_around(start, &raw mut bytes, address) });
        let start = self.issuer.call(ask).ok()?;
        Some(start..start + bytes).filter(|allocation| allocation.contains(&address))
    }
}

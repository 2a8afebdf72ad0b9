//! Long lists of numbers for the page, which `page/series.js` reads. As JSON they would take many times the space, and
//! held until the end they would take memory without bound, so each is written in pieces as it grows.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Serialize;
use std::io::{self, Write};

const PIECE_BYTES: usize = 24 << 10;

/// Where series are written.
pub(super) struct Pieces<W> {
    pub(super) out: W,
    last_id: u64,
}

/// A series that is all on the page.
#[derive(Clone, Copy, Default, Serialize)]
pub(super) struct Written {
    id: u64,
    pub(super) count: u64,
}

/// Entries whose first `RELATIVE` numbers are each stored as the signed difference from that of the entry before.
pub(super) struct Series<const RELATIVE: usize> {
    written: Written,
    /// LEB128.
    piece: Vec<u8>,
    last: [u64; RELATIVE],
}

impl<W: Write> Pieces<W> {
    pub(super) fn new(out: W) -> Self {
        Self { out, last_id: 0 }
    }
}

impl<const RELATIVE: usize> Default for Series<RELATIVE> {
    fn default() -> Self {
        Self { written: Written::default(), piece: Vec::new(), last: [0; RELATIVE] }
    }
}

impl<const RELATIVE: usize> Series<RELATIVE> {
    #[inline]
    pub(super) fn push<const N: usize>(
        &mut self,
        pieces: &mut Pieces<impl Write>,
        mut numbers: [u64; N],
    ) -> io::Result<()> {
        for (number, last) in numbers.iter_mut().zip(&mut self.last) {
            let step = number.wrapping_sub(std::mem::replace(last, *number)).cast_signed();
            *number = (step << 1 ^ step >> 63).cast_unsigned();
        }
        for number in numbers {
            offload_trace::varint::encode(number, |byte| self.piece.push(byte));
        }
        self.written.count += 1;
        if self.piece.len() >= PIECE_BYTES { self.write_piece(pieces) } else { Ok(()) }
    }

    #[cold]
    fn write_piece(&mut self, pieces: &mut Pieces<impl Write>) -> io::Result<()> {
        if self.written.id == 0 {
            pieces.last_id += 1;
            self.written.id = pieces.last_id;
        }
        let (id, text) = (self.written.id, STANDARD.encode(&self.piece));
        self.piece.clear();
        writeln!(pieces.out, r#"<script type="text/plain" data-series="{id}">{text}</script>"#)
    }

    pub(super) fn finish(mut self, pieces: &mut Pieces<impl Write>) -> io::Result<Written> {
        if !self.piece.is_empty() {
            self.write_piece(pieces)?;
        }
        Ok(self.written)
    }
}

//! Divides the device's side of staged copies into calls.

use super::context::STAGING_BYTES;
use super::held::{Direction, Piece};
use super::rows::{Ends, Rows};
use std::ops::Range;

/// A call that is this large is not extended to a neighbour.
const MAX_BRIDGED_BYTES: usize = STAGING_BYTES / 4;
/// A download reads this much that nobody wants rather than make another call. The bus takes under a microsecond for it.
const MAX_GAP_BYTES: usize = 4 << 10;
/// Downloaded rows with less than this between them are read as one run, which suits a copy engine better.
const MIN_ROW_GAP_BYTES: usize = 256;
/// A driver's copy of rows costs more than a plain one.
pub(super) const MIN_ROWS: usize = 4;
/// The most columns that are looked for.
const MAX_PERIOD: usize = 16;

/// Pieces that overlap on the device, or one piece.
pub(super) struct Span {
    pub(super) device: Range<usize>,
    padding: usize,
    /// Their indices.
    pub(super) pieces: Range<usize>,
}

/// Sorts the pieces by their place on the device.
pub(super) fn list(pieces: &mut [Piece], spans: &mut Vec<Span>) {
    pieces.sort_unstable_by_key(|piece| (piece.on_device(), piece.order));
    spans.clear();
    for (index, piece) in pieces.iter().enumerate() {
        let device = piece.on_device()..piece.on_device() + piece.bytes;
        match spans.last_mut() {
            Some(last) if device.start < last.device.end => {
                (last.device.end, last.pieces.end) = (last.device.end.max(device.end), index + 1);
            }
            _ => spans.push(Span { device, padding: piece.padding.into(), pieces: index..index + 1 }),
        }
    }
}

/// Some spans of one allocation, and how they are copied.
pub(super) struct Calls<'a> {
    pub(super) spans: &'a [Span],
    direction: Direction,
    form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    /// One run of bytes, with what is between the spans.
    Run,
    /// The spans belong to this many columns in turn, like an array's left and right edges. Each is one copy of rows.
    Columns(usize),
}

impl<'a> Calls<'a> {
    /// For as many of the first `spans` as go well together. All must be in one allocation.
    pub(super) fn first(direction: Direction, spans: &'a [Span]) -> Self {
        let is_near = |[span, next]: &[Span; 2], reach| {
            next.device.start - span.device.end <= if direction == Direction::Up { next.padding } else { reach }
        };
        let has_gap = |period| spans.array_windows().take(period).any(|pair| !is_near(pair, MIN_ROW_GAP_BYTES));
        let rows = if has_gap(1) { column(direction, spans, 1).count() } else { 1 };
        let columns = (2..=MAX_PERIOD).filter(|&period| rows <= period && has_gap(period)).find_map(|period| {
            let repeats = repeats(spans, period);
            (repeats >= MIN_ROWS * period).then_some((repeats * period, Form::Columns(period)))
        });
        let (count, form) = columns.or((rows >= MIN_ROWS).then_some((rows, Form::Columns(1)))).unwrap_or_else(|| {
            let has_room = |span: &Span| span.device.end - spans[0].device.start < MAX_BRIDGED_BYTES;
            let joined = spans.array_windows().take_while(|pair| is_near(pair, MAX_GAP_BYTES) && has_room(&pair[0]));
            (joined.count() + 1, Form::Run)
        });
        Self { spans: &spans[..count], direction, form }
    }

    /// Each call's rows, in which pinned memory starts at 0, and its spans. It has one row for all, or one for each.
    pub(super) fn each(&self) -> impl Iterator<Item = (Rows, impl Iterator<Item = &'a Span> + Clone)> {
        let &Self { spans, direction, form } = self;
        let period = if let Form::Columns(period) = form { period } else { 1 };
        (0..period).map(move |first| {
            let hull = spans[0].device.start..spans[spans.len() - 1].device.end;
            let rows = match form {
                Form::Run => Rows::single(ends(direction, hull.start, 0), hull.len()),
                Form::Columns(_) => column(direction, &spans[first..], period),
            };
            (rows, spans[first..].iter().step_by(period))
        })
    }
}

fn ends(direction: Direction, device: usize, staged: usize) -> Ends {
    if direction == Direction::Up { [device, staged] } else { [staged, device] }
}

/// The first span and every `period`-th after it, as far as they are rows. They are packed in pinned memory.
fn column(direction: Direction, spans: &[Span], period: usize) -> Rows {
    let row = |index: usize| {
        let device = &spans.get(index * period)?.device;
        Some((ends(direction, device.start, index * device.len()), device.len()))
    };
    Rows::find(row).expect("there is a span")
}

/// How often the first `period` spans occur at even distances.
fn repeats(spans: &[Span], period: usize) -> usize {
    let Some(distance) = spans.get(period).map(|next| next.device.start - spans[0].device.start) else { return 1 };
    let is_repeated =
        |(span, next): &(&Span, &Span)| next.device == (span.device.start + distance..span.device.end + distance);
    1 + spans.iter().zip(&spans[period..]).take_while(is_repeated).count() / period
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For 100 rows of 4,000 bytes, of which 8 bytes at each of these offsets are copied.
    fn first_calls(direction: Direction, offsets: &[usize], padding: usize) -> (usize, Form) {
        let starts = (0..100).flat_map(|row| offsets.iter().map(move |offset| 4000 * row + offset));
        let spans = Vec::from_iter(starts.map(|start| Span { device: start..start + 8, padding, pieces: 0..0 }));
        let Calls { spans, form, .. } = Calls::first(direction, &spans);
        (spans.len(), form)
    }

    #[test]
    fn each_column_is_one_call() {
        for direction in [Direction::Up, Direction::Down] {
            for offsets in [&[0][..], &[0, 3992], &[8, 3984], &[0, 24, 48, 72, 96]] {
                assert_eq!(first_calls(direction, offsets, 0), (100 * offsets.len(), Form::Columns(offsets.len())));
            }
        }
    }

    #[test]
    fn an_upload_joins_only_over_padding_and_a_download_over_any_small_gap() {
        let uneven = Vec::from_iter((0..20).map(|index| 2 * index * (index + 3)));
        assert_eq!(first_calls(Direction::Up, &uneven, 0), (2, Form::Run));
        assert_eq!(first_calls(Direction::Up, &uneven, 8), (4, Form::Run));
        let rows_in_one_call = MAX_BRIDGED_BYTES.div_ceil(4000);
        assert_eq!(first_calls(Direction::Down, &uneven, 0), (20 * rows_in_one_call + 1, Form::Run));
    }
}

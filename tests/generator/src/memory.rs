//! The data of every generated program. The model counts it in cells; a cell of an array is `width` words in a row.

/// The most host threads that a program has.
pub const MAX_THREADS: usize = 4;

/// A range of cells.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub(crate) struct Cells {
    pub(crate) start: usize,
    pub(crate) end: usize,
}

impl Cells {
    pub(crate) const fn at(start: usize, len: usize) -> Self {
        Self { start, end: start + len }
    }

    pub(crate) fn len(self) -> usize {
        self.end - self.start
    }

    pub(crate) fn iter(self) -> std::ops::Range<usize> {
        self.start..self.end
    }

    pub(crate) fn contains(self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    pub(crate) fn common(self, other: Self) -> Option<Self> {
        let common = Self { start: self.start.max(other.start), end: self.end.min(other.end) };
        (common.start < common.end).then_some(common)
    }

    pub(crate) fn overlaps(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end
    }
}

/// The interpreter's `struct record`, and then the array that its pointer points at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Record(usize);

impl Record {
    const LEN: usize = 10;

    pub(crate) const fn whole(self) -> Cells {
        Cells::at(self.0, 6)
    }

    pub(crate) fn head(self) -> Cells {
        Cells::at(self.0, 2)
    }

    pub(crate) fn gap(self) -> usize {
        self.0 + 2
    }

    pub(crate) fn head_to_tail(self) -> Cells {
        Cells::at(self.0, 5)
    }

    pub(crate) fn pointer(self) -> usize {
        self.0 + 5
    }

    pub(crate) const fn pointee(self) -> Cells {
        Cells::at(self.0 + 6, 4)
    }

    pub(crate) fn around(cells: Cells) -> Option<Self> {
        RECORDS.into_iter().find(|record| record.whole().overlaps(cells))
    }
}

/// Each thread writes its own slice of this, within whatever the main thread has mapped.
const SLICED: Cells = Cells::at(0, SLICE * MAX_THREADS);
const SLICE: usize = 3;
const TABLE: Cells = Cells::at(SLICED.end, 4);
pub(crate) const SHARED_RECORD: Record = Record(TABLE.end);
/// What all threads read, and none writes.
pub(crate) const READ_ONLY: Cells = Cells { start: TABLE.start, end: SHARED_RECORD.pointee().end };

const ARRAY: usize = 8;
const PAIR: usize = 2;
const PRIVATE: usize = Record::LEN + ARRAY + PAIR;
pub(crate) const ALL: Cells = Cells::at(0, READ_ONLY.end + PRIVATE * MAX_THREADS);
pub(crate) const RECORDS: [Record; 1 + MAX_THREADS] = [SHARED_RECORD, record(0), record(1), record(2), record(3)];

const fn record(thread: usize) -> Record {
    Record(READ_ONLY.end + PRIVATE * thread)
}

/// What one thread works on. Its objects lie side by side, so that a copy which is too long shows.
#[derive(Clone)]
pub(crate) struct Objects {
    pub(crate) arrays: Vec<Cells>,
    pub(crate) records: Vec<Record>,
}

impl Objects {
    pub(crate) fn shared() -> Self {
        Self { arrays: vec![SLICED, TABLE, SHARED_RECORD.pointee()], records: vec![SHARED_RECORD] }
    }

    pub(crate) fn private(thread: usize) -> Self {
        let record = record(thread);
        let array = Cells::at(record.pointee().end, ARRAY);
        Self { arrays: vec![array, Cells::at(array.end, PAIR), record.pointee()], records: vec![record] }
    }

    pub(crate) fn of_team_member(thread: usize) -> Self {
        let mut objects = Self::private(thread);
        objects.arrays.extend([slice(thread), TABLE, SHARED_RECORD.pointee()]);
        objects.records.push(SHARED_RECORD);
        objects
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Cells> {
        self.arrays.iter().copied().chain(self.records.iter().map(|record| record.whole()))
    }
}

pub(crate) fn slice(thread: usize) -> Cells {
    Cells::at(SLICED.start + SLICE * thread, SLICE)
}

/// Where the cells are, in words from the start of the program's memory.
pub(crate) struct Layout([usize; ALL.end + 1]);

impl Layout {
    pub(crate) fn new(width: usize) -> Self {
        let mut offsets = [0; _];
        for cell in ALL.iter() {
            offsets[cell + 1] = offsets[cell] + Record::around(Cells::at(cell, 1)).map_or(width, |_| 1);
        }
        Self(offsets)
    }

    pub(crate) fn offset(&self, cell: usize) -> usize {
        self.0[cell]
    }

    pub(crate) fn width(&self, cell: usize) -> usize {
        self.words(Cells::at(cell, 1))
    }

    pub(crate) fn words(&self, cells: Cells) -> usize {
        self.0[cells.end] - self.0[cells.start]
    }
}

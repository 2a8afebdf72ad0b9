//! A table for people, which the terminal and the page both show.

use super::Member;
use crate::words;
use serde::Serialize;

#[derive(Serialize)]
pub(crate) struct Table {
    pub(super) title: &'static str,
    pub(super) headings: Vec<&'static str>,
    pub(super) rows: Vec<Vec<Cell>>,
    /// What each row is about, if the report was made with its members.
    #[serde(skip)]
    pub(crate) members: Vec<Vec<Member>>,
}

/// The heading of a last column of whole sentences, which a terminal shows below their rows.
pub(super) const CHANGE: &str = "Change";

/// A text, and for a number the value to sort by.
#[derive(Serialize)]
pub(super) struct Cell(pub(super) String, pub(super) Option<f64>);

const NOTHING: &str = "-";

pub(super) fn label(text: &str) -> Cell {
    Cell(if text.is_empty() { NOTHING.to_owned() } else { words::printable(text) }, None)
}

fn figure(value: u64, show: fn(u64) -> String) -> Cell {
    Cell(if value == 0 { NOTHING.to_owned() } else { show(value) }, Some(value as f64))
}

pub(super) fn time(nanoseconds: u64) -> Cell {
    figure(nanoseconds, words::time)
}

pub(super) fn size(bytes: u64) -> Cell {
    figure(bytes, words::size)
}

pub(super) fn count(number: u64) -> Cell {
    figure(number, words::count)
}

pub(super) fn rate(bytes_per_second: Option<f64>) -> Cell {
    Cell(bytes_per_second.map_or(NOTHING.to_owned(), words::rate), Some(bytes_per_second.unwrap_or(0.0)))
}

pub(super) fn share(part: u64, whole: f64) -> Cell {
    let percent = 100.0 * part as f64 / whole.max(1.0);
    Cell(format!("{percent:.1}%"), Some(percent))
}

impl Table {
    /// `row` gives the members and the cells of each of `rows`.
    pub(super) fn new<'a, T, const N: usize>(
        title: &'static str,
        headings: [&'static str; N],
        rows: impl IntoIterator<Item = T>,
        row: impl Fn(T) -> (&'a [Member], [Cell; N]),
    ) -> Self {
        let (members, rows) =
            rows.into_iter().map(row).map(|(members, cells)| (members.to_vec(), cells.into())).unzip();
        Self { title, headings: headings.into(), rows, members }
    }

    /// Drops those of the columns called `headings` in which no row has anything.
    pub(super) fn without_empty(mut self, headings: &[&str]) -> Self {
        for column in (0..self.headings.len()).rev() {
            if headings.contains(&self.headings[column]) && self.rows.iter().all(|row| row[column].0 == NOTHING) {
                self.headings.remove(column);
                for row in &mut self.rows {
                    row.remove(column);
                }
            }
        }
        self
    }
}

//! A comparison for a terminal.

use super::entries::Entry;
use super::{Change, Compared, Diff, Measure};
use crate::report::table::{Cell, Table, label};
use crate::words;

const TITLES: [&str; 5] = ["Totals", "Ranges", "Kernels", "Variables", "Constructs"];

impl Change {
    fn word(self) -> &'static str {
        match self {
            Self::Slower => "slower",
            Self::Faster => "faster",
            Self::More => "more",
            Self::Less => "less",
            Self::Appeared => "appeared",
            Self::Went => "went",
            Self::Same => "same",
        }
    }
}

impl Measure {
    fn show(self, value: u64) -> String {
        match self {
            Self::Time => words::time(value),
            Self::Bytes => words::size(value),
            Self::Calls => words::count(value),
        }
    }
}

impl Compared {
    fn values(&self, measure: Measure) -> [u64; 2] {
        [&self.before, &self.after].map(|entry| measure.of(entry.as_ref()))
    }

    /// What each run has, or just one of those if they read the same.
    fn both(&self, show: impl Fn(&Entry) -> String) -> String {
        match [&self.before, &self.after].map(|entry| entry.as_ref().map(&show)) {
            [Some(before), Some(after)] if before != after => format!("{before} → {after}"),
            [before, after] => after.or(before).unwrap_or_default(),
        }
    }

    fn figures(&self, measure: Measure) -> Cell {
        let text = if self.values(measure) == [0, 0] {
            "-".to_owned()
        } else {
            self.both(|entry| measure.show(measure.of(Some(entry))))
        };
        Cell(text, Some(0.0))
    }

    /// Such as "+1.20 ms (+35%)".
    fn difference(&self, measure: Measure) -> String {
        let [old, new] = self.values(measure);
        let (sign, difference) = (if new < old { '-' } else { '+' }, old.abs_diff(new));
        let percent = 100.0 * difference as f64 / old as f64;
        let share = match old.min(new) {
            _ if difference == 0 => return "-".to_owned(),
            0 => String::new(),
            _ if percent >= 200.0 => format!(" ({:.1}x)", new as f64 / old as f64),
            _ => format!(" ({sign}{percent:.1}%)"),
        };
        format!("{sign}{}{share}", measure.show(difference))
    }

    /// Other calls or bytes are never noise, even if the time is much the same.
    fn is_worth_showing(&self) -> bool {
        let differs = |measure| matches!(self.values(measure), [old, new] if old != new);
        self.change != Change::Same || differs(Measure::Calls) || differs(Measure::Bytes)
    }
}

impl Diff {
    fn table<'a>(&self, title: &'static str, rows: impl Iterator<Item = &'a Compared>) -> Table {
        let headings = ["Result", "Difference", "Name", "Where", "Time", "Calls", "Bytes"];
        let table = Table::new(title, headings, rows, |row| {
            let [time, calls, bytes] =
                [Measure::Time, Measure::Calls, Measure::Bytes].map(|measure| row.figures(measure));
            let name = row.after.as_ref().or(row.before.as_ref()).map_or("", |entry| &entry.name);
            let (difference, place) =
                (Cell(row.difference(self.measure), Some(0.0)), row.both(|entry| entry.place.short.clone()));
            (&[], [label(row.change.word()), difference, label(name), label(&place), time, calls, bytes])
        });
        table.without_empty(&["Where", "Bytes"])
    }

    /// Such as "more than 5% and 1.20 ms".
    pub fn criteria(&self) -> String {
        let percent = self.threshold_percent;
        match self.measure {
            Measure::Time => format!("more than {percent}% and {}", words::time(self.min_time_ns)),
            Measure::Bytes => format!("more than {percent}% in bytes"),
            Measure::Calls => format!("more than {percent}% in calls"),
        }
    }

    /// The totals, and up to `limit` rows of each kind that have changed. Without a limit, every row.
    pub fn text(&self, limit: usize) -> String {
        let tables = self.lists().into_iter().zip(TITLES).map(|(rows, title)| {
            let is_shown = |row: &&Compared| title == TITLES[0] || limit == usize::MAX || row.is_worth_showing();
            self.table(title, rows.iter().filter(is_shown))
        });
        let tables = tables.filter(|table| !table.rows.is_empty()).map(|table| table.text_up_to(limit));
        let rule = if self.lists().into_iter().flatten().any(|row| row.change != Change::Same) {
            format!("A row counts as the same unless it differs by {}.", self.criteria())
        } else {
            format!("Nothing differs by {}.", self.criteria())
        };
        let title = format!("{} → {}", self.before.command, self.after.command);
        Vec::from_iter([title].into_iter().chain(tables).chain([rule])).join("\n\n")
    }
}

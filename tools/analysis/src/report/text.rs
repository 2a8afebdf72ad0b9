//! A report for a terminal.

use super::Report;
use super::table::{CHANGE, Cell, Table};
use crate::words;

const MAX_COMMAND: usize = 60;
const LINE_WIDTH: usize = 100;

/// `sentence` within the line's width.
fn paragraph(sentence: &str) -> String {
    wrapped(sentence, 2).trim_start().to_owned()
}

/// Puts `sentences` on further lines, between `indent` and the line's width.
fn wrapped(sentences: &str, indent: usize) -> String {
    let (mut text, mut column) = (String::new(), LINE_WIDTH);
    // Code stays on one line, so that it can be pasted.
    let mut is_code = false;
    let is_break = |character| {
        is_code ^= character == '`';
        character == ' ' && !is_code
    };
    let mut words = sentences.split(is_break).peekable();
    while let Some(word) = words.next() {
        // A number stays with its unit.
        let unit = words.peek().filter(|_| word.ends_with(|last: char| last.is_ascii_digit()));
        if column + 1 + word.chars().count() + unit.map_or(0, |unit| 1 + unit.chars().count()) > LINE_WIDTH {
            column = indent - 1;
            text += &format!("\n{:column$}", "");
        }
        column += 1 + word.chars().count();
        text += &format!(" {word}");
    }
    text
}

impl Table {
    /// Up to `limit` rows, and how many more there are.
    pub(super) fn text_up_to(&self, limit: usize) -> String {
        let more = self.rows.len().checked_sub(limit).filter(|&more| more > 0);
        let more = more.map(|more| format!("\n  and {} more; --all shows them", words::count(more as u64)));
        self.text(limit) + &more.unwrap_or_default()
    }

    /// Without a limit, long names are shown whole too.
    fn text(&self, limit: usize) -> String {
        let fit = |(Cell(text, value), &heading): (&Cell, &&str)| {
            let is_whole = limit == usize::MAX || heading == CHANGE || self.headings.len() == 1;
            Cell(if is_whole { text.clone() } else { words::shortened(text) }, *value)
        };
        let rows = self.rows.iter().take(limit);
        let shown = &Vec::from_iter(rows.map(|row| Vec::from_iter(row.iter().zip(&self.headings).map(fit))));
        let headings = Vec::from_iter(self.headings.iter().map(|heading| Cell(heading.to_uppercase(), None)));
        let lines = || [&headings].into_iter().chain(shown);
        let width = |column: usize| lines().map(|row| row[column].0.chars().count()).max().unwrap_or(0);
        let columns = self.headings.iter().take_while(|&&heading| heading != CHANGE).count();
        let widths = Vec::from_iter((0..columns).map(width));
        let mut text = self.title.to_owned();
        for (index, row) in lines().enumerate() {
            let mut line = String::from("\n");
            for (column, (Cell(cell, _), width)) in row.iter().zip(&widths).enumerate() {
                let is_figure = self.rows[0][column].1.is_some();
                // A width in a format string cannot be more than 65,535.
                let padding = " ".repeat(width - cell.chars().count());
                line += &if is_figure { format!("  {padding}{cell}") } else { format!("  {cell}{padding}") };
            }
            text += line.trim_end();
            if let Some(Cell(change, _)) = row.get(columns).filter(|_| index > 0) {
                for line in change.lines() {
                    let words = line.trim_start();
                    text += &wrapped(words, widths[0] + 6 + line.len() - words.len());
                }
            }
        }
        text
    }
}

impl Report {
    /// The first process's command, or the programs if there are several.
    pub(crate) fn command(&self) -> String {
        if self.programs.len() > 1 {
            return words::printable(&words::shortened(&self.programs.join(", ")));
        }
        let command = self.active().chain(&self.processes).next().map_or("", |process| &process.command);
        let (program, _) = command.split_once(' ').unwrap_or((command, ""));
        let command = &command[program.rfind('/').map_or(0, |slash| slash + 1)..];
        let end = command.floor_char_boundary(MAX_COMMAND);
        words::printable(&command[..end]) + if end < command.len() { "…" } else { "" }
    }

    /// Such as "1,200 events in 3.10 ms".
    pub fn extent(&self) -> String {
        let processes = match self.processes.len() {
            1 => String::new(),
            count => format!(" from {}", words::counted(count as u64, "process")),
        };
        let time = if self.events == 0 { String::new() } else { format!(" in {}", words::time(self.elapsed_ns)) };
        format!("{}{processes}{time}", words::counted(self.events, "event"))
    }

    fn headline_text(&self) -> Option<String> {
        let sentences = Vec::from_iter(self.headline().iter().map(|sentence| paragraph(sentence)));
        (!sentences.is_empty()).then(|| sentences.join("\n"))
    }

    /// The headline, the operations that take the most time, and the best advice; `None` if there are no operations.
    pub fn summary(&self) -> Option<String> {
        const ROWS: usize = 5;
        let tables = [self.unfinished_table(), self.thread_table(), self.hotspot_table(), self.range_table()];
        let tables = tables.into_iter().chain(self.advice.tables()).filter(|table| !table.rows.is_empty());
        let parts = self.headline_text().into_iter().chain(tables.map(|table| table.text(ROWS)));
        (!self.hotspots.is_empty()).then(|| Vec::from_iter(parts).join("\n\n"))
    }

    /// The headline and every table, with up to `limit` rows of each.
    pub fn text(&self, limit: usize) -> String {
        let title = format!("{}: {}", self.command(), self.extent());
        let tables = self.tables().into_iter().map(|table| table.text_up_to(limit));
        Vec::from_iter([title].into_iter().chain(self.headline_text()).chain(tables)).join("\n\n")
    }
}

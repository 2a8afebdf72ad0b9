//! A report and a timeline as one page, which needs nothing else. Its script and styles are in `page/`.

mod captions;
mod notes;
mod series;
mod tables;
mod timeline;

use crate::output::Kind;
use crate::report::{Division, Report, Sums};
use crate::run::Process;
use crate::{Result, Run, fold_warnings, printable, words};
use captions::Captions;
use serde::Serialize;
use series::Pieces;
use std::io::{self, BufWriter, Write};
use tables::Table;
use timeline::Timeline;

/// With more processes, only those that stand out get one.
const MOST_TIMELINES: usize = 128;

const FRAME: &str = include_str!("../../page/frame.html");
const STYLE: &str = include_str!("../../page/style.css");
/// Each comes after those that it imports.
const MODULES: &[&str] = &[
    include_str!("../../page/format.js"),
    include_str!("../../page/dom.js"),
    include_str!("../../page/series.js"),
    include_str!("../../page/data.js"),
    include_str!("../../page/view.js"),
    include_str!("../../page/layout.js"),
    include_str!("../../page/query.js"),
    include_str!("../../page/matches.js"),
    include_str!("../../page/members.js"),
    include_str!("../../page/links.js"),
    include_str!("../../page/pick.js"),
    include_str!("../../page/draw.js"),
    include_str!("../../page/facts.js"),
    include_str!("../../page/tip.js"),
    include_str!("../../page/details.js"),
    include_str!("../../page/timeline.js"),
    include_str!("../../page/pointer.js"),
    include_str!("../../page/keys.js"),
    include_str!("../../page/finder.js"),
    include_str!("../../page/tables.js"),
    include_str!("../../page/summary.js"),
    include_str!("../../page/main.js"),
];

/// All but the series. `page/data.js` has the same types.
#[derive(Serialize)]
struct Page {
    command: String,
    extent: String,
    headline: Vec<String>,
    division: Division,
    warnings: Vec<String>,
    tables: Vec<Table>,
    #[serde(flatten)]
    captions: Captions,
    processes: Vec<Timeline>,
}

/// What [`write()`] may replace.
pub const KIND: Kind = Kind {
    name: "a page from `offload report`",
    has_start: |text| text.starts_with("<!doctype html>") && text.contains("<title>offload report</title>"),
};

/// Which processes of a large job have a timeline on the page. The tables are always of all.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Timelines {
    /// Those that stand out, and a usual one.
    Notable,
    /// Every one.
    All,
}

/// Writes the page, and returns the report that is on it.
pub fn write(run: &Run, out: impl Write) -> Result<Report> {
    write_with(run, Timelines::Notable, out)
}

/// The same with a choice of timelines.
pub fn write_with(run: &Run, timelines: Timelines, out: impl Write) -> Result<Report> {
    let is_folded = timelines == Timelines::Notable && run.processes().len() > MOST_TIMELINES;
    let shown = is_folded.then(|| Report::of(run)).transpose()?.map(|report| report.notable_processes());
    let mut pieces = Pieces::new(BufWriter::with_capacity(1 << 16, out));
    writeln!(pieces.out, "{FRAME}<style>\n{STYLE}</style>")?;
    let (mut sums, mut captions) = (Sums::default(), Captions::new());
    let timeline = |process: Process<'_>| match &shown {
        Some(shown) if !shown.contains(&process.index) => timeline::omit(process, &mut sums),
        _ => timeline::write(process, &mut pieces, &mut captions, &mut sums),
    };
    let processes = run.processes().map(timeline).collect::<Result<_>>()?;
    let report = Report::from_sums(run, sums);
    let folding = shown.map(|shown| {
        format!(
            "The timeline has {} of the {} processes: the first, a typical one, and those with the most and the least work. \
             For another, report its own file; for every one, add --all.",
            shown.len(),
            words::count(run.processes().len() as u64)
        )
    });
    let warnings = match timelines {
        Timelines::Notable => &fold_warnings(report.warnings()),
        Timelines::All => report.warnings(),
    };
    let page = Page {
        command: report.command(),
        extent: report.extent(),
        headline: report.headline().into_iter().chain(folding).collect(),
        division: report.division(),
        warnings: warnings.iter().map(|warning| printable(warning)).collect(),
        tables: report.tables().into_iter().map(|table| Table::new(table, &mut pieces)).collect::<io::Result<_>>()?,
        captions,
        processes,
    };
    finish(&page, pieces.out)?;
    Ok(report)
}

fn finish(page: &Page, mut out: impl Write) -> io::Result<()> {
    write!(out, "<script id=\"data\" type=\"application/json\">")?;
    page.serialize(&mut serde_json::Serializer::with_formatter(&mut out, InsideScript))?;
    writeln!(out, "</script>\n<script type=\"module\">")?;
    // A page that is one file cannot import, so the modules become one.
    for line in MODULES.iter().flat_map(|module| module.lines()).filter(|line| !line.starts_with("import ")) {
        writeln!(out, "{}", line.strip_prefix("export ").unwrap_or(line))?;
    }
    writeln!(out, "</script>")?;
    out.flush()
}

/// JSON in which no name can end the element around it.
struct InsideScript;

impl serde_json::ser::Formatter for InsideScript {
    fn write_string_fragment<W: Write + ?Sized>(&mut self, out: &mut W, text: &str) -> io::Result<()> {
        out.write_all(text.replace('<', "\\u003c").as_bytes())
    }
}

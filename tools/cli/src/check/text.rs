//! The findings, for people.

use super::coverage::counted;
use super::mistake::Mistake;
use super::names;
use super::summary::Summary;
use checker::{Finding, Frame, Severity};
use offload_analysis::printable;

const MOST_PATHS: usize = 4;

pub(super) fn summary(summary: &Summary) -> String {
    let list = summary.list();
    let mut lines = Vec::from_iter(list.shown.iter().flat_map(lines_of));
    lines.extend(summary.remarks().iter().map(|note| format!("offload: note: {note}")));
    let [errors, warnings] =
        [Severity::Error, Severity::Warning].map(|severity| counted(list.count(severity), severity.name()));
    let mut last = format!("offload: {errors} and {warnings} in {}", counted(summary.kernels(), "kernel"));
    if !list.suppressed.is_empty() {
        last += &format!(", {} suppressed", list.suppressed.len());
    }
    if let Some(worst) = summary.gaps.first() {
        last += &format!("; {}", worst.cause.verdict(summary.kernels()));
    }
    lines.push(last);
    join(&lines)
}

pub(super) fn mistake(mistake: &Mistake<'_>) -> String {
    join(&lines_of(mistake))
}

fn join(lines: &[String]) -> String {
    lines.iter().map(|line| format!("{}\n", printable(line))).collect()
}

fn lines_of(mistake: &Mistake<'_>) -> Vec<String> {
    let Finding { kind, severity, construct, site, mapped_at, accessed_at, message, fix, .. } = mistake.finding();
    let (count, ranks) = (mistake.count(), mistake.ranks());
    let times = if count > 1 { format!(", {count} times") } else { String::new() };
    let ranks = if ranks.0.is_empty() { String::new() } else { format!(", on {ranks}") };
    let mut details = vec![("in", format!("{construct}{times}{ranks}"))];
    details.extend(paths_of(mistake).into_iter().map(|path| ("from", path)));
    details.extend([("access", accessed_at.clone()), ("mapped", mapped_at.clone()), ("fix", fix.clone())]);
    let known = details.into_iter().filter(|(_, text)| !text.is_empty());
    let details = known.map(|(title, text)| format!("  {:<8}{text}", format!("{title}:")));
    [format!("{site}: {}: {message} [{}]", severity.name(), kind.name())].into_iter().chain(details).collect()
}

/// A single path has a line for each call. Each of several has one line, which goes as far as it takes to tell it apart.
fn paths_of(mistake: &Mistake<'_>) -> Vec<String> {
    let paths = mistake.paths();
    if let [(callers, _)] = paths[..] {
        return callers.iter().map(call).collect();
    }
    let (shown, rest) = paths.split_at(if paths.len() <= MOST_PATHS + 1 { paths.len() } else { MOST_PATHS });
    let describe = |(index, &(callers, count)): (usize, &(&[Frame], u64))| {
        let shared = |other: &[Frame]| callers.iter().zip(other).take_while(|(a, b)| a.site == b.site).count();
        let others = paths.iter().enumerate().filter(|&(other, _)| other != index);
        let depth = others.map(|(_, (other, _))| shared(other) + 1).max().unwrap_or(1);
        let calls = Vec::from_iter(callers.iter().take(depth).map(call)).join(", from ");
        format!("{} ({})", if calls.is_empty() { "no known caller" } else { &calls }, counted(count, "time"))
    };
    let mut lines = Vec::from_iter(shown.iter().enumerate().map(describe));
    if !rest.is_empty() {
        let count = rest.iter().fold(0_u64, |sum, (_, count)| sum.saturating_add(*count));
        lines.push(format!("{} more paths ({count} times), which --json lists", rest.len()));
    }
    lines
}

fn call(frame: &Frame) -> String {
    match names::short(&frame.function) {
        function if function.is_empty() => frame.site.clone(),
        function => format!("{function} at {}", frame.site),
    }
}

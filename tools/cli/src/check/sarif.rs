//! The findings as SARIF 2.1.0, which code review tools read.

use super::coverage::Cause;
use super::mistake::Mistake;
use super::names;
use super::summary::Summary;
use checker::{Finding, Frame, Kind};
use offload_analysis::output;
use offload_trace::Ending;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};
use std::collections::HashMap;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// What `--sarif` may replace.
pub(super) const FILE: output::Kind = output::Kind {
    name: "a SARIF file from `offload check`",
    has_start: |text| text.starts_with("{\n  \"$schema\": ") && text.contains("\"name\": \"offload check\""),
};

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
/// Stands for the current folder.
const ROOT: &str = "SRCROOT";

pub(super) fn text(summary: &Summary) -> String {
    let root = std::env::current_dir().unwrap_or_else(|_| "/".into());
    let list = summary.list();
    let mistakes = Vec::from_iter(list.shown.iter().chain(&list.suppressed));
    let results = mistakes.iter().zip(fingerprints(&mistakes)).map(|(mistake, print)| result(mistake, &print, &root));
    let rule = |kind: Kind| json!({ "id": kind.name(), "shortDescription": { "text": kind.description() } });
    let notification = |text: &String| json!({ "level": "note", "message": message(text) });
    let is_broken =
        [Cause::LeftToHost, Cause::MissingFiles, Cause::CutShort].into_iter().any(|cause| summary.has_gap(cause));
    let document = json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "offload check",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": Kind::all().map(rule).collect::<Value>(),
            } },
            "originalUriBaseIds": { ROOT: { "uri": format!("file://{}", encode(&root.join(""))) } },
            "invocations": [{
                "executionSuccessful": summary.ending == Ending::Exited(0) && !is_broken,
                "toolExecutionNotifications": summary.remarks().iter().map(notification).collect::<Value>(),
            }],
            "results": results.collect::<Value>(),
            "properties": {
                "watchedKernels": summary.watched,
                "unwatchedKernels": summary.unwatched,
                "complete": summary.gaps.is_empty(),
            },
        }],
    });
    format!("{document:#}\n")
}

fn result(mistake: &Mistake<'_>, fingerprint: &str, root: &Path) -> Value {
    let Finding { kind, severity, construct, site, variable, mapped_at, accessed_at, message: text, fix } =
        mistake.finding();
    let related = [("The access", accessed_at), ("Where the data was mapped", mapped_at)];
    let related = related.into_iter().filter(|(_, site)| !site.is_empty()).enumerate().map(|(id, (title, site))| {
        let mut location = location(site, "", root);
        (location["id"], location["message"]) = (id.into(), message(title));
        location
    });
    let own = location(site, mistake.function(), root);
    let stack = |(callers, count): (&[Frame], u64)| {
        let callers = callers.iter().map(|frame| location(&frame.site, &frame.function, root));
        let frames = [own.clone()].into_iter().chain(callers).map(|location| json!({ "location": location }));
        json!({ "message": message(&super::coverage::counted(count, "time")), "frames": frames.collect::<Value>() })
    };
    let suppression = mistake
        .suppressed_by()
        .map(|by| json!({ "kind": "external", "justification": by.comment.as_ref().unwrap_or(&by.entry) }));
    json!({
        "ruleId": kind.name(),
        "ruleIndex": Kind::all().position(|rule| rule == *kind),
        "level": severity.name(),
        "message": message(&if fix.is_empty() { text.clone() } else { format!("{text}. Fix: {fix}") }),
        "locations": [own],
        "relatedLocations": related.collect::<Value>(),
        "stacks": mistake.paths().into_iter().map(stack).collect::<Value>(),
        "partialFingerprints": { "offloadCheck/v1": fingerprint },
        "occurrenceCount": mistake.count(),
        "suppressions": Value::from_iter(suppression),
        "properties": { "construct": construct, "variable": variable, "ranks": mistake.ranks() },
    })
}

/// Brackets would make a link of `a[0:n](...)`, and braces a placeholder.
fn message(text: &str) -> Value {
    let escaped = text.replace('{', "{{").replace('}', "}}").replace("](", "] (");
    json!({ "text": escaped })
}

fn location(site: &str, function: &str, root: &Path) -> Value {
    let (file, line) = names::file_and_line(site);
    let file = Path::new(file);
    let artifact = match file.strip_prefix(root).or_else(|_| file.strip_prefix(".")).unwrap_or(file) {
        near if near.is_relative() => json!({ "uri": encode(near), "uriBaseId": ROOT }),
        far => json!({ "uri": format!("file://{}", encode(far)) }),
    };
    let mut location = json!({ "physicalLocation": { "artifactLocation": artifact } });
    let offset = site.rsplit_once("+0x").and_then(|(_, offset)| u64::from_str_radix(offset, 16).ok());
    match (line, offset) {
        (Some(line @ 1..), _) => location["physicalLocation"]["region"] = json!({ "startLine": line }),
        (_, Some(offset)) => location["physicalLocation"]["address"] = json!({ "relativeAddress": offset }),
        _ => {}
    }
    if !function.is_empty() {
        location["logicalLocations"] = json!([{ "fullyQualifiedName": function, "kind": "function" }]);
    }
    location
}

fn encode(path: &Path) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');
    percent_encode(path.as_os_str().as_bytes(), RESERVED).to_string()
}

/// They depend on no line or folder. Mistakes that differ in nothing else are numbered in the order of their lines.
fn fingerprints(mistakes: &[&Mistake<'_>]) -> Vec<String> {
    let mut order = Vec::from_iter(0..mistakes.len());
    order.sort_by_key(|&index| {
        let Finding { site, accessed_at, mapped_at, .. } = mistakes[index].finding();
        [site, accessed_at, mapped_at].map(|site| names::file_and_line(site).1)
    });
    let (mut prints, mut counts) = (vec![String::new(); mistakes.len()], HashMap::<String, u32>::new());
    for index in order {
        let (mistake, finding) = (mistakes[index], mistakes[index].finding());
        let callers = mistake.occurrences.iter().filter_map(|one| one.main_caller());
        // Behind a template, the caller is what tells mistakes apart. Elsewhere a new caller makes no new mistake.
        let caller =
            callers.filter(|_| names::is_template(mistake.function())).map(|frame| names::plain(&frame.function)).min();
        let (function, file) = (names::plain(mistake.function()), names::file_name(&finding.site));
        let parts = [finding.kind.name(), file, &function, &finding.variable, &caller.unwrap_or_default()];
        let digest = super::digest(parts.join("\0").as_bytes());
        let count = counts.entry(digest.clone()).and_modify(|count| *count += 1).or_insert(1);
        prints[index] = format!("{digest}:{count}");
    }
    prints
}

//! The fix that a finding gives works: its own words are put into the source, and the program is then clean and right.
//!
//! To cover another kind, add a scene and a row.

use super::check;
use crate::support::{Binary, Clang, scratch, source};
use Edit::{Add, Directive, Replace, Statement, Widen};
use serde_json::Value;

/// A change to the source. A text that ends in `(` or `:` is how a clause or a directive in the fix starts.
#[derive(Clone, Copy)]
enum Edit {
    /// Adds the clause to the construct that has the finding.
    Add(&'static str),
    /// Where the data is mapped, puts the first clause in place of the one that starts with the second text.
    Replace(&'static str, &'static str),
    /// Puts the directive before the comment that starts with the scene's name and a colon.
    Directive(&'static str),
    /// Puts this code there, if the fix has these words.
    Statement { asked_by: &'static str, code: &'static str },
    /// Where the data is mapped, puts this in place of the section that follows `verb` in the fix.
    Widen { verb: &'static str, to: &'static str },
}

struct Scene {
    name: &'static str,
    kind: &'static str,
    /// The edits of each way that the fix offers for this scene.
    ways: &'static [&'static [Edit]],
}

const fn scene(name: &'static str, kind: &'static str, ways: &'static [&'static [Edit]]) -> Scene {
    Scene { name, kind, ways }
}

/// What a user would write for each word in capitals.
const BLANKS: [(&str, &str); 4] = [("QUEUE", "1"), ("LENGTH", "N"), ("POINTER", "grid.values"), ("PART", "a[0:1]")];

const UPDATE_TO: &[Edit] = &[Directive("target update to(")];
const ALWAYS: &[Edit] = &[Add("map(always, to:")];

const OPENMP: &[Scene] = &[
    scene("unmapped", "unmapped-access", &[&[Add("map(tofrom:")]]),
    scene("unattached", "unattached-pointer", &[&[Add("map(tofrom:")]]),
    scene("null", "illegal-address", &[&[Statement { asked_by: "set a ", code: "a = ones();" }, Add("map(tofrom:")]]),
    scene("outside", "outside-section", &[&[Widen { verb: "widen ", to: "a[0:N]" }]]),
    scene("released", "after-release", &[&[Add("map(tofrom:")]]),
    scene("unwritten_input", "unwritten-read", &[&[Replace("map(to:", "map(alloc")]]),
    scene("unwritten_result", "unwritten-read", &[&[Replace("map(tofrom:", "map(from")]]),
    scene("unwritten_buffer", "unwritten-read", &[UPDATE_TO]),
    scene("stale", "stale-read", &[UPDATE_TO, ALWAYS]),
    scene("stale_members", "stale-read", &[UPDATE_TO]),
    scene("stale_declared", "stale-read", &[UPDATE_TO, ALWAYS]),
    scene("stale_boundary", "stale-read", &[UPDATE_TO]),
    scene("overwritten", "overwritten-host-data", &[UPDATE_TO, &[Replace("map(to:", "map(tofrom")]]),
    scene("overwritten_boundary", "overwritten-host-data", &[UPDATE_TO]),
    scene("partly_written", "unwritten-download", &[&[Replace("map(tofrom:", "map(from")]]),
    scene("partly_written_resident", "unwritten-download", &[&[Replace("map(to:", "map(alloc")]]),
    scene(
        "discarded",
        "discarded-results",
        &[&[Replace("map(tofrom:", "map(to")], &[Directive("target update from(")]],
    ),
    scene("left", "left-mapped", &[&[Directive("target update from("), Directive("target exit data map(")]]),
    scene("stale_on_host", "stale-host-read", &[&[Directive("target update from(")]]),
    scene("unwaited", "unwaited-transfer", &[&[Directive("taskwait")]]),
    scene("unordered", "unwaited-result", &[&[Directive("taskwait")]]),
    scene(
        "device_pointer",
        "device-pointer-on-host",
        &[&[Statement {
            asked_by: "omp_target_memcpy",
            code: "omp_target_memcpy(&copy, device, 8, 0, 0, host, 0); data = &copy;",
        }]],
    ),
    scene("too_long", "beyond-host-data", &[&[Widen { verb: "shorten ", to: "a[0:N]" }]]),
    scene("partly_present", "not-present", &[&[Replace("map(tofrom:", "map(tofrom")]]),
];

const UPDATE_DEVICE: &[Edit] = &[Directive("update device(")];

const OPENACC: &[Scene] = &[
    scene("unmapped", "unmapped-access", &[&[Add("copy(")]]),
    scene("unattached", "unattached-pointer", &[&[Add("copy(")]]),
    scene("outside", "outside-section", &[&[Widen { verb: "widen ", to: "a[0:N]" }]]),
    scene("released", "after-release", &[&[Add("copy(")]]),
    scene("unwritten", "unwritten-read", &[&[Replace("copyin(", "create(")], UPDATE_DEVICE]),
    scene("stale", "stale-read", &[UPDATE_DEVICE]),
    scene("overwritten", "overwritten-host-data", &[UPDATE_DEVICE, &[Replace("copyin(", "copy(")]]),
    scene("partly_written", "unwritten-download", &[&[Replace("copy(", "copyout(")]]),
    scene("discarded", "discarded-results", &[&[Replace("copy(", "copyin(")], &[Directive("update self(")]]),
    scene("left", "left-mapped", &[&[Directive("update self("), Directive("exit data delete(")]]),
    scene("stale_on_host", "stale-host-read", &[&[Directive("update self(")]]),
    scene("unwaited", "unwaited-transfer", &[&[Directive("wait")]]),
    scene("unordered", "unwaited-result", &[&[Directive("wait")], &[Add("wait(")]]),
    scene(
        "device_pointer",
        "device-pointer-on-host",
        &[&[Statement {
            asked_by: "acc_memcpy_from_device",
            code: "acc_memcpy_from_device(&copy, device, 8); data = &copy;",
        }]],
    ),
    scene("too_long", "beyond-host-data", &[&[Widen { verb: "shorten ", to: "a[0:N]" }]]),
    scene("partly_present", "not-present", &[&[Replace("copy(", "copy(")]]),
];

/// The part of `text` that begins with `start`, up to its closing parenthesis, or its closing quote if it has one.
#[track_caller]
fn quoted<'a>(text: &'a str, start: &str) -> &'a str {
    let (before, rest) = text.split_at(text.find(start).unwrap_or_else(|| panic!("no {start:?} in {text:?}")));
    let mut depth = 0;
    let closes = |character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        character == ')' && depth == 0
    };
    let end = if before.ends_with('`') { rest.find('`') } else { rest.find(closes).map(|at| at + 1) };
    &rest[..end.unwrap_or_else(|| panic!("{start:?} has no end in {text:?}"))]
}

/// `lines` keep their numbers, so that the findings of all scenes hold for them.
fn apply(edit: Edit, lines: &mut [String], sentinel: &str, scene: &str, finding: &Value) {
    let fill_in = |text: String, &(blank, value): &(&str, &str)| text.replace(blank, value);
    let fix = &BLANKS.iter().fold(finding["fix"].as_str().unwrap().to_owned(), fill_in);
    // Data that could not be mapped has only the construct's place.
    let place = |field: &str| finding[field].as_str().or(finding["site"].as_str()).unwrap();
    let line = |field: &str| place(field).rsplit(':').next().unwrap().parse::<usize>().unwrap() - 1;
    let mut insert = |code: &str| {
        let mark = format!("// {scene}:");
        let line = lines.iter_mut().find(|line| line.contains(&mark)).unwrap();
        *line = line.replace(&mark, &format!("{code}\n{mark}"));
    };
    match edit {
        Add(clause) => lines[line("site")] += &format!(" {}", quoted(fix, clause)),
        Replace(new, old) => {
            let mapping = &mut lines[line("mapped_at")];
            *mapping = mapping.replace(quoted(mapping, old), quoted(fix, new));
        }
        Directive(start) => insert(&format!("{sentinel} {}", quoted(fix, start))),
        Statement { asked_by, code } => {
            assert!(fix.contains(asked_by), "{fix}");
            insert(code);
        }
        Widen { verb, to } => {
            let section = fix.split_once(verb).and_then(|(_, rest)| rest.split(';').next()).unwrap();
            let mapping = &mut lines[line("mapped_at")];
            // The compilers differ in the spaces that they keep.
            let tight = |text: &str| text.replace(" : ", ":").replace(" - ", "-").replace(" + ", "+");
            *mapping = tight(mapping).replace(&tight(section), to);
        }
    }
}

/// Mends all scenes in one copy of the program, first each in its first way, then in its second, and so on.
fn apply_all(program: &str, sentinel: &str, scenes: &[Scene], build: impl Fn(&str, &[&str]) -> Binary) {
    let (original, faulty) = (source(program), build(program, &[]));
    let finding_of = |scene: &Scene| {
        let (output, report) = check(&faulty, &[scene.name]);
        let finding = report["findings"].as_array().unwrap().iter().find(|finding| finding["kind"] == scene.kind);
        finding.unwrap_or_else(|| panic!("{}: {}", scene.name, output.stderr)).clone()
    };
    let findings = Vec::from_iter(scenes.iter().map(finding_of));
    let (folder, text) = (scratch(), std::fs::read_to_string(&original).unwrap());
    let copy = folder.path().join(original.file_name().unwrap());
    for way in 0..scenes.iter().map(|scene| scene.ways.len()).max().unwrap() {
        let mended = || scenes.iter().zip(&findings).filter(|(scene, _)| way < scene.ways.len());
        let mut lines = Vec::from_iter(text.lines().map(str::to_owned));
        for (scene, finding) in mended() {
            scene.ways[way].iter().for_each(|&edit| apply(edit, &mut lines, sentinel, scene.name, finding));
        }
        std::fs::write(&copy, lines.join("\n") + "\n").unwrap();
        let binary = build(copy.to_str().unwrap(), &["-I", original.parent().unwrap().to_str().unwrap()]);
        for (scene, finding) in mended() {
            let output = check(&binary, &[scene.name]).0;
            let is_mended = output.stdout == "right\n" && output.stderr.contains("0 errors and 0 warnings");
            assert!(is_mended, "{}, after {}:\n{}{}", scene.name, finding["fix"], output.stdout, output.stderr);
        }
    }
}

#[test]
fn in_openmp() {
    apply_all("checking/fixes.c", "#pragma omp", OPENMP, |name, flags| Binary::offloading(Clang::V22, name, flags));
}

#[test]
fn in_openacc() {
    apply_all("checking/fixes_acc.c", "#pragma acc", OPENACC, Binary::for_libgomp);
}

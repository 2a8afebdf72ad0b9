//! Each kind of finding: programs that have the mistake, and their twins that do not.

use super::check;
use crate::support::{Binary, Clang, place};

/// The scene, which is also the mark on the construct's line; the finding's kind, variable and count.
pub(super) type Case = (&'static str, &'static str, &'static str, u64);

const WARNINGS: [&str; 3] = ["unwritten-download", "discarded-results", "left-mapped"];

const IN_C: &[Case] = &[
    ("unmapped", "unmapped-access", "b", 1),
    ("unattached", "unattached-pointer", "grid", 1),
    ("null", "illegal-address", "a", 1),
    ("read_past_end", "outside-section", "a[0:N + 1]", 1),
    ("write_past_end", "outside-section", "a[0:N]", 1),
    ("far_section", "outside-section", "a[LARGE - N:N]", 1),
    ("members", "outside-section", "pair.first", 1),
    ("released", "after-release", "a[0:N]", 1),
    ("freed", "after-release", "", 1),
    ("unwritten", "unwritten-read", "a[0:LARGE]", 1),
    ("unwritten_sum", "unwritten-read", "sum", 1),
    ("half_filled", "unwritten-read", "scratch[0:N]", 1),
    ("stale", "stale-read", "a[0:N]", 3),
    ("stale_in_threads", "stale-read", "settings", 4),
    ("overwritten", "overwritten-host-data", "a[0:N]", 1),
    ("partly_written", "unwritten-download", "a[0:N]", 1),
    ("discarded", "discarded-results", "a[0:N]", 1),
    ("left", "left-mapped", "a[0:N]", 3),
];

const IN_CPP: &[Case] = &[
    ("unmapped", "unmapped-access", "data", 1),
    ("unattached", "unattached-pointer", "this->factor, this->values", 1),
    ("outside", "outside-section", "data[0:N]", 3),
    ("released", "after-release", "data[0:N]", 1),
    ("unwritten", "unwritten-read", "data[0:N]", 3),
    ("stale", "stale-read", "settings", 3),
    ("overwritten", "overwritten-host-data", "data[0:N]", 3),
    ("partly_written", "unwritten-download", "data[0:N]", 3),
    ("discarded", "discarded-results", "data[0:N]", 3),
    ("left", "left-mapped", "data[0:N]", 1),
];

pub(super) fn compare(source: &str, cases: &[Case], build: impl Fn(&[&str]) -> Binary) {
    let [faulty, mended] = [&[][..], &["-DMENDED"]].map(build);
    for &(scene, kind, variable, count) in cases {
        let (output, report) = check(&faulty, &[scene]);
        let (first, is_warning) = (&report["findings"][0], WARNINGS.contains(&kind));
        let text = |field: &str| first[field].as_str().unwrap_or_default();
        let severity = if is_warning { "warning" } else { "error" };
        let found = (text("kind"), text("severity"), text("variable"), first["count"].as_u64());
        assert_eq!(found, (kind, severity, variable, Some(count)), "{scene}: {}", output.stderr);
        assert_eq!(report["errors"], u64::from(!is_warning), "{scene}: {}", output.stderr);
        output
            .exits((!is_warning).into())
            .says(&[&format!("{}{severity}: {}", place(source, scene), text("message")), text("fix")]);
        assert_clean(&mended, scene);
    }
}

fn assert_clean(program: &Binary, scene: &str) {
    let output = check(program, &[scene]).0.success().says(&["0 errors and 0 warnings"]);
    assert_eq!(output.stdout, "right\n", "{scene}");
}

fn openmp(source: &str, cases: &[Case], clang: Clang, level: &str) {
    compare(source, cases, |flags| Binary::offloading(clang, source, &[flags, &[level]].concat()));
}

#[test]
fn in_c() {
    openmp("checking/twins.c", IN_C, Clang::V22, "-O2");
}

#[test]
fn in_c_without_optimisation() {
    openmp("checking/twins.c", IN_C, Clang::V22, "-O0");
}

#[test]
fn in_cpp() {
    openmp("checking/twins.cpp", IN_CPP, Clang::V22, "-O1");
}

#[test]
fn near_misses_are_no_errors() {
    let (output, report) = check(&Binary::program("checking/twins.c"), &["innocent"]);
    assert_eq!((output.success().stdout.as_str(), &report["errors"]), ("right\n", &0.into()));
}

#[test]
fn the_access_has_its_own_line() {
    let source = "checking/twins.c";
    let report = check(&Binary::program(source), &["unmapped"]).1;
    let line = format!("{}: ", report["findings"][0]["accessed_at"].as_str().unwrap());
    assert!(line.ends_with(&place(source, "unmapped access")), "{line}");
}

//! Sections that go beyond the host's data, and their twins that do not.

use super::check;
use crate::support::{Binary, Clang, Output, place, source};

const IN_C: &str = "checking/bounds.c";

/// The scene, which ends the mark on the construct's line; the finding's variable, and a part of its message.
const SCENES: [(&str, &str, &str); 11] = [
    ("heap", "line", "(808 bytes) goes 8 bytes past the end of the host's allocation (800 bytes)"),
    ("before", "ghosts", "starts 8 bytes before the host's allocation (800 bytes)"),
    ("inner", "line", "goes 8 bytes past the end of the host's allocation (8388608 bytes)"),
    ("shrunk", "line", "goes 8 bytes past the end of the host's allocation (800 bytes)"),
    ("aligned", "line", "goes 8 bytes past the end of the host's allocation (800 bytes)"),
    ("download", "line", "goes 8 bytes past the end of the host's allocation (800 bytes)"),
    ("global", "rows", "goes 8 bytes past the end of the static variable 'table' (800 bytes)"),
    ("local", "work", "goes 8 bytes past the end of the local variable 'work' (800 bytes)"),
    ("frame", "values", "goes 800 bytes past the end of the local variable 'work' (800 bytes)"),
    ("caller", "values", "may go 8 bytes past the end of the local variable 'work' (800 bytes)"),
    ("unmapped", "pages", "runs into memory that the host does not have"),
];

#[track_caller]
fn assert_found(program: &Binary, scene: &str, variable: &str, message: &str) -> Output {
    let (output, report) = check(program, &[scene]);
    let findings = report["findings"].as_array().unwrap();
    let text = |field: &str| findings.first().and_then(|first| first[field].as_str()).unwrap_or_default();
    let is_right = text("kind") == "beyond-host-data" && text("variable").starts_with(variable);
    assert!(is_right && text("message").contains(message), "{scene}: {}", output.stderr);
    assert!(findings.len() == 1 && findings[0]["count"] == 1, "{scene}: {}", output.stderr);
    output.exits((!message.starts_with("may")).into())
}

#[track_caller]
fn assert_clean(program: &Binary, arguments: &[&str]) {
    let output = check(program, arguments).0.success().says(&["0 errors and 0 warnings"]);
    assert_eq!(output.stdout, "right\n", "{arguments:?}");
}

fn compare(language: &str, build: impl Fn(&[&str]) -> Binary) {
    let [faulty, mended] = [&[][..], &["-DMENDED"]].map(build);
    for (scene, variable, message) in SCENES {
        let output =
            assert_found(&faulty, scene, variable, message).says(&[&place(IN_C, &format!("{language} {scene}"))]);
        // Only a copy that would do harm ends the program.
        match scene {
            "download" => assert_eq!(output.says(&["its download would overwrite other data"]).stdout, ""),
            "unmapped" => assert_eq!(output.says(&["its upload would crash"]).stdout, ""),
            _ => assert_eq!(output.stdout, "right\n", "{scene}"),
        }
        assert_clean(&mended, &[scene]);
    }
    assert_clean(&mended, &["innocent"]);
}

#[test]
fn in_clangs_openmp() {
    compare("omp", |flags| Binary::offloading(Clang::V22, IN_C, &[flags, &["-O2"]].concat()));
}

#[test]
fn in_gccs_openacc() {
    compare("acc", |flags| Binary::for_libgomp(IN_C, &[flags, &["-O2"]].concat()));
}

#[test]
fn in_fortran() {
    let program = Binary::for_libgomp("checking/bounds.f90", &[]);
    for (scene, variable, message) in [
        ("heap", "values", "goes 8 bytes past the end of the host's allocation (1600 bytes)"),
        ("global", "values", "goes 8 bytes past the end of the static variable 'table' (800 bytes)"),
        ("local", "work", "goes 8 bytes past the end of the local variable 'work' (800 bytes)"),
    ] {
        assert_found(&program, scene, variable, message);
        assert_clean(&program, &[scene, "mended"]);
    }
    assert_clean(&program, &["innocent"]);
    check(&program, &["gaps"]).0.success().says(&["0 errors and 1 warning", "if it is a slice with gaps"]);
}

#[test]
fn without_debug_information_the_frame_is_the_bound() {
    let program = Binary::for_libgomp(IN_C, &["-g0"]);
    assert_found(&program, "frame", "", "past the end of the stack frame that it starts in");
}

#[test]
fn new_is_followed_and_a_block_that_may_have_grown_unseen_is_not() {
    let program = Binary::program("checking/bounds.cpp");
    assert_found(&program, "vector", "values", "goes 8 bytes past the end of the host's allocation (800 bytes)");
    let library = Binary::tool(&source("checking/bounds_library.c"), &[]);
    check(&program, &[library.name()]).0.success().says(&["0 errors and 0 warnings"]);
}

#[test]
fn sizes_that_gcc_may_have_mixed_up_are_not_trusted() {
    assert_clean(&Binary::gcc_openmp("checking/bounds_sizes.c", &[]), &[]);
}

#[test]
fn a_sanitizers_heap_is_left_to_it() {
    assert_clean(&Binary::for_libgomp(IN_C, &["-DMENDED", "-fsanitize=address"]), &["global"]);
}

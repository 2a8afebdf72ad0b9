//! Strided updates in programs that have code from both clang 22 and 23.

use super::build;
use crate::support::{Binary, Clang, LIBDIR, run};
use std::process::Command;

const MAIN: &str = "newer_compilers/clang_23/sections_main.c";
const AMBIGUOUS: [&str; 2] = ["ambiguous offset", "ambiguous length"];

/// Their functions are called `old` and `new`.
fn parts(flags: &[&str]) -> [Binary; 2] {
    [(Clang::V22, "-DFUNCTION=old"), (Clang::V23, "-DFUNCTION=new")].map(|(clang, function)| {
        Binary::offloading(clang, "newer_compilers/clang_23/sections.c", &[&["-fPIC", function], flags].concat())
    })
}

#[test]
fn each_library_is_read_as_its_own_compiler_wrote_it_even_when_stripped() {
    let libraries = parts(&["-shared"]);
    let program = build(MAIN, &["-Wl,--no-as-needed", libraries[0].name(), libraries[1].name()]);
    for library in &libraries {
        run(Command::new("strip").args(["--remove-section=.comment", library.name()])).success();
    }
    for scene in AMBIGUOUS.iter().chain(&["plain"]) {
        run(program.on_offload().args([scene, "old", "new", "old"])).passed();
    }
}

#[test]
fn in_one_executable_a_section_that_could_mean_two_things_stops_the_program() {
    let objects = parts(&["-c"]);
    let program = build(MAIN, &["-rdynamic", objects[0].name(), objects[1].name()]);
    run(program.on_offload().args(["plain", "old", "new"])).passed_in(&LIBDIR);
    for (scene, function) in [(AMBIGUOUS[0], "old"), (AMBIGUOUS[0], "new"), (AMBIGUOUS[1], "old")] {
        run(program.on_offload().args([scene, function])).exits(1).says(&["'m[1:2:2][", "other bytes to clang 23"]);
    }
}

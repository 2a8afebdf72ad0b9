//! Programs that have code from both clang 22 and 23.

use super::build;
use crate::support::{Binary, Clang, LIBDIR, run};
use std::process::Command;

const MAIN: &str = "newer_compilers/clang_23/sections_main.c";
const AMBIGUOUS: [&str; 2] = ["ambiguous offset", "ambiguous length"];

/// Their functions are called `from_22` and `from_23`.
fn parts(name: &str, flags: &[&str]) -> [Binary; 2] {
    [(Clang::V22, "-DFUNCTION=from_22"), (Clang::V23, "-DFUNCTION=from_23")].map(|(clang, function)| {
        Binary::offloading(clang, &format!("newer_compilers/clang_23/{name}"), &[&["-fPIC", function], flags].concat())
    })
}

#[test]
fn a_strided_section_is_read_as_its_librarys_compiler_wrote_it_even_when_stripped() {
    let libraries = parts("sections.c", &["-shared"]);
    let program = build(MAIN, &["-Wl,--no-as-needed", libraries[0].name(), libraries[1].name()]);
    for library in &libraries {
        run(Command::new("strip").args(["--remove-section=.comment", library.name()])).success();
    }
    for scene in AMBIGUOUS.iter().chain(&["plain"]) {
        run(program.on_offload().args([scene, "from_22", "from_23", "from_22"])).passed();
    }
}

#[test]
fn a_region_that_two_libraries_have_runs_the_kernel_that_suits_the_call() {
    let libraries = parts("inline.cpp", &["-shared"]);
    for [first, second] in [[0, 1], [1, 0]] {
        let program = build(MAIN, &["-Wl,--no-as-needed", libraries[first].name(), libraries[second].name()]);
        run(program.on_offload().args(["", "from_22", "from_23"])).passed();
    }
}

#[test]
fn in_one_executable_a_section_that_could_mean_two_things_stops_the_program() {
    let objects = parts("sections.c", &["-c"]);
    let program = build(MAIN, &["-rdynamic", objects[0].name(), objects[1].name()]);
    run(program.on_offload().args(["plain", "from_22", "from_23"])).passed_in(&LIBDIR);
    for (scene, function) in [(AMBIGUOUS[0], "from_22"), (AMBIGUOUS[0], "from_23"), (AMBIGUOUS[1], "from_22")] {
        run(program.on_offload().args([scene, function])).exits(1).says(&["'m[1:2:2][", "other bytes to clang 23"]);
    }
}

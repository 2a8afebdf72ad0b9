//! Programs with many libraries: their descriptors, and what each further library costs.

use super::plugin;
use crate::support::{Binary, Clang, run, scratch, source};
use tempfile::TempDir;

/// A folder with copies of `library`, called 0, 1 and so on.
fn copies(library: &Binary, count: usize) -> TempDir {
    let folder = scratch();
    (0..count).for_each(|number| _ = std::fs::copy(&library.path, folder.path().join(number.to_string())).unwrap());
    folder
}

fn host(name: &str) -> Binary {
    Binary::from(&mut Clang::V22.plain(&source(name)))
}

#[test]
fn images_leave_the_programs_descriptors_alone_and_take_few() {
    let folder = copies(&plugin(&[]), 20);
    run(host("robustness/descriptors.c").on_offload().arg(folder.path()).arg("20")).passed();
}

#[test]
fn a_library_costs_no_more_for_coming_after_many_others() {
    const COUNT: usize = 400;
    let program = host("robustness/in_turn.c");
    for library in [plugin(&[]), Binary::for_libgomp("robustness/plugin.c", &["-shared", "-fPIC"])] {
        let folder = copies(&library, COUNT);
        run(program.on_offload().arg(folder.path()).arg(COUNT.to_string())).passed();
    }
}

#[test]
fn declared_variables_are_found_in_a_library_that_takes_a_closed_ones_place() {
    let library = |flag| Binary::for_libgomp("robustness/plugin.c", &["-shared", "-fPIC", flag]);
    let (closed, next) = (library("-DUNDECLARED"), library("-UUNDECLARED"));
    run(host("robustness/successor.c").on_offload().args([closed.name(), next.name()])).passed();
}

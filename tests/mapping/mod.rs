//! What both languages get from the table of mapped ranges.

mod seeds;

use crate::support::recording::{Recording, kernels};
use crate::support::{Binary, Clang, offload, run, source};

fn in_both_languages(name: &str) -> [Binary; 2] {
    [Binary::program(name), Binary::for_libgomp(name, &[])]
}

#[test]
fn read_only_memory_is_not_copied_back() {
    let library = Binary::tool(&source("mapping/constants_library.c"), &[]);
    let programs = in_both_languages("mapping/constants.c");
    for program in &programs {
        run(program.on_offload().arg(library.name())).passed();
        let recording = Recording::new();
        run(&mut recording.record(&["--quiet"], &program.path)).passed();
        assert_eq!(kernels(&recording.consistent()), 5);
        run(offload().arg("check").arg(&program.path)).success().says(&["0 errors"]);
    }
    run(offload().args(["run", "--device", "isolated", "--", programs[0].name(), library.name()])).passed();
    run(&mut Binary::for_libgomp("mapping/constants.c", &["-no-pie"]).on_offload()).passed();
}

#[test]
fn fortran_constants_are_not_copied_back() {
    let output = run(&mut Binary::for_libgomp("mapping/constants.f90", &[]).on_offload()).success();
    assert_eq!(output.stdout, "63 26 37 48\n");
}

#[test]
fn queues_that_attach_different_pointers_of_one_array_do_not_wait_for_each_other() {
    run(&mut Binary::for_libgomp("mapping/independent_queues.c", &[]).on_offload()).passed();
}

#[test]
fn threads_attach_one_pointer() {
    let name = "mapping/shared_pointer.c";
    // clang 19 asks for the attachment each time, and 22 only with a new target.
    for program in in_both_languages(name).iter().chain([&Binary::offloading(Clang::V19, name, &[])]) {
        run(&mut program.on_offload()).passed();
    }
}

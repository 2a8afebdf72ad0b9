//! Many threads make their first call at once.

use super::{amount, plugin, with_both};
use crate::support::{Binary, Clang, acc_logger, heard, ompt_logger, run, source};

/// Each language's tool must hear of one initialisation, if that language is used, and of one load for each image.
fn start_over_and_over(languages: &str, library: Option<&Binary>, starts: usize) {
    let program = with_both("first_use.c", &[]);
    let openmp = ompt_logger(&["-DNAME=\"omp\""]);
    let openacc = acc_logger(&[]);
    for start in 0..starts {
        let tools = if start % 2 == 0 { vec![&openmp, &openacc] } else { Vec::new() };
        let mut output = run(program.with_tools(&tools).arg(languages).args(library.map(Binary::name))).passed();
        output.stderr.clear();
        let count = |tool, event| heard(&output, tool).lines().filter(|line| line.starts_with(event)).count();
        let once_unless = |other| usize::from(!tools.is_empty() && (languages != other || library.is_some()));
        assert_eq!(count("omp", "initialize"), once_unless("openacc"), "{}", output.stdout);
        assert_eq!(count("acc", "init{"), once_unless("openmp"), "{}", output.stdout);
    }
}

#[test]
fn through_openmp() {
    start_over_and_over("openmp", None, amount(10, 1000));
}

#[test]
fn through_openacc() {
    start_over_and_over("openacc", None, amount(10, 1000));
}

#[test]
fn through_both() {
    start_over_and_over("both", None, amount(10, 1000));
}

#[test]
fn while_a_librarys_constructor_offloads() {
    let library = with_both("eager_library.c", &["-shared", "-fPIC"]);
    start_over_and_over("both", Some(&library), amount(10, 1000));
}

#[test]
fn while_another_thread_calls_a_host_routine() {
    let (program, tool) = (Binary::program("robustness/host_routine.c"), ompt_logger(&[]));
    for _ in 0..amount(10, 1000) {
        run(&mut program.on_offload()).passed();
        run(&mut program.on_libdir()).passed();
        run(program.on_offload().env("OMP_TOOL", "disabled")).passed();
        run(&mut program.with_tools(&[&tool])).passed();
    }
}

#[test]
fn while_another_thread_starts_libomp_and_the_library_is_being_opened() {
    let host = Binary::from(Clang::V22.plain(&source("robustness/host_routine.c")).args(["-fopenmp", "-DIN_LIBRARY"]));
    let library = plugin(&[]);
    for _ in 0..amount(20, 1000) {
        run(host.on_offload().arg(&library.path)).passed();
    }
}

#[test]
fn while_a_constructor_offloads_in_a_host_without_openmp() {
    let host = Binary::from(&mut Clang::V22.plain(&source("robustness/two_plugins.c")));
    let (libraries, tool) = ([plugin(&[]), plugin(&["-DEAGER"])], ompt_logger(&[]));
    for tools in [&[][..], &[&tool]] {
        for _ in 0..amount(3, 300) {
            run(host.with_tools(tools).args(libraries.iter().map(Binary::name))).passed();
        }
    }
}

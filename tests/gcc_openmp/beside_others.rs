//! gcc's OpenMP in one process with clang's and with OpenACC, and in a library that is opened later.

use crate::support::{Binary, Clang, LIBDIR, gnu, heard, libgomp, ompt_logger, run, scratch, source};

const PART: &str = "gcc_openmp/part.c";

fn with_clang(libraries: &[&str]) -> Binary {
    Binary::offloading(Clang::V22, "gcc_openmp/with_clang.c", libraries)
}

/// Each compiler's code is one load, on a device that is initialised once.
fn assert_one_tool_hears_both(program: &Binary, argument: Option<&str>, kernels: usize) {
    let mut output = run(program.with_tools(&[&ompt_logger(&["-DPLAIN"])]).args(argument)).passed();
    output.stderr.clear();
    let log = heard(&output, "tool");
    let count = |event: &str| log.lines().filter(|line| line.starts_with(event)).count();
    assert!(!log.contains("WRONG"), "{log}");
    assert_eq!(
        ["start", "initialize", "load", "submit", "unload", "finalize"].map(count),
        [1, 1, 2, kernels, 2, 1],
        "{log}"
    );
}

#[test]
fn both_compilers_share_data_and_a_tool_in_either_link_order() {
    let part = Binary::gcc_openmp(PART, &["-c", "-fPIC"]);
    let libomp_first = with_clang(&[part.name(), "-lomp", "-lomptarget", libgomp()]);
    assert_one_tool_hears_both(&libomp_first, None, 5);
    run(&mut with_clang(&[part.name(), libgomp(), "-lomp", "-lomptarget"]).on_offload()).passed();
    let ours = LIBDIR.join("libomptarget.so");
    let ours = ours.to_str().unwrap();
    for libraries in [&["-lomp", ours][..], &[ours, libgomp(), "-lomp"]] {
        run(&mut with_clang(&[&[part.name()], libraries].concat()).on_libdir()).passed();
    }
}

#[test]
fn clangs_program_opens_a_library_that_has_gccs_openmp_and_openacc() {
    let library = Binary::gcc_openmp(PART, &["-shared", "-fPIC", "-fopenacc", "-DIN_CONSTRUCTOR"]);
    assert_one_tool_hears_both(&with_clang(&[]), Some(library.name()), 7);
}

#[test]
fn a_program_without_openmp_opens_a_library_into_a_scope_of_its_own() {
    let opener = Binary::from(&mut gnu(&source("gcc_openmp/opener.c")));
    let flags = ["-shared", "-fPIC"];
    let (plain, linked) = (Binary::gcc_openmp(PART, &flags), Binary::linked_gcc_openmp(PART, &flags));
    for (mut command, library) in [(opener.on_offload(), &plain), (opener.alone(), &linked)] {
        let output = run(command.arg(library.name())).success();
        assert_eq!((&*output.stdout, &*output.stderr), ("2 1\n2 2\n", ""));
    }
}

/// Python's packages bring their own, under other names.
#[test]
fn of_several_copies_of_libgomp_the_one_with_regions_is_served() {
    let (folder, opener) = (scratch(), Binary::from(&mut gnu(&source("gcc_openmp/opener.c"))));
    let (mut bytes, copy) = (std::fs::read(libgomp()).unwrap(), folder.path().join("libgimp.so.1"));
    let name = bytes.windows(13).position(|window| window == b"libgomp.so.1\0").unwrap();
    bytes[name..][..7].copy_from_slice(b"libgimp");
    std::fs::write(&copy, bytes).unwrap();
    let (copy, search_path) = (copy.to_str().unwrap(), format!("-Wl,-rpath,{}", folder.path().display()));

    let library = Binary::gcc_openmp(PART, &["-shared", "-fPIC"]);
    assert_eq!(run(opener.on_offload().args([library.name(), copy])).success().stdout, "2 1\n2 2\n");
    let other = Binary::gcc_openmp(PART, &["-shared", "-fPIC", copy, &search_path]);
    run(opener.on_offload().args([library.name(), other.name()])).exits(1).says(&["another copy of libgomp"]);
}

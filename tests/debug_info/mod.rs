//! Debug information is read wherever compilers and packagers put it, and only if it is the program's own.

use crate::support::recording::Recording;
use crate::support::{Binary, Clang, acc_logger, isolated, offload, place, run};
use std::path::Path;

const PROGRAM: &str = "debug_info/layouts.c";

/// What the runtime and the recorder know of a program.
#[derive(Debug, PartialEq)]
enum Known {
    All,
    /// What is not in a split unit.
    Lines,
    Nothing,
}

fn build(flags: &[&str]) -> Binary {
    Binary::for_libgomp(PROGRAM, flags)
}

fn folder(program: &Binary) -> &Path {
    program.path.parent().unwrap()
}

/// Runs a shell's line beside `program`, which is called `binary`. `$0` is the folder of `other`.
#[track_caller]
fn rearrange(program: &Binary, line: &str, other: &Binary) {
    run(isolated("sh").args(["-ec", line]).arg(folder(other)).current_dir(folder(program))).success();
}

#[track_caller]
fn known(program: &Binary) -> Known {
    let (recording, debug_folder) = (Recording::new(), ("OFFLOAD_DEBUG_FOLDERS", folder(program).join("root")));
    let output = run(recording.record(&[], &program.path).envs([debug_folder.clone()])).success();
    let report = recording.report().to_string();
    let error = run(program.on_offload().arg("mistake").envs([debug_folder])).exits(1).stderr;
    let lines =
        [error.contains(&place(PROGRAM, "mistake")), report.contains(PROGRAM), report.contains("\"name\":\"grid\"")];
    let entries = [output.stdout == "typed\n", report.contains("\"function\":\"upload\"")];
    match (lines, entries) {
        ([true, true, true], [true, true]) => Known::All,
        ([true, true, true], [false, false]) => Known::Lines,
        ([false, false, false], [false, false]) => Known::Nothing,
        _ => panic!("{lines:?} {entries:?}\n{error}\n{report}"),
    }
}

#[test]
fn compressed() {
    for format in ["none", "zlib", "zlib-gnu", "zstd"] {
        assert_eq!(known(&build(&[&format!("-Wl,--compress-debug-sections={format}")])), Known::All, "{format}");
    }
}

#[test]
fn optimised_at_link_time_or_with_type_units() {
    for flags in [
        &["-flto", "-O2"][..],
        &["-flto", "-flto-partition=max", "-gdwarf-4"],
        &["-fdebug-types-section"],
        &["-fdebug-types-section", "-gdwarf-4"],
    ] {
        assert_eq!(known(&build(flags)), Known::All, "{flags:?}");
    }
}

#[test]
fn split_into_dwo_and_dwp_files() {
    // GNU's packager knows only DWARF 4.
    for (version, packager) in [("-gdwarf-4", "dwp"), ("-gdwarf-5", "llvm-dwp-22")] {
        let (program, changed) = (build(&["-gsplit-dwarf", version]), build(&["-gsplit-dwarf", version, "-DCHANGED"]));
        let package = format!("{packager} *.dwo -o binary.dwp");
        assert_eq!(known(&program), Known::All, "{version}");
        rearrange(&changed, &package, &changed);
        rearrange(&program, &format!("{package}; cp $0/*.dwo ."), &changed);
        assert_eq!(known(&program), Known::All, "{version}");
        rearrange(&program, "cp $0/binary.dwp .", &changed);
        assert_eq!(known(&program), Known::Lines, "{version}");
    }
}

#[test]
fn compressed_dwo_files_are_found_beside_a_program_that_has_moved() {
    let (built, moved) = (build(&["-gsplit-dwarf", "-gz"]), build(&[]));
    rearrange(&moved, "mv $0/* .", &built);
    assert_eq!(known(&moved), Known::All);
}

const STRIP: &str = "objcopy --only-keep-debug --compress-debug-sections binary kept; strip binary";

#[test]
fn in_a_linked_file() {
    let (program, changed) = (build(&["-Wl,--build-id=none"]), build(&["-Wl,--build-id=none", "-DCHANGED"]));
    rearrange(&changed, STRIP, &changed);
    for (step, expected) in [
        (STRIP, Known::Nothing),
        ("objcopy --add-gnu-debuglink=kept binary", Known::All),
        ("mkdir .debug; mv kept .debug; mkfifo kept", Known::All),
        ("mv .debug/kept own; cp $0/kept .debug", Known::Nothing),
        ("mkdir -p root$(pwd -P); mv own root$(pwd -P)/kept", Known::All),
    ] {
        rearrange(&program, step, &changed);
        assert_eq!(known(&program), expected, "{step}");
    }
}

#[test]
fn in_a_folder_of_build_ids() {
    let (program, changed) = (build(&["-Wl,--build-id=0x0123456789"]), build(&["-Wl,--build-id", "-DCHANGED"]));
    let listed = "root/.build-id/01/23456789.debug";
    rearrange(&program, &format!("{STRIP}; install -D kept {listed}"), &changed);
    assert_eq!(known(&program), Known::All);
    rearrange(&program, &format!("cp $0/binary {listed}"), &changed);
    assert_eq!(known(&program), Known::Nothing);
}

#[test]
fn shared_with_another_program_by_dwz() {
    let (program, changed) = (build(&["-gdwarf-4"]), build(&["-gdwarf-4", "-DCHANGED"]));
    rearrange(&program, "dwz -m common -M common binary $0/binary; test -s common", &changed);
    assert_eq!(known(&program), Known::All);
}

#[test]
fn a_library_that_is_built_again_never_has_the_other_builds_lines() {
    const SOURCE: &str = "debug_info/library.c";
    let (host, tool) = (Binary::for_libgomp(SOURCE, &["-DHOST"]), acc_logger(&[]));
    for build_id in ["-Wl,--build-id", "-Wl,--build-id=none"] {
        for (when, place) in [("close", "library.c:200: "), ("keep", "binary+0x")] {
            let [first, second] = ["-DLINE=100", "-DLINE=200"]
                .map(|line| Binary::for_libgomp(SOURCE, &["-shared", "-fPIC", build_id, line]));
            // The tool has the first library's lines looked up.
            run(host.with_tools(&[&tool]).args([first.name(), second.name(), when])).exits(1).says(&[place]);
        }
    }
}

#[test]
fn the_checker_has_the_lines_of_kernels_that_are_compressed_or_split() {
    let findings = |flags: &[&str]| {
        let program = Binary::offloading(Clang::V22, "checking/twins.c", flags);
        run(offload().args(["check", "--", program.name(), "stale"])).exits(1).stderr
    };
    let plain = findings(&[]);
    assert!(plain.contains("twins.c:") && !plain.contains("+0x"), "{plain}");
    for flag in ["-gz=zlib", "-gz=zstd", "-gsplit-dwarf"] {
        assert_eq!(findings(&[flag]), plain, "{flag}");
    }
}

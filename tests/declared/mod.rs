//! gcc's declared variables on CPU devices, in OpenACC and in OpenMP.

use crate::support::recording::{Recording, rows};
use crate::support::{Binary, LIBDIR, Output, gcc_version, gnu, offload, place, run, source};
use std::process::Command;

const OPENACC: &str = "-fopenacc";
const OPENMP: &str = "-fopenmp";
const LANGUAGES: [&str; 2] = [OPENACC, OPENMP];
const SETTING: &str = "OFFLOAD_GCC_DECLARED";

fn build(name: &str, language: &str, flags: &[&str]) -> Binary {
    let name = format!("declared/{name}");
    if language == OPENMP {
        return Binary::gcc_openmp(&name, flags);
    }
    Binary::from(gnu(&source(&name)).args([language, "-foffload=disable"]).args(flags))
}

fn library(name: &str, language: &str, flags: &[&str]) -> Binary {
    build(name, language, &[&["-shared", "-fPIC"], flags].concat())
}

/// Debian's gcc lists the declared variables, and conda-forge's does not.
fn has_tables() -> bool {
    gcc_version() == 12
}

#[track_caller]
fn assert_prints(output: &Output, text: &str) {
    assert!(output.stdout.contains(text), "no {text:?} in:\n{}{}", output.stdout, output.stderr);
}

#[track_caller]
fn assert_passes(command: &mut Command, storage: &str) {
    assert_prints(&run(command).passed(), &format!("storage: {storage}\n"));
}

#[test]
fn each_device_has_its_own_copy_and_constructors_run_once() {
    for (language, level) in [(OPENACC, "-O0"), (OPENACC, "-O2"), (OPENMP, "-O0"), (OPENMP, "-O2")] {
        let program = build("separate.c", language, &[level]);
        let output = run(program.on_offload().arg("deleting itself")).passed();
        let lines = Vec::from_iter(output.stdout.lines().filter(|line| !line.contains("checks")));
        assert_eq!(lines, ["started 1", "storage: separate", "ended"]);
    }
}

#[test]
fn threads_that_race_to_start_a_device_get_one_copy() {
    for language in LANGUAGES {
        assert_passes(&mut build("threads.c", language, &[]).on_offload(), "separate");
    }
}

#[test]
fn the_loader_may_relocate_constants() {
    assert_passes(
        &mut build("portable.c", OPENACC, &["-DRELOCATED_CONSTANT", "-Wl,-z,notext"]).on_offload(),
        "separate",
    );
}

#[test]
fn a_program_that_has_ptx_gets_copies_on_a_cpu_device() {
    for language in LANGUAGES {
        // Only Debian's gcc has that target.
        let mut gcc = Command::new("gcc");
        gcc.args(gnu(&source("declared/portable.c")).get_args()).args([language, "-foffload=nvptx-none", "-DSTRING"]);
        assert_passes(Binary::from(&mut gcc).on_offload().env("OFFLOAD_DEVICE_KINDS", "cpu"), "separate");
    }
}

#[test]
fn cpp_kernels_throw_and_fortran_modules_are_copied() {
    for language in LANGUAGES {
        assert_passes(&mut build("objects.cpp", language, &[]).on_offload(), "separate");
        assert_prints(&run(&mut build("module.f90", language, &[]).on_offload()).success(), "storage: separate");
    }
}

#[test]
fn declared_allocatables_common_blocks_and_arrays_that_no_kernel_names() {
    for language in LANGUAGES {
        let output = run(&mut build("allocatable.f90", language, &[]).on_offload()).success();
        let is_assumed = output.stderr.contains("so it is taken as one of them");
        assert_eq!(is_assumed, language == OPENACC && !has_tables(), "{}", output.stderr);
    }
}

/// The program is right as it is, and says `reason` if separate copies are asked for.
fn assert_shares(program: &Binary, reason: &str) {
    assert_passes(&mut program.on_offload(), "shared");
    let warning = "warning: on device 0, declared variables share the host's storage, since ";
    run(program.on_offload().env(SETTING, "separate")).passed_in(&LIBDIR).says(&[warning, reason]);
}

#[test]
fn a_program_that_a_second_load_would_break_shares_the_hosts_variables() {
    for (language, name, flags, reason) in [
        (OPENACC, "portable.c", &["-DPOINTER"][..], "calls through a pointer in 'call'"),
        (OPENMP, "portable.c", &["-DTAIL_CALL", "-O2"], "calls through a pointer in 'call'"),
        (OPENMP, "portable.c", &["-DLIBRARY_VARIABLE"], "a kernel uses 'stdout"),
        (OPENMP, "portable.c", &["-DCONSTRUCTOR"], "a constructor uses 'table'"),
        (OPENACC, "portable.c", &["-no-pie", "-fno-pie"], "linked for a fixed address"),
        (OPENMP, "portable.c", &["-no-pie", "-fno-pie", "-O0"], "linked for a fixed address"),
        (OPENACC, "portable.c", &["-fsanitize=address"], "built with a sanitizer"),
        (OPENMP, "objects.cpp", &["-DCONSTRUCTOR"], "a constructor uses 'limits'"),
        (OPENMP, "objects.cpp", &["-DVIRTUAL"], "calls through a pointer"),
        (OPENACC, "objects.cpp", &["-DSTREAM"], "a kernel uses '_ZSt4cout"),
    ] {
        assert_shares(&build(name, language, flags), reason);
    }
}

#[test]
fn kernels_see_the_ordinary_variables_that_their_functions_name() {
    for language in LANGUAGES {
        for flag in ["-DORDINARY", "-DFUNCTION_STATIC", "--coverage"] {
            assert_passes(&mut build("portable.c", language, &[flag, "-O2"]).on_offload(), "shared");
        }
    }
    assert_passes(&mut build("portable.c", OPENMP, &["-DLINK"]).on_offload(), "shared");
}

#[test]
fn openacc_shares_what_gcc_would_leave_without_its_value() {
    for flag in ["-DWHOLE_UPDATE", "-DFIRSTPRIVATE", "-DDECLARED_POINTER"] {
        assert_passes(&mut build("portable.c", OPENACC, &[flag]).on_offload(), "shared");
    }
    assert_passes(&mut build("portable.c", OPENACC, &["-DSECTION_UPDATE"]).on_offload(), "separate");
    // This is what gcc's code does on a GPU.
    let dropped = run(build("portable.c", OPENACC, &["-DWHOLE_UPDATE"]).on_offload().env(SETTING, "separate"));
    assert_prints(&dropped.exits(1), "ON_DEVICE(table[4]) is 0, not 9");
}

#[test]
fn openmp_attaches_a_declared_pointer() {
    let program = build("portable.c", OPENMP, &["-DDECLARED_POINTER"]);
    assert_passes(program.on_offload().env(SETTING, "separate"), "separate");
    assert_passes(program.on_offload().env(SETTING, "shared"), "shared");
}

#[test]
fn a_shared_pointer_that_cannot_be_attached_gets_a_warning() {
    for (language, flag) in
        [(OPENMP, "-DDECLARED_POINTER"), (OPENMP, "-DNESTED_POINTERS"), (OPENACC, "-DNESTED_POINTERS")]
    {
        let program = build("portable.c", language, &[flag, "-DMAPPED_BEFORE"]);
        run(program.on_offload().env(SETTING, "shared")).says(&["set the pointer before that data is first mapped"]);
    }
}

#[test]
fn data_is_shared_at_any_depth_below_a_shared_pointer() {
    for language in LANGUAGES {
        for flag in ["-UAT_ONCE", "-DAT_ONCE"] {
            let program = build("portable.c", language, &["-DNESTED_POINTERS", flag]);
            assert_passes(program.on_offload().env(SETTING, "shared"), "shared");
        }
    }
    run(&mut build("blocks.f90", OPENACC, &[]).on_offload()).success();
}

#[test]
fn an_array_is_found_though_kernels_have_only_an_address_far_before_it() {
    for (language, flags) in [
        (OPENMP, &["-DBASE_IN_VARIABLE"][..]),
        (OPENMP, &["-DBASE_IN_CONSTANT"]),
        (OPENACC, &["-DBASE_IN_VARIABLE", "-DUNDECLARED"]),
    ] {
        let program = build("portable.c", language, &[flags, &["-O2", "-fno-toplevel-reorder"]].concat());
        run(&mut program.on_offload()).passed();
    }
}

#[test]
fn a_bad_setting_stops_the_program() {
    for language in LANGUAGES {
        let program = build("portable.c", language, &[]);
        let message = "OFFLOAD_GCC_DECLARED is set to 'own'; set it to auto, shared or separate";
        run(program.on_offload().env_remove("OMP_TARGET_OFFLOAD").env(SETTING, "own")).exits(1).says(&[message]);
    }
}

#[test]
fn a_program_and_its_library_have_one_copy_on_a_device_in_either_language() {
    for (outer, inner, flag) in [(OPENACC, OPENACC, "-fPIE"), (OPENMP, OPENMP, "-fPIC"), (OPENMP, OPENACC, "-fPIE")] {
        let counts = library("library.c", inner, &[]);
        assert_passes(&mut build("user.c", outer, &[flag, counts.name()]).on_offload(), "separate");
    }
}

fn open(steps: &[&str]) -> Output {
    let opener = Binary::from(&mut gnu(&source("declared/opener.c")));
    run(opener.on_offload().args(steps))
}

#[test]
fn a_library_that_is_opened_again_starts_afresh() {
    for language in LANGUAGES {
        let [first, second] = ["-DFIRST=1", "-DFIRST=7"].map(|flag| library("library.c", language, &[flag]));
        let (open_it, count) = (["open", first.name()], "count_on_device");
        let steps = [&open_it[..], &[count, count, "fetch", "replace", second.name(), "close"], &open_it, &[count]];
        assert_prints(&open(&steps.concat()).passed(), "2 3 3 8 end");
    }
}

#[test]
fn a_file_that_has_been_replaced_is_not_loaded_in_its_librarys_name() {
    let [first, second] = ["-DFIRST=1", "-DFIRST=7"].map(|flag| library("library.c", OPENMP, &[flag]));
    let output = open(&["open", first.name(), "replace", second.name(), "count_on_device", "fetch"]);
    assert_prints(&output.passed(), "2 2 end");
}

#[test]
fn a_later_library_uses_the_copies_of_an_earlier_one_or_gets_a_warning() {
    let counts = library("library.c", OPENMP, &[]);
    let after_counts = |flags: &[&str]| {
        let user = library("user.c", OPENMP, &[&["-DPLUGIN", counts.name()], flags].concat());
        open(&["open", counts.name(), "count_on_device", "open", user.name(), "use", "fetch"])
    };
    assert_prints(&after_counts(&[]).passed(), "2 3 3 end");
    after_counts(&["-DORDINARY"])
        .says(&["use the host's copy of the declared 'counts'", "OFFLOAD_GCC_DECLARED=shared"]);
}

#[test]
fn a_call_through_a_pointer_may_lead_into_a_library_that_is_opened_at_another_time() {
    let opener = Binary::from(&mut gnu(&source("declared/opener.c")));
    for language in LANGUAGES {
        let [counts, caller] = ["library.c", "caller.c"].map(|name| library(name, language, &[]));
        let after = |first: [&str; 3]| {
            run(opener
                .on_offload()
                .args(first)
                .args(["open", caller.name(), "call_count"])
                .env("LIBRARY", &counts.path))
        };
        assert_prints(&after(["open", caller.name(), "call_nothing"]).passed(), "0 2 end");
        after(["open", counts.name(), "count_on_device"]).says(&["opened later calls through a pointer in 'call"]);
    }
}

#[test]
fn traces_and_checks_know_a_kernel_by_its_first_load() {
    for language in LANGUAGES {
        let (program, recording) = (build("separate.c", language, &[]), Recording::new());
        assert_prints(&run(&mut recording.record(&["--quiet"], &program.path)).passed(), "storage: separate");
        let report = recording.report();
        let first = rows(&report, "kernels").iter().find(|row| row["symbol"] == "values._omp_fn.0").unwrap();
        let recorded = format!("{}:{}: ", first["file"].as_str().unwrap(), first["line"]);
        assert!(recorded.ends_with(&place("declared/separate.c", "first kernel")), "{recorded}");
        assert_prints(&run(offload().arg("check").arg(&program.path)).success(), "storage: separate");
    }
}

#[test]
fn portable_programs_are_right_on_any_processor() {
    for (language, level) in [(OPENACC, "-O0"), (OPENACC, "-O2"), (OPENMP, "-O2")] {
        for flag in ["-DPLAIN", "-DORDINARY", "-DPOINTER", "-DCONSTRUCTOR", "-DDECLARED_POINTER"] {
            run(&mut build("portable.c", language, &[flag, level]).on_offload()).passed();
        }
    }
}

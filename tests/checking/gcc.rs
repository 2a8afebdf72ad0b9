//! gcc's kernels on the isolated device, and the programs whose kernels cannot go there.

use super::check;
use super::twins::{Case, compare};
use crate::support::recording::{Recording, shell};
use crate::support::{Binary, gnu, offload, place, run, source};
use serde_json::Value;

const IN_OPENACC: &[Case] = &[
    ("unmapped", "unmapped-access", "y", 1),
    ("unattached", "unattached-pointer", "mesh", 1),
    ("null", "illegal-address", "x", 1),
    ("outside", "outside-section", "x[0:N]", 1),
    ("released", "after-release", "x[0:N]", 1),
    ("freed", "after-release", "", 1),
    ("unwritten", "unwritten-read", "x", 1),
    ("stale", "stale-read", "a", 3),
    ("overwritten", "overwritten-host-data", "a", 1),
    ("partly_written", "unwritten-download", "a", 1),
    ("discarded", "discarded-results", "a", 1),
    ("left", "left-mapped", "a", 1),
];

const IN_OPENMP: &[Case] = &[
    ("unmapped", "unmapped-access", "b", 1),
    ("unattached", "unattached-pointer", "grid", 1),
    ("null", "illegal-address", "", 1),
    ("write_past_end", "outside-section", "a[0:N]", 1),
    ("released", "after-release", "a[0:N]", 1),
    ("unwritten_sum", "unwritten-read", "sum", 1),
    ("stale_in_threads", "stale-read", "settings", 4),
];

fn first_finding(report: &Value, field: &str) -> String {
    report["findings"][0][field].as_str().unwrap_or_default().to_owned()
}

#[track_caller]
fn assert_names_member(program: &Binary, member: &str) {
    let message = first_finding(&check(program, &["unattached"]).1, "message");
    assert!(message.contains(&format!("the pointer '{member}' at")) && message.contains("not attached"), "{message}");
}

#[test]
fn openacc_in_c() {
    let source = "checking/twins_acc.c";
    compare(source, IN_OPENACC, |flags| {
        let program = Binary::for_libgomp(source, flags);
        if flags.is_empty() {
            assert_names_member(&program, "mesh.level.values");
            let access = first_finding(&check(&program, &["unmapped"]).1, "accessed_at") + ": ";
            assert!(access.ends_with(&place(source, "unmapped access")), "{access}");
        }
        program
    });
}

#[test]
fn openacc_in_cpp() {
    let source = "checking/twins_acc.cpp";
    let cases = [("unattached", "unattached-pointer", "field", 1), ("stale", "stale-read", "data[0:N]", 1)];
    compare(source, &cases, |flags| Binary::for_libgomp(source, flags));
}

#[test]
fn openacc_in_fortran() {
    let source = "checking/twins_acc.f90";
    let program = Binary::for_libgomp(source, &[]);
    for (scene, kind, variable) in [
        ("unattached", "unattached-pointer", "mesh"),
        ("outside", "outside-section", "field(:,1:5)"),
        ("unwritten", "unwritten-read", "field"),
        ("stale", "stale-read", "cells"),
    ] {
        let (output, report) = check(&program, &[scene]);
        assert_eq!(
            [first_finding(&report, "kind"), first_finding(&report, "variable")],
            [kind, variable],
            "{output:?}"
        );
        output.exits(1).says(&[&format!("{}error: ", place(source, scene)), "1 error and"]);
        let mended = check(&program, &[scene, "mended"]).0.success().says(&["0 errors and 0 warnings in 1 kernel\n"]);
        assert_eq!(mended.stdout, "right\n");
    }
    assert_names_member(&program, "mesh%values");
    // libgfortran buffers its output only for a file.
    let printed = shell(&Recording::new(), "$0 check $1 prints > file && cat file", &program).success().stdout;
    assert_eq!(printed, "host 1\ndevice 1\nhost 2\ndevice 2\nright\n");
}

#[test]
fn openmp() {
    let source = "checking/twins.c";
    compare(source, IN_OPENMP, |flags| Binary::gcc_openmp(source, &[flags, &["-O2"]].concat()));
}

#[test]
fn both_languages_share_a_device_whose_kernels_behave_as_on_a_cpu_device() {
    let source = "checking/gcc_kernels.c";
    compare(source, &[("across_languages", "stale-read", "weights", 1)], |flags| {
        let program = Binary::gcc_openmp(source, &[flags, &["-fopenacc", "-fno-builtin-acc_on_device"]].concat());
        for launcher in [&["check"][..], &["run", "--device", "isolated"]].into_iter().filter(|_| flags.is_empty()) {
            let play = |scene| run(offload().args(launcher).args(["--", program.name(), scene]).env("ANNOUNCE", "1"));
            assert_eq!(play("whereabouts").success().stdout, "constructed\nbefore\nin 1\n0 1 3 2 6\nright\n");
            assert_eq!(play("private_copies").success().stdout, "constructed\nright\n");
        }
        program
    });
}

#[test]
fn a_stale_read_of_a_declared_variable() {
    let source = "checking/declared_acc.c";
    compare(source, &[("stale", "stale-read", "table", 1)], |flags| Binary::for_libgomp(source, flags));
    let program = Binary::gcc_openmp("checking/declared_omp.f90", &[]);
    check(&program, &[]).0.exits(1).says(&[
        "of 'step' (8 bytes)",
        "`target update to(step)`",
        "1 error and 0 warnings",
    ]);
    assert_eq!(check(&program, &["mended"]).0.success().says(&["0 errors and 0 warnings"]).stdout, "8\n");
}

#[test]
fn declared_variables_follow_the_hosts_where_gcc_drops_an_update() {
    let program = Binary::for_libgomp("checking/declared_acc.c", &["-DDIRECTIVE"]);
    let (output, report) = check(&program, &["stale"]);
    let output = output.success().says(&["were kept equal to the host's", "may name all of 'table'"]);
    assert_eq!((output.stdout.as_str(), &report["watched_kernels"]), ("right\n", &1.into()));
    let unchecked = run(offload().args(["run", "--device", "isolated", "--", program.name(), "stale"]));
    assert_eq!(unchecked.success().stdout, "right\n");
}

#[test]
fn a_program_whose_kernels_need_its_process_is_told_why() {
    for (flag, reason) in [
        ("-DORDINARY", "'step'"),
        ("-DPOINTER", "a kernel calls through a pointer in"),
        ("-DROUTINE", "a kernel calls acc_get_num_devices"),
        ("-DFORKS", "the program calls fork"),
        ("-no-pie", "link it with -pie"),
    ] {
        let output = check(&Binary::gcc_openmp("checking/needs_host.c", &[flag]), &[]).0;
        output.success().says(&["kernels ran on CPU devices, since ", reason, "not all checks were made"]);
    }
    let with_thread_local = Binary::for_libgomp("declared/separate.c", &[]);
    check(&with_thread_local, &[]).0.success().says(&["'read_per_thread' uses a thread-local variable"]);
}

#[test]
fn a_library_that_is_opened_later_is_isolated_or_refused() {
    let opener = Binary::from(&mut gnu(&source("declared/opener.c")));
    let library = |name: &str, flags: &[&str]| Binary::gcc_openmp(name, &[&["-shared", "-fPIC"], flags].concat());
    let counts = library("declared/library.c", &[]);
    let after_counts = |user: &Binary, setting| {
        let steps = ["open", counts.name(), "count_on_device", "open", user.name(), "use", "fetch"];
        run(offload().args(["check", "--", opener.name()]).args(steps).env("OFFLOAD_GCC_DECLARED", setting))
    };
    let user = library("declared/user.c", &["-DPLUGIN", counts.name()]);
    let output = after_counts(&user, "auto").success();
    assert!(output.stdout.contains("2 3 3 end") && output.stderr.ends_with(" kernels\n"), "{output:?}");
    let needy = library("declared/user.c", &["-DPLUGIN", "-DORDINARY", counts.name()]);
    let refused =
        after_counts(&needy, "auto").says(&["cannot run on the isolated device", "OFFLOAD_GCC_DECLARED=shared"]);
    assert_ne!(refused.status, Some(0));
    after_counts(&needy, "shared").success().says(&["not all checks were made"]);
}

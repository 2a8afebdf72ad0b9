//! flang's programs, whose CPU images call the device runtime in this library.

mod stopping;

use crate::support::recording::{Recording, kernels, rows};
use crate::support::{Binary, Clang, flags, flang, offload, run, run_into, scratch, source};
use std::fs::{self, File};
use std::process::Command;

const DEVICES: [&str; 2] = ["cpu", "isolated"];

fn build(name: &str, extra: &[&str]) -> Binary {
    Binary::from(flang(&source(name)).args(extra).args(flags(&["flang-22"])))
}

/// For a program that uses the module `checks`, which has to be compiled first.
fn build_with_checks(name: &str, extra: &[&str]) -> Binary {
    build("flang/checks.f90", &[&[source(name).to_str().unwrap()], extra].concat())
}

#[track_caller]
fn assert_passes(command: &mut Command) {
    let output = run(command.env("OMP_TARGET_OFFLOAD", "mandatory")).success();
    assert!(output.stdout.ends_with(" checks, 0 failed\n") && output.stderr.is_empty(), "{output:?}");
}

fn passes_on_each_device(program: &Binary) {
    for device in DEVICES {
        assert_passes(program.alone().env("OFFLOAD_DEVICE_KINDS", device));
    }
}

#[test]
fn threads_share_loops() {
    passes_on_each_device(&build_with_checks("flang/threads.f90", &["-O3"]));
}

#[test]
fn each_team_runs_and_reduces() {
    passes_on_each_device(&build_with_checks("flang/teams.f90", &["-O0"]));
}

#[test]
fn fortrans_data_is_mapped_recorded_and_checked() {
    let program = build_with_checks("flang/data.F90", &["-O2", "-fopenmp-version=52"]);
    passes_on_each_device(&program);
    // To see that each side keeps its own copy, the program reads the host's, and changes a declared variable there.
    run(offload().args(["check", "--skip", "stale-host-read", "--", program.name()]))
        .exits(1)
        .says(&["'table' (16 bytes), which the host has changed", "1 error and 0 warnings in 30 kernels\n"]);
    let recording = Recording::new();
    run(&mut recording.record(&[], &program.path)).success();
    assert_eq!(kernels(&recording.consistent()), 30);
}

#[test]
fn threads_do_not_share_a_loops_temporaries() {
    let program = build_with_checks("flang/temporaries.f90", &["-O0"]);
    for device in DEVICES {
        assert_passes(program.alone().env("OFFLOAD_DEVICE_KINDS", device).env("OMP_NUM_THREADS", "3"));
    }
}

#[test]
fn a_private_array_of_a_nowait_kernel_is_not_copied_over_the_hosts() {
    let with = |clause| run(&mut build("flang/private_array.F90", &["-O0", clause]).alone()).success();
    assert_eq!(with("-DCLAUSE=").says(&["add map(alloc:) for them"]).stdout, "20 4\n");
    let mended = with("-DCLAUSE=map(alloc:scratch)");
    assert_eq!((&*mended.stdout, &*mended.stderr), ("20 4\n", ""));
}

#[test]
fn an_absent_array_is_absent_in_a_kernel() {
    for level in ["-O0", "-O2"] {
        passes_on_each_device(&build_with_checks("flang/optional.f90", &[level]));
    }
}

#[test]
fn mappers_choose_the_parts() {
    passes_on_each_device(&build_with_checks("flang/mappers.F90", &["-fopenmp-version=52"]));
}

#[test]
fn clangs_code_in_the_same_image_has_the_same_teams() {
    let mut clang = Clang::V22.plain(&source("flang/mixed.c"));
    let object = Binary::from(clang.arg("-c").args(flags(&["clang-22", "--compile"])));
    passes_on_each_device(&build_with_checks("flang/mixed.f90", &[object.name()]));
}

#[test]
fn what_a_kernel_prints_is_written_when_it_ends() {
    let (program, folder) = (build("flang/printing.f90", &[]), scratch());
    for device in DEVICES {
        let path = folder.path().join(device);
        run_into(program.alone().env("OFFLOAD_DEVICE_KINDS", device), File::create(&path).unwrap()).success();
        let output = fs::read_to_string(path).unwrap();
        assert!(output.starts_with("a line") && output.ends_with("kernels\nkernel 1\nkernel 2\nthe end\n"), "{output}");
    }
}

#[test]
fn what_flang_gets_wrong_is_warned_of_once() {
    let output = run(build("flang/doubtful.f90", &[]).alone().env("OMP_CANCELLATION", "true")).success();
    let output = output.says(&[
        "flang 22 may pass the wrong address for 'cube(:,i,2)'",
        "'nothing' (declared",
        "`cancel parallel`",
        "only the first character of a short string",
        "is mapped on device 0, and not on the default device, 1.",
    ]);
    assert_eq!((output.stderr.lines().count(), output.stdout.as_str()), (5, "24\n"));
}

#[test]
fn findings_and_reports_have_names_and_lines() {
    let program = build("flang/stale.f90", &[]);
    let [kernel, region] = ["stale.f90:12", "stale.f90:10"];
    run(offload().args(["check", "--", program.name()])).exits(1).says(&[
        &format!("{kernel}: error: the kernel reads byte "),
        "of 'weights' (400 bytes)",
        &format!("{region}\n"),
    ]);
    let recording = Recording::new();
    run(&mut recording.record(&[], &program.path)).success();
    assert_eq!(rows(&recording.consistent(), "kernels").len(), 1);
    let report = recording.run(&["report"]).success().stdout;
    for part in ["main:12", "stale.f90:10", " weights ", " fixed "] {
        assert!(report.contains(part), "no {part:?} in:\n{report}");
    }
}

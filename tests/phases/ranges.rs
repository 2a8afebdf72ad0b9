//! NVTX and ROCTx.

use crate::support::recording::{Recording, chrome, kernels, rows};
use crate::support::{Binary, Clang, LLVM_LIBRARIES, Output, run, source};
use drivers::{Cuda, toolkit};
use serde_json::Value;
use std::collections::BTreeSet;
use std::sync::LazyLock;

static PROGRAM: LazyLock<Binary> = LazyLock::new(|| Binary::offloading(Clang::V22, "phases/ranges.c", &[&headers()]));
static VENDORS: LazyLock<Binary> = LazyLock::new(|| Binary::tool(&source("phases/vendors.c"), &[&headers()]));

fn headers() -> String {
    format!("-isystem{}", toolkit::cuda(Cuda::V13).join("include").display())
}

fn play(scene: &str, settings: &[(&str, &str)]) -> (Recording, Output) {
    let recording = Recording::new();
    let output = run(recording.record(&["-q"], &PROGRAM.path).arg(scene).envs(settings.iter().copied())).success();
    (recording, output)
}

/// For each name in order: how many ranges have it, and how many kernels those have.
fn ranges(recording: &Recording) -> Vec<String> {
    let (report, slices) = (recording.report(), chrome(recording));
    let names = Vec::from_iter(slices.iter().filter(|slice| slice["cat"] == "range").map(|slice| &slice["name"]));
    let describe = |name: &Value| {
        let row = rows(&report, "ranges").iter().find(|row| &row["name"] == name);
        let kernels = row.map_or(0, |row| row["kernels"]["calls"].as_u64().unwrap());
        format!("{} x{} {kernels}", name.as_str().unwrap(), names.iter().filter(|&&own| own == name).count())
    };
    Vec::from_iter(BTreeSet::from_iter(names.iter().copied().map(describe)))
}

#[test]
fn every_form_is_recorded_from_before_the_first_construct_on() {
    let (recording, output) = play("forms", &[]);
    output.passed();
    recording.consistent();
    let expected = "(unnamed) x2 0, before any device x1 0, colour 0 x2 2, colour 1 x2 2, ex x1 1, first x1 0, mark x2 0, \
                    outer x1 1, second x1 1, wide ex x2 1, Δt x1 1";
    assert_eq!(ranges(&recording).join(", "), expected);
}

#[test]
fn a_repeated_name_allocates_nothing() {
    let (recording, output) = play("repeated", &[]);
    output.passed();
    assert_eq!(ranges(&recording), ["narrow x1003 0", "roctx x1003 0", "started x1003 0", "wide x1003 0"]);
}

#[test]
fn each_domain_has_its_own_stack() {
    let (recording, _) = play("domains", &[]);
    assert_eq!(ranges(&recording), ["default x1 1", "lib:mark x1 0", "lib:solve x1 2", "lib:whole x1 3"]);
}

#[test]
fn a_library_with_the_cpp_wrapper_shares_the_programs_stack() {
    let library = Binary::tool(&source("phases/scoped.cpp"), &[&headers(), "-O0"]);
    let (recording, _) = play("copies", &[("TEST_LIBRARY", library.name())]);
    assert_eq!(ranges(&recording), ["caller x1 2", "mesh:refine x1 1", "scoped x1 1"]);
}

#[test]
fn a_thread_may_end_anothers_range_and_its_own_end_with_it() {
    let (recording, _) = play("threads", &[]);
    assert_eq!(ranges(&recording)[..3], ["abandoned x2 2", "handed over x2 2", "joined x1 0"]);
    let slices = chrome(&recording);
    let ends = |name: &'static str| {
        let named = slices.iter().filter(move |slice| slice["name"] == name);
        named.map(|slice| slice["ts"].as_f64().unwrap() + slice["dur"].as_f64().unwrap())
    };
    assert!(ends("abandoned").all(|end| end < ends("main").next().unwrap()));
}

#[test]
fn processes_that_have_only_ranges_leave_no_trace() {
    let (recording, output) = play("forks", &[]);
    assert_eq!((recording.files(), &*output.stderr), (vec!["offload.trace".to_owned()], ""));
    recording.consistent();
    assert_eq!(ranges(&recording), ["worker x1 1"]);
}

#[test]
fn a_pause_is_not_blamed_for_a_run_without_devices() {
    let recording = Recording::new();
    let mut command = recording.record(&["--paused"], &PROGRAM.path);
    run(command.arg("domains").env("OMP_TARGET_OFFLOAD", "disabled")).says(&["OMP_TARGET_OFFLOAD is set to disabled"]);
    assert_eq!(ranges(&recording).len(), 4);
}

#[test]
fn a_users_own_nvtx_tool_is_kept() {
    let tool = Binary::tool(&source("plugins/built_in/injection.c"), &[&headers()]);
    let (program, recording) =
        (Binary::offloading(Clang::V22, "plugins/built_in/annotated.c", &[&headers()]), Recording::new());
    let output = run(recording.record(&[], &program.path).env("NVTX_INJECTION64_PATH", tool.name())).success();
    assert!(
        output.says(&["NVTX ranges are not recorded, since NVTX_INJECTION64_PATH"]).stdout.contains("solver: step")
    );
    assert_eq!((ranges(&recording).len(), kernels(&recording.report())), (0, 1));
}

#[test]
fn roctx_is_recorded_and_still_reaches_its_library_as_the_runtimes_own_ranges_do() {
    const EXPECTED: [&str; 4] = ["mark x1 0", "nvtx x1 1", "step x1 1", "whole x1 2"];
    let (recording, output) = play("roctx", &[]);
    assert!(output.stdout.starts_with("level 0\nlevel 0\n"), "{output:?}");
    assert_eq!(ranges(&recording), EXPECTED);

    let (recording, output) = play("roctx", &[("LD_PRELOAD", VENDORS.name()), ("ROCTRACER_DOMAIN", "roctx")]);
    assert!(output.stdout.starts_with("start whole\npush step\nlevel 7\npush offload: OpenMP target"), "{output:?}");
    assert!(output.stdout.contains("pop\nlevel 8\nmark mark\n") && output.stdout.contains("stop 1\n"), "{output:?}");
    assert_eq!(ranges(&recording), EXPECTED);
}

#[test]
fn they_are_recorded_on_llvms_runtime() {
    let recording = Recording::new();
    let mut command = recording.record(&["--system-runtime"], &PROGRAM.path);
    run(command.arg("roctx").env("LD_LIBRARY_PATH", LLVM_LIBRARIES)).passed_in(LLVM_LIBRARIES.as_ref());
    assert_eq!(ranges(&recording), ["mark x1 0", "nvtx x1 1", "step x1 1", "whole x1 2"]);
}

#[test]
fn fortran_calls_the_libraries_and_a_pause_hides_no_range() {
    let (program, recording) = (Binary::for_libgomp("phases/ranges.f90", &[VENDORS.name()]), Recording::new());
    assert_eq!(run(&mut recording.record(&["-q"], &program.path)).success().stdout, "pause 0\nresume 0\n");
    assert_eq!(ranges(&recording), ["sweep x3 2"]);
}

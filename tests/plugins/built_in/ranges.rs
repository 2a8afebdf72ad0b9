//! NVTX and ROCTx. The injection library and the program are built against NVIDIA's headers.

use super::{SCENES, line_of};
use crate::support::programs::PIPELINE;
use crate::support::{Binary, Clang, LIBDIR, ompt_logger, run, scratch, source};
use drivers::{Cuda, toolkit};
use std::sync::LazyLock;

const INJECTION_PATH: &str = "NVTX_INJECTION64_PATH";
const ANNOTATED_SOURCE: &str = "plugins/built_in/annotated.c";

static ANNOTATED: LazyLock<Binary> = LazyLock::new(|| Binary::offloading(Clang::V22, ANNOTATED_SOURCE, &[&headers()]));
static INJECTION: LazyLock<Binary> = LazyLock::new(|| library("injection.c", &[&headers()]));

fn headers() -> String {
    let folder = toolkit::cuda(Cuda::V13).join("include");
    assert!(folder.exists(), "NVTX's headers are missing; run `cargo xtask gpu-setup`");
    format!("-isystem{}", folder.display())
}

fn library(name: &str, flags: &[&str]) -> Binary {
    Binary::tool(&source("plugins/built_in").join(name), flags)
}

#[test]
fn an_injection_hears_our_ranges_in_their_own_domain_inside_the_programs() {
    let place = line_of(ANNOTATED_SOURCE, "step");
    let kernel = place.replace("annotated.c", "main");
    let output = run(ANNOTATED.on_offload().env(INJECTION_PATH, INJECTION.name())).success();
    let expected = format!(
        "2 offload: upload cells at {place} = 16\n2 offload: launch {kernel} at {place}\n\
         2 offload: download cells at {place} = 16\n1 offload: OpenMP target at {place}\n0 solver: step\n"
    );
    assert_eq!((output.stdout, output.stderr), (expected, String::new()));

    let output = run(ANNOTATED.on_offload().envs([(INJECTION_PATH, INJECTION.name()), ("OFFLOAD_RANGES", "Off")]));
    assert_eq!(output.success().stdout, "0 solver: step\n");
}

#[test]
fn openacc_has_ranges_and_starts_nsights_acc_prof_tool_only_if_it_is_named() {
    let heard = |proflib| {
        let settings = [(INJECTION_PATH, INJECTION.name()), ("OFFLOAD_TOOLS", proflib)];
        run(PIPELINE.on_offload().arg("1").envs(settings)).success().stdout
    };
    let (ranges, place) = (heard(""), line_of("recording/pipeline_acc.c", "refine"));
    for part in
        [&format!(" at {place} = 128\n"), &format!("0 offload: OpenACC data exit at {place}\n"), "launch refine #1"]
    {
        assert!(ranges.contains(part), "no {part:?} in {ranges}");
    }
    assert!(!ranges.contains("acc_prof") && heard(INJECTION.name()).contains("acc_prof"), "{ranges}");
}

#[test]
fn an_injection_that_declines_or_is_broken_leaves_the_program_running() {
    let with = |path: &str| {
        let output = run(SCENES.on_offload().arg("wide").envs([(INJECTION_PATH, path), ("DECLINE", "1")])).success();
        assert_eq!(output.stdout, "");
        output
    };
    assert_eq!(with(INJECTION.name()).stderr, "");
    with("/missing.so")
        .says(&["the profiler gets no ranges, since NVTX_INJECTION64_PATH cannot be loaded: /missing.so"]);
    with("libm.so.6").says(&["names a library without InitializeInjectionNvtx2"]);
}

#[test]
fn a_tool_behind_the_runtime_is_found_when_a_profiler_wraps_dlsym() {
    let (wrapper, logger) = (library("wrapped_dlsym.c", &[]), ompt_logger(&[]));
    let runtime = LIBDIR.join("liboffload.so");
    let with = |tool: &str| {
        let preloaded = format!("{}:{}:{tool}", wrapper.name(), runtime.display());
        let output = run(SCENES.on_libdir().arg("wide").env("LD_PRELOAD", preloaded)).success();
        output.stdout + &output.stderr
    };
    assert_eq!(with(""), "");
    assert!(with(logger.name()).contains("tool: initialize 0"));
}

#[test]
fn roctx_is_called_only_under_rocprof() {
    let (roctx, folder) = (library("roctx.c", &[]), scratch());
    std::os::unix::fs::symlink(&roctx.path, folder.path().join("librocprofiler-sdk-roctx.so")).unwrap();
    let place = line_of(ANNOTATED_SOURCE, "step");
    let kernel = place.replace("annotated.c", "main");
    let inner = ["upload cells", &format!("launch {kernel}"), "download cells"];
    let inner = inner.map(|name| format!("push offload: {name} at {place}\npop\n")).concat();
    let ranges = format!("push offload: OpenMP target at {place}\n{inner}pop\n");

    let (preloaded, on_path) = (("LD_PRELOAD", roctx.name()), ("LD_LIBRARY_PATH", folder.path().to_str().unwrap()));
    for (settings, expected, warning) in [
        (&[preloaded, on_path, ("ROCTRACER_DOMAIN", "hip")][..], "", ""),
        (&[preloaded, ("ROCPROF_MARKER_API_TRACE", "0")], "", ""),
        (&[preloaded, ("ROCPROF_MARKER_API_TRACE", "1")], &ranges, ""),
        (&[on_path, ("ROCPROF_KERNEL_RENAME", "1")], &ranges, ""),
        (&[preloaded, ("ROCTRACER_DOMAIN", "hip:roctx")], &ranges, ""),
        (&[preloaded, ("ROCPROFILER_ROCTX_TRACE", "1")], &ranges, ""),
        (&[("ROCTRACER_DOMAIN", "roctx")], "", "this rocprof needs libroctx64.so linked or preloaded"),
    ] {
        let output = run(ANNOTATED.on_offload().envs(settings.iter().copied())).success().says(&[warning]);
        assert_eq!((&*output.stdout, output.stderr.is_empty()), (expected, warning.is_empty()), "{settings:?}");
    }
}

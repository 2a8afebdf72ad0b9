//! Tools hear of a GPU what they hear of a CPU device.

use crate::gpu_support::{GFX90A, Program, SM_90};
use crate::support::{Binary, acc_logger, assert_same, heard, ompt_logger, source};
use drivers::Build;

fn expected(log: &str) -> String {
    std::fs::read_to_string(source(log)).unwrap()
}

#[test]
fn an_ompt_tool_hears_the_same_events() {
    let tool = ompt_logger(&[]);
    let four = [("DOUBLE_CUDA", "sm_90,sm_90,sm_90,sm_90"), ("DOUBLE_HIP", "gfx90a,gfx90a,gfx90a,gfx90a")];
    for (build, name) in [(SM_90, "constructs"), (SM_90, "deferred"), (GFX90A, "constructs")] {
        let output = Program::new(build, &format!("ompt/{name}.c")).with_tools(&[tool.name()]).envs(&four).run();
        // A twin's teams start on a thread of the double's, which libomp announces.
        let [heard, expected] = [heard(&output, "tool"), expected(&format!("ompt/{name}.emi.log"))]
            .map(|log| log.replace("host thread\n", ""));
        assert_same(&heard, &expected);
    }
}

#[test]
fn llvms_dialect_names_a_gpu_by_its_architecture() {
    let tool = Binary::tool(&source("ompt/arguments.c"), &[]);
    let program = Program::new(SM_90, "ompt/everything.c");
    let log = heard(&program.with_tools(&[tool.name()]).env("OFFLOAD_OMPT_DIALECT", "llvm").run(), "tool");
    assert!(log.contains("\ninitialize sm_90\n") && log.contains(" set bytes 16 last 7\n"), "{log}");
}

#[test]
fn trace_records_have_the_device_times() {
    for (build, kind, spins) in [(SM_90, "type cuda", "1000000"), (GFX90A, "type hip", "20000000")] {
        let output = Program::new(build, "gpu/device_times.c").on_offload().env("SPINS", spins).run().passed();
        assert!(output.stdout.starts_with(kind), "{}", output.stdout);
    }
}

#[test]
fn an_acc_prof_tool_hears_the_same_events() {
    let tool = acc_logger(&[]);
    let program = Program::new(Build::Nvptx, "openacc/constructs.c");
    let output = program.with_tools(&[tool.name()]).env("DOUBLE_CUDA", "sm_90,sm_90,sm_90,sm_90").run();
    assert_same(&heard(&output, "acc"), &expected("openacc/constructs.log"));
}

#[test]
fn times_are_right_when_streams_share_a_hardware_queue() {
    let program = Program::with_flags(GFX90A, "gpu/device_times.c", &["-DBEHIND_HIP"]);
    program.on_offload().env("SPINS", "1000").env("DOUBLE_QUEUES", "1").run().passed();
}

#[test]
fn the_summary_counts_all_that_the_log_shows() {
    for (build, name, device) in [
        (SM_90, "ompt/deferred.c", "cuda"),
        (GFX90A, "ompt/constructs.c", "hip"),
        (Build::Nvptx, "openacc/constructs.c", "cuda"),
    ] {
        let four = [("DOUBLE_CUDA", "sm_90,sm_90,sm_90,sm_90"), ("DOUBLE_HIP", "gfx90a,gfx90a,gfx90a,gfx90a")];
        let program = Program::new(build, name);
        let output = program.on_offload().envs(&four).env("OFFLOAD_LOG", "1").env("OFFLOAD_SUMMARY", "1").run();
        let stderr = output.success().says(&[" threads=", &format!("Peak memory of {device} ")]).stderr;
        let (log, summary) = stderr.split_once("] Totals\n").unwrap();
        let totals = summary.split_once("] Kernels\n").unwrap().0;
        for operation in ["upload", "download", "launch"] {
            let rows = totals.lines().filter(|row| row.contains(operation));
            let calls = rows.map(|row| row.split_whitespace().nth(5).unwrap().parse::<usize>().unwrap()).sum::<usize>();
            assert!(calls > 0 && calls == log.matches(&format!(": {operation} ")).count(), "{stderr}");
        }
    }
}

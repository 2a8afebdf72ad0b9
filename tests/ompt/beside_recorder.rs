//! Other tools under `offload record`.

use super::dialects::printer;
use super::expected;
use crate::support::recording::{Recording, kernels};
use crate::support::{Binary, Clang, LLVM_LIBRARIES, assert_same, heard, ompt_logger, run};

#[test]
fn a_tool_in_either_variable_hears_the_host_and_the_devices() {
    let (program, tool) = (Binary::program("ompt/deferred.c"), ompt_logger(&[]));
    for variable in ["OMP_TOOL_LIBRARIES", "OFFLOAD_TOOLS"] {
        let recording = Recording::new();
        let output = run(recording.record(&["--quiet"], &program.path).env(variable, &tool.path));
        assert_same(&heard(&output, "tool"), &expected("deferred.emi"));
        assert_eq!(kernels(&recording.consistent()), 1);
    }
}

#[test]
fn the_trace_is_whole_beside_a_tool_with_llvms_dialect() {
    let (program, tool, recording) = (Binary::program("ompt/everything.c"), printer(&[]), Recording::new());
    let mut command = recording.record(&["--quiet", "--buffers", "--tool", tool.name()], &program.path);
    assert!(heard(&run(command.env("OFFLOAD_OMPT_DIALECT", "llvm")), "tool").contains("target_map_emi 1\n"));
    assert_eq!(kernels(&recording.consistent()), 2);
    let events = recording.run(&["export", "--format", "chrome", "-o", "-"]).success().stdout;
    assert!(events.contains("fill") && events.contains("unload"), "{events}");
}

#[test]
fn on_llvms_runtime_the_listed_tool_hears_the_host() {
    let (program, recording) = (Binary::program("ompt/deferred.c"), Recording::new());
    let record = |tool: &Binary| {
        let mut command = recording.record(&["--quiet", "--system-runtime"], &program.path);
        let list = format!("/absent.so:{}", tool.name());
        let output = run(command.env("OMP_TOOL_LIBRARIES", list).env("LD_LIBRARY_PATH", LLVM_LIBRARIES)).success();
        assert_eq!(kernels(&recording.report()), 1);
        output
    };
    let log = heard(&record(&ompt_logger(&[])), "tool");
    assert!(log.contains(" always 0 threads 5\nhost thread\n") && log.ends_with("host thread\nend\n"), "{log}");
    let shy = record(&ompt_logger(&["-DDECLINE"])).says(&["the other OMPT tool has declined to run"]);
    assert_eq!(shy.stdout.lines().count(), 1, "{}", shy.stdout);
}

/// clang cannot link a sanitizer's own start-up code into an image for CPU devices, so its library is named by hand.
#[test]
fn archer_starts_so_that_only_real_races_are_reported() {
    let folder = format!("{LLVM_LIBRARIES}/clang/22/lib/linux");
    let (library, path) = (format!("{folder}/libclang_rt.tsan-x86_64.so"), format!("-Wl,-rpath,{folder}"));
    let flags = ["-fsanitize=thread", "-fno-sanitize-link-runtime", &library, &path];
    let program = Binary::offloading(Clang::V22, "ompt/ordered.c", &flags);
    for options in [&["--quiet"][..], &["--quiet", "--system-runtime"]] {
        let recording = Recording::new();
        let mut command = recording.record(options, &program.path);
        command.env("LD_LIBRARY_PATH", LLVM_LIBRARIES).env("TSAN_OPTIONS", "ignore_noninstrumented_modules=1");
        let output = run(command.env("ARCHER_OPTIONS", "verbose=1")).success();
        assert!(output.stdout.contains("Archer detected OpenMP application with TSan"), "{}", output.stdout);
        assert_eq!(kernels(&recording.report()), 1);
        run(command.arg("racing")).exits(66).says(&["ThreadSanitizer: data race", "ordered.c"]);
    }
}

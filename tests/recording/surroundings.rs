//! `offload record` and `check` in a process that is not theirs: its descriptors, signals, threads, limits and sanitizers.

use crate::support::programs::{SURROUNDINGS_OPENACC, SURROUNDINGS_OPENMP};
use crate::support::recording::{Recording, kernels, shell};
use crate::support::{Binary, Clang, LLVM_LIBRARIES, run};
use std::fs;

const SOURCE: &str = "recording/surroundings.c";

/// The program goes as it should under both commands, and neither misses a kernel. `before` goes before the command.
#[track_caller]
fn is_undisturbed(program: &Binary, before: &str, scene: &str) {
    let recording = Recording::new();
    for verb in ["record -q", "check --json findings"] {
        let output = shell(&recording, &format!("{before} $0 {verb} -- $1 {scene}"), program).success();
        assert!(output.stdout == "right\n" && !output.stderr.contains("warning:"), "{verb}: {output:?}");
    }
    let findings: serde_json::Value = serde_json::from_slice(&fs::read(recording.path("findings")).unwrap()).unwrap();
    let checked = ["watched_kernels", "unwatched_kernels"].map(|field| findings[field].as_u64().unwrap());
    assert!(checked.iter().sum::<u64>() == kernels(&recording.consistent()) && checked != [0, 0], "{findings}");
    assert_eq!(fs::read(recording.path("own.txt")).unwrap_or_default(), b"");
}

fn in_both_languages(scene: &str) {
    for program in [&SURROUNDINGS_OPENMP, &SURROUNDINGS_OPENACC] {
        is_undisturbed(program, "", scene);
    }
}

#[test]
fn a_program_may_close_every_descriptor_and_reuse_the_numbers() {
    in_both_languages("reuses");
    let recording = Recording::new();
    shell(&recording, "LIBOMPTARGET_PROFILE=p.json $0 run $1 reuses", &SURROUNDINGS_OPENMP)
        .success()
        .says(&["p.json is not written: the program has closed"]);
    assert_eq!(fs::read(recording.path("own.txt")).unwrap(), b"");
}

#[test]
fn standard_descriptors_that_are_closed_stay_so() {
    in_both_languages("closes");
    is_undisturbed(&SURROUNDINGS_OPENMP, "LIBOMPTARGET_PROFILE=p.json", "closes");
}

#[test]
fn a_signal_arrives_once_whether_it_is_for_the_command_or_its_group() {
    is_undisturbed(&SURROUNDINGS_OPENMP, "setsid --wait", "signals");
}

#[test]
fn a_pending_cancellation_waits_for_the_program() {
    in_both_languages("cancels");
}

#[test]
fn a_stack_of_64_kib_is_enough() {
    in_both_languages("small");
}

#[test]
fn the_first_use_may_come_after_the_main_thread_has_ended() {
    is_undisturbed(&SURROUNDINGS_OPENMP, "", "outlives");
}

#[test]
fn the_helper_ends_when_its_program_starts_another() {
    let output = shell(&Recording::new(), "$0 run --device isolated $1 executes | cat", &SURROUNDINGS_OPENMP).success();
    assert_eq!(output.stdout, "right\n");
}

#[test]
fn limits_on_files_and_addresses_leave_room() {
    let faulty = Binary::program("checking/twins.c");
    for limit in ["ulimit -f 1000;", "ulimit -v 2000000;", "ulimit -f 1000; ulimit -v 2000000;"] {
        // The library is unpacked first.
        is_undisturbed(&SURROUNDINGS_OPENMP, &format!("$0 libdir >/dev/null; {limit}"), "");
        shell(&Recording::new(), &format!("{limit} $0 check $1 far_section"), &faulty)
            .exits(1)
            .says(&["[outside-section]"]);
    }
}

#[test]
fn gccs_sanitizers_start() {
    for sanitizer in ["-fsanitize=address", "-fsanitize=thread"] {
        let program = Binary::for_libgomp(SOURCE, &[sanitizer]);
        assert_eq!(run(&mut program.on_offload()).success().stdout, "right\n");
        is_undisturbed(&program, "", "");
    }
}

/// clang cannot link a sanitizer's own start-up code into an image for CPU devices, so its library is named by hand.
#[test]
fn clangs_sanitizers_start_and_check_says_that_it_cannot_watch_their_kernels() {
    let folder = format!("{LLVM_LIBRARIES}/clang/22/lib/linux");
    for (sanitizer, name) in [("-fsanitize=address", "asan"), ("-fsanitize=thread", "tsan")] {
        let (library, path) = (format!("{folder}/libclang_rt.{name}-x86_64.so"), format!("-Wl,-rpath,{folder}"));
        let program =
            Binary::offloading(Clang::V22, SOURCE, &[sanitizer, "-fno-sanitize-link-runtime", &library, &path]);
        let recording = Recording::new();
        assert_eq!(shell(&recording, "$0 run $1 && $0 record -q $1", &program).success().stdout, "right\nright\n");
        assert_eq!(kernels(&recording.consistent()), 1);
        shell(&recording, "$0 check $1", &program).exits(125).says(&["anitizer", "nothing was checked"]);
    }
}

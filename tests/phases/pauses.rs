//! `omp_control_tool`, `--paused`, `--delay` and `--duration`.

use crate::support::recording::{Recording, kernels, rows};
use crate::support::{Binary, LLVM_LIBRARIES, run, source};
use offload_trace::{Annotated, Annotation, Entry, Phase, Trace};
use std::sync::LazyLock;

static OPENMP: LazyLock<Binary> = LazyLock::new(|| Binary::program("phases/pauses.c"));
static OPENACC: LazyLock<Binary> = LazyLock::new(|| Binary::for_libgomp("phases/pauses.c", &[]));

/// The kernels that the scene `commands` has outside its pauses.
const COMMANDED: u64 = 2 + 4 + 16;

fn play(program: &Binary, options: &[&str], scene: &str) -> Recording {
    let recording = Recording::new();
    run(recording.record(&[&["-q"], options].concat(), &program.path).arg(scene)).passed();
    recording
}

fn entries(recording: &Recording) -> Vec<Entry> {
    let trace = Trace::open(&recording.trace()).unwrap();
    let mut events = trace.events().unwrap();
    std::iter::from_fn(|| events.next_entry()).map(Result::unwrap).collect()
}

#[test]
fn the_commands_are_obeyed_in_each_language_and_interface() {
    for program in [&OPENMP, &OPENACC] {
        for option in ["--buffers", "--plugin-events"] {
            assert_eq!(kernels(&play(program, &[option], "commands").consistent_but_paused()), COMMANDED);
        }
    }
}

#[test]
fn another_tool_still_gets_the_commands_on_either_runtime() {
    let tool = Binary::tool(&source("phases/controlled.c"), &[]);
    for (option, libraries) in [("--buffers", ""), ("--system-runtime", LLVM_LIBRARIES)] {
        let recording = Recording::new();
        let mut command = recording.record(&[option], &OPENMP.path);
        let settings = [("OMP_TOOL_LIBRARIES", tool.name()), ("LD_LIBRARY_PATH", libraries)];
        let output = run(command.arg("commands").envs(settings)).success();
        assert!(output.stdout.contains("tool: 64\ntool: 4\n"), "{output:?}");
        assert_eq!(kernels(&recording.report()), COMMANDED);
    }
}

#[test]
fn memory_is_followed_through_a_pause() {
    let report = play(&OPENMP, &[], "memory").consistent_but_paused();
    let device = &rows(&report, "devices")[0];
    assert_eq!([&device["peak_memory_bytes"], &device["final_memory_bytes"]], [1200, 230]);
    assert_eq!(device["allocations"]["calls"], 2);

    // OpenACC frees what is left.
    let report = play(&OPENACC, &[], "memory").consistent_but_paused();
    let device = &rows(&report, "devices")[0];
    assert_eq!([&device["peak_memory_bytes"], &device["final_memory_bytes"]], [1200, 0]);
}

#[test]
fn a_construct_is_recorded_whole_or_not_at_all() {
    for (program, option) in [(&OPENMP, "--buffers"), (&OPENACC, "--buffers"), (&OPENACC, "--plugin-events")] {
        let options = [option, if option == "--buffers" { "--advise" } else { "--delay=0" }];
        let recording = play(program, &options, "straddle");
        let report = recording.consistent_but_paused();
        assert_eq!((kernels(&report), &rows(&report, "devices")[0]["downloads"]["calls"]), (1, &1.into()));
        let count = |phase| {
            let is_it = |entry: &&Entry| matches!(entry, Entry::Event(timed) if timed.event.phase == phase && timed.event.activity.is_queued());
            entries(&recording).iter().filter(is_it).count()
        };
        assert_eq!([Phase::Begin, Phase::Executed].map(count), [3, 3]);
        // What was queued in the pause is held back until after it.
        let is_hidden_work = |entry: &Entry| matches!(entry, Entry::Annotation(Annotated { annotation: Annotation::HiddenWork { execution, .. }, .. }) if execution.start > 0);
        assert!(entries(&recording).iter().any(is_hidden_work), "{option}");
        assert_eq!(count(Phase::Hashed), if option == "--buffers" { 2 } else { 0 });
    }
}

#[test]
fn a_paused_loop_leaves_nothing() {
    let recording = play(&OPENMP, &["--paused", "--advise"], "plain");
    let is_allowed = |entry: &Entry| match entry {
        Entry::Event(timed) => timed.event.activity.is_lifecycle(),
        Entry::Annotation(annotated) => annotated.annotation == Annotation::Pause,
    };
    let entries = entries(&recording);
    assert!(entries.len() > 1 && entries.iter().all(is_allowed), "{entries:?}");
}

/// A slow machine can only make the first kernel late.
#[test]
fn a_delay_and_a_duration_choose_a_window() {
    let recorded = |options, scene| kernels(&play(&OPENACC, options, scene).report());
    std::thread::scope(|scope| {
        scope.spawn(|| assert!([2, 3].contains(&recorded(&["--delay", "1"], "timed"))));
        scope.spawn(|| assert!(recorded(&["--duration", "1000ms"], "timed") <= 1));
        scope.spawn(|| assert_eq!(recorded(&["--paused", "--duration", "1.5m"], "late_start"), 6));
        scope.spawn(|| assert!(recorded(&["--paused", "--duration", "0.25"], "late_start") <= 2));
    });
}

#[test]
fn record_says_when_a_pause_hid_everything() {
    for (options, reason) in [
        (&["--delay", "1h"][..], "before the --delay of "),
        (&["--paused"], "the recording was paused throughout"),
        (&["--duration", "1us"], "none began in the time that --delay and --duration chose"),
    ] {
        run(Recording::new().record(options, &OPENMP.path).arg("plain")).success().says(&[reason]);
    }
    for (option, problem) in [("--delay=soon", "such as 2, 2s"), ("--duration=0", "nothing would be recorded")] {
        run(&mut Recording::new().record(&[option], &OPENMP.path)).says(&[problem]);
    }
}

#[test]
fn work_that_is_still_running_at_exit_breaks_no_rule() {
    let verdict = play(&OPENMP, &["--buffers"], "leaves").run(&["verify"]).success();
    assert!(verdict.stdout.starts_with("No violations"), "{verdict:?}");
}

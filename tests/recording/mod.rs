//! `offload record`: what it keeps, however the program ends, and what it leaves alone.

mod launches;
mod outputs;
mod ranks;
mod surroundings;

use crate::support::programs::{LIVES, PIPELINE};
use crate::support::recording::{Recording, kernels, rows};
use crate::support::{Binary, LLVM_LIBRARIES, OFFLOAD, acc_logger, heard, isolated, ompt_logger, place, run, source};
use serde_json::{Value, json};
use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

const LIVES_SOURCE: &str = "recording/lives.c";

/// `file:line`, as a report has it.
fn line(program: &str, mark: &str) -> String {
    place(program, mark).trim_start_matches("recording/").trim_end_matches(": ").to_owned()
}

#[test]
fn the_summary_names_the_variable_and_the_line() {
    let recording = Recording::new();
    let output = run(recording.record(&["-o", "run 1.trace"], &PIPELINE.path).arg("1")).success();
    assert_eq!(recording.files(), ["run 1.trace"]);
    output.says(&["events in", "Where the time goes", "`offload report 'run 1.trace'`"]);
    let text = recording.run(&["report", "--all", "run 1.trace"]).success().stdout;
    let has_row = |words: &[&str]| text.lines().any(|row| words.iter().all(|word| row.contains(word)));
    assert!(has_row(&["upload", "weights", &line("recording/pipeline.c", "relax"), "4.00 KiB"]), "{text}");
    assert!(has_row(&["upload", "bias", &line("recording/pipeline_acc.c", "refine"), "128 B"]), "{text}");
}

#[test]
fn the_report_has_the_programs_own_figures() {
    let recording = Recording::new();
    run(recording.record(&[], &PIPELINE.path).arg("500")).success();
    let report = recording.consistent();
    let variable = |name: &str| {
        let row = rows(&report, "variables").iter().find(|row| row["name"] == name).unwrap();
        json!([row["uploads"]["bytes"], row["downloads"]["bytes"], row["allocations"]["calls"]])
    };
    assert_eq!(variable("field"), json!([500 * 2048, 500 * 2048, 500]));
    assert_eq!(variable("weights"), json!([500 * 4096, 0, 500]));
    assert_eq!(variable("bias"), json!([500 * 128, 0, 500]));
    let devices = rows(&report, "devices")
        .iter()
        .map(|row| json!([row["device"], row["kernels"]["calls"], row["peak_memory_bytes"]]));
    assert_eq!(Value::from_iter(devices), json!([[0, 500, 6144], [1, 1000, 2176]]));
    for device in rows(&report, "devices") {
        let [busy, idle] = ["busy_ns", "idle_ns"].map(|field| device[field].as_u64().unwrap());
        assert!(busy > 0 && idle > 0 && busy + idle <= report["elapsed_ns"].as_u64().unwrap() + 100_000);
    }
}

#[test]
fn every_event_survives_a_sudden_end() {
    for (how, status, says, extra) in [
        ("_exit", Some(7), "left by _exit or exec, and ended with status 7", 0),
        ("kill", None, "was killed by signal 9 (SIGKILL)", 0),
        ("crash", None, &format!("at {}", line(LIVES_SOURCE, "crash")), 1),
    ] {
        let recording = Recording::new();
        let output = run(recording.record(&[], &LIVES.path).args([how, "3000"]));
        assert_eq!(output.says(&["the run was cut short", says]).status, status);
        recording.run(&["report"]).success().says(&["the run was cut short", says]);
        recording.run(&["verify"]).success().says(&["the run was cut short"]);
        assert_eq!(kernels(&recording.report()), 3000 + extra);
    }
}

#[test]
fn a_signal_to_the_command_ends_the_program_and_keeps_the_trace() {
    let recording = Recording::new();
    let mut command = recording.record(&[], &LIVES.path);
    let mut child = command.args(["wait", "5"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let parent = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let running = recording.run(&["report"]).success().says(&["is still running"]);
    assert!(running.stdout.contains("work:"));
    run(Command::new("sh").args(["-c", &format!("kill -TERM {parent}")])).success();
    assert_eq!(child.wait().unwrap().signal(), Some(15));
    recording.run(&["report"]).says(&["was killed by signal 15"]);
    assert_eq!(kernels(&recording.report()), 5);
}

/// A limit on files' size fails the same write as a full disk does.
#[test]
fn a_full_disk_stops_the_recording_and_not_the_program() {
    let (whole, recording) = (Recording::new(), Recording::new());
    run(whole.record(&[], &LIVES.path).args(["work", "5000"])).success();
    let limited = |blocks| {
        let script = format!("ulimit -f {blocks}; exec {} work 5000", LIVES.name());
        let output = run(recording.record(&[], "sh".as_ref()).args(["-c", &script])).success();
        assert_eq!(output.stdout, "done\n");
        output
    };
    for blocks in [200, 64] {
        limited(blocks).says(&[
            "the recording stops here, and the program goes on",
            "File too large",
            "events, as writing it failed",
        ]);
        recording.run(&["verify"]).success().says(&["lacks", "these rules are not applied"]);
        let process = &recording.report()["processes"][0];
        let [kept, lost] = ["events", "lost_events"].map(|field| process[field].as_u64().unwrap());
        assert!(lost > 0 && (kept > 1000) == (blocks == 200));
        assert_eq!(kept + lost, whole.report()["events"]);
    }
}

#[test]
fn a_program_that_closes_the_trace_keeps_its_own_file_and_is_still_recorded() {
    let recording = Recording::new();
    run(recording.record(&[], &LIVES.path).arg("close")).success();
    assert_eq!(kernels(&recording.consistent()), 2001);
    assert_eq!(fs::read(recording.path("own.txt")).unwrap(), b"");
}

#[test]
fn children_get_traces_of_their_own() {
    let recording = Recording::new();
    run(recording.record(&[], &LIVES.path).arg("children")).success().says(&["from 3 processes"]);
    let files = recording.files();
    assert!(files.len() == 3 && files[1..].iter().all(|name| name.starts_with("offload.trace.pid")), "{files:?}");
    let report = recording.report();
    assert_eq!(Vec::from_iter(rows(&report, "devices").iter().map(|row| &row["kernels"]["calls"])), [4001, 20, 300]);
    recording.run(&["verify"]).success().says(&["inherited its devices through fork"]);

    run(recording.record(&[], &LIVES.path).args(["work", "2"])).success();
    assert_eq!((recording.files().len(), kernels(&recording.consistent())), (1, 2));
}

#[test]
fn threads_that_come_and_go_share_a_buffer() {
    let recording = Recording::new();
    run(recording.record(&[], &LIVES.path).args(["threads", "200"])).success();
    assert_eq!(kernels(&recording.consistent()), 200);
    assert!(recording.trace().metadata().unwrap().len() < 200_000);
}

#[test]
fn other_tools_hear_the_same_beside_it() {
    let (ompt, prof) = (ompt_logger(&[]), acc_logger(&[]));
    for (program, tool, name, log) in [
        (Binary::program("ompt/constructs.c"), ompt, "tool", "ompt/constructs.emi.log"),
        (Binary::for_libgomp("openacc/constructs.c", &[]), prof, "acc", "openacc/constructs.log"),
    ] {
        let recording = Recording::new();
        let output = run(&mut recording.record(&["-q", "--buffers", "--tool", tool.name()], &program.path));
        assert_eq!(heard(&output, name), fs::read_to_string(source(log)).unwrap());
        assert!(kernels(&recording.consistent()) > 0);
    }
}

#[test]
fn on_llvm_it_still_finds_the_line() {
    let recording = Recording::new();
    run(recording
        .record(&["--system-runtime"], &LIVES.path)
        .args(["work", "9"])
        .env("LD_LIBRARY_PATH", LLVM_LIBRARIES))
    .success();
    let construct = &recording.report()["constructs"][0];
    assert_eq!(json!([construct["line"], construct["calls"], construct["uploads"]["bytes"]]), json!([16, 9, 72]));
}

#[test]
fn nothing_is_replaced_but_an_old_trace_and_that_only_by_a_run() {
    let recording = Recording::new();
    fs::write(recording.path("solver.c"), "int main;").unwrap();
    run(&mut recording.record(&["-o", "solver.c"], &LIVES.path))
        .exits(125)
        .says(&["solver.c exists and is not a trace"]);
    assert_eq!(fs::read(recording.path("solver.c")).unwrap(), b"int main;");
    run(&mut recording.record(&["-o", "."], &LIVES.path)).exits(125).says(&["is a folder"]);
    run(&mut recording.record(&["-o", "absent/x"], &LIVES.path))
        .exits(125)
        .says(&["cannot record into the folder absent"]);
    run(recording.record(&[], &LIVES.path).env("OMP_TOOL", "disabled"))
        .exits(125)
        .says(&["OMP_TOOL is set to disabled"]);

    run(recording.record(&[], &LIVES.path).args(["work", "3"])).success();
    run(&mut recording.record(&[], "./absent".as_ref())).exits(127).says(&["cannot run ./absent"]);
    assert_eq!((recording.files().len(), kernels(&recording.report())), (2, 3));

    run(&mut recording.record(&[], "true".as_ref()))
        .success()
        .says(&["recorded 0 events", "true itself has no OpenMP or OpenACC"]);
    assert_eq!(recording.consistent()["events"], 0);
}

#[test]
fn libomptarget_profile_gives_a_chrome_trace_with_or_without_the_command() {
    let mut through_run = isolated(*OFFLOAD);
    through_run.args(["run", LIVES.name()]);
    for mut command in [LIVES.on_libdir(), through_run] {
        let recording = Recording::new();
        fs::write(recording.path("p.json"), format!("{{\"traceEvents\":[{}]}}", " ".repeat(5 << 20))).unwrap();
        command.arg("children").env("LIBOMPTARGET_PROFILE", "p.json").current_dir(recording.path(""));
        assert_eq!(run(&mut command).success().stderr, "");
        let constructs =
            |name: &String| fs::read_to_string(recording.path(name)).unwrap().matches("\"omp target\"").count();
        let mut counts = Vec::from_iter(recording.files().iter().map(constructs));
        counts[1..].sort();
        assert_eq!(counts, [4001, 20, 300]);
        let child: Value = serde_json::from_slice(&fs::read(recording.path(&recording.files()[1])).unwrap()).unwrap();
        assert!(child["traceEvents"].is_array());
    }
}

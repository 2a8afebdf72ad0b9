//! `OFFLOAD_SUMMARY`.

use super::SCENES;
use crate::support::programs::{LIVES, PIPELINE};
use crate::support::recording::{Recording, rows};
use crate::support::run;
use offload_words::{count, size, time};
use serde_json::Value;

/// Each summary's lines, without their tags, and with one space between words.
fn summaries(text: &str) -> Vec<Vec<String>> {
    let mut summaries = Vec::new();
    for (_, line) in text.lines().filter_map(|line| line.strip_prefix("offload: [")?.split_once("] ")) {
        summaries.extend(line.starts_with("Summary of ").then(Vec::new));
        summaries.last_mut().unwrap().push(Vec::from_iter(line.split_whitespace()).join(" "));
    }
    summaries
}

#[track_caller]
fn assert_has(summary: &[String], end: &str) {
    assert!(summary.iter().any(|line| line.ends_with(end)), "no {end:?} in {summary:#?}");
}

/// Times are the same only if the recorder takes the device's too. OMPT's callbacks on a CPU device do not give them.
#[test]
fn its_figures_are_those_of_the_report_on_the_same_run() {
    for (options, has_device_times) in [(&[][..], false), (&["--plugin-events"], true)] {
        let recording = Recording::new();
        let output = run(recording.record(options, &PIPELINE.path).arg("50").env("OFFLOAD_SUMMARY", "1")).success();
        let ([summary], report) = (&summaries(&output.stderr)[..], recording.report()) else { panic!("{output:?}") };
        let figures = |amount: &Value| {
            let [nanoseconds, calls, bytes] = ["time_ns", "calls", "bytes"].map(|key| amount[key].as_u64().unwrap());
            let time = if has_device_times { time(nanoseconds) } else { String::new() };
            format!("{time} {} {}", count(calls), if bytes == 0 { "-".to_owned() } else { size(bytes) })
        };
        let languages = ["OpenMP 0(cpu)", "OpenACC 1(cpu)"];
        assert_eq!(rows(&report, "devices").len(), 2);
        for (index, (device, language)) in rows(&report, "devices").iter().zip(languages).enumerate() {
            for (key, operation) in [("kernels", "launch"), ("uploads", "upload"), ("downloads", "download")] {
                assert_has(summary, &format!("{} {operation} {language}", figures(&device[key])));
            }
            let peak = size(device["peak_memory_bytes"].as_u64().unwrap());
            assert_has(summary, &format!("Peak memory of cpu {index}: {peak}"));
        }
        let mut compared = 0;
        for row in rows(&report, "hotspots") {
            let file = row["file"].as_str().unwrap_or_default().rsplit('/').next().unwrap();
            let (operation, language) = match (row["operation"].as_str().unwrap(), file) {
                ("kernel", "pipeline_acc.c") => ("launch", languages[1]),
                ("kernel", _) => ("launch", languages[0]),
                (copy @ ("upload" | "download"), "pipeline.c") => (copy, languages[0]),
                _ => continue,
            };
            let (line, name) = (&row["line"], row["name"].as_str().unwrap());
            assert_has(summary, &format!("{} {operation} {language} {file}:{line} {name}", figures(row)));
            compared += 1;
        }
        assert_eq!(compared, 6);
    }
}

#[test]
fn it_needs_no_command_and_lists_only_the_top_rows() {
    let output = run(SCENES.on_libdir().arg("wide").env("OFFLOAD_SUMMARY", " Yes ")).success();
    let [summary] = &summaries(&output.stderr)[..] else { panic!("{output:?}") };
    assert_eq!(summary.iter().filter(|line| line.contains(" 1 32 B ")).count(), 10, "{summary:#?}");
    for end in [" 4 128 B (4 more rows)", " 7 224 B download OpenMP 0(cpu)", "Peak memory of cpu 0: 224 B"] {
        assert_has(summary, end);
    }
}

#[test]
fn each_process_that_works_adds_only_its_own_figures_to_the_file() {
    let folder = Recording::new();
    let mut command = folder.command(&["run", LIVES.name(), "children", "0"]);
    assert_eq!(run(command.env("OFFLOAD_SUMMARY", "Job.txt")).success().stderr, "");
    let summaries = summaries(&std::fs::read_to_string(folder.path("Job.txt")).unwrap());
    assert_eq!(summaries.len(), 3, "{summaries:#?}");
    for (summary, launches) in summaries.iter().zip(["20", "300", "4,001"]) {
        assert_has(summary, &format!(" {launches} - launch OpenMP 0(cpu)"));
    }
}

#[test]
fn it_follows_a_fatal_error() {
    let settings = [("OFFLOAD_SUMMARY", "1"), ("OFFLOAD_CPU_MEMORY", "1M")];
    let output = run(SCENES.on_offload().arg("too_big").envs(settings)).exits(1).says(&["error: "]);
    let [summary] = &summaries(&output.stderr)[..] else { panic!("{output:?}") };
    for end in [" 3 - launch OpenMP 0(cpu)", "Peak memory of cpu 0: 8 B", "1 operation failed"] {
        assert_has(summary, end);
    }
}

#[test]
fn a_misspelt_switch_is_not_taken_for_a_file() {
    let folder = Recording::new();
    let with = |value| run(folder.command(&["run", SCENES.name(), "wide"]).env("OFFLOAD_SUMMARY", value));
    with("ture").exits(1).says(&["OFFLOAD_SUMMARY is set to 'ture'; set it to 1 or 0, or a file's name"]);
    assert_eq!(with("0").success().stderr, "");
    assert_eq!(folder.files(), [""; 0]);
}

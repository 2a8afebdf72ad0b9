//! `offload run --log` and `OFFLOAD_LOG`.

use super::{SCENES, SCENES_SOURCE, line_of};
use crate::support::programs::{LIVES, PIPELINE};
use crate::support::recording::Recording;
use crate::support::{Binary, LIBDIR, c_interface, isolated, offload, run};
use std::collections::BTreeSet;
use std::process::Command;

struct Line {
    process: String,
    thread: String,
    /// What follows the time.
    event: String,
}

impl Line {
    /// The first word after the place.
    fn what(&self) -> &str {
        let mut words = self.event.trim_start_matches("the ").split(' ');
        words.find(|word| !word.ends_with(':')).unwrap()
    }
}

/// Every line must be a whole one of the log's.
#[track_caller]
fn parse(log: &str) -> Vec<Line> {
    let line = |text: &str| {
        let (tag, rest) = text.strip_prefix("offload: [")?.split_once("] ")?;
        let ((process, thread), (time, event)) = (tag.split_once(" thread ")?, rest.split_once(' ')?);
        let is_whole = time.parse::<f64>().is_ok() && event.matches(" language=").count() == 1;
        is_whole.then(|| Line { process: process.into(), thread: thread.into(), event: event.into() })
    };
    log.lines().map(|text| line(text).unwrap_or_else(|| panic!("not a line of the log: {text:?}"))).collect()
}

fn launches(log: &[Line]) -> impl Iterator<Item = &Line> {
    log.iter().filter(|line| line.what() == "launch")
}

fn pipeline(option: &str) -> Command {
    let mut command = offload();
    command.args(["run", option, PIPELINE.name(), "1"]);
    command
}

#[test]
fn each_construct_copy_and_launch_of_both_languages_has_a_line() {
    let log = parse(&run(&mut pipeline("--log")).success().stderr);
    let (relax, refine) = (line_of("recording/pipeline.c", "relax"), line_of("recording/pipeline_acc.c", "refine"));
    let kernel = relax.replace("pipeline.c", "main");
    let openmp = [
        "construct name=\"target\"",
        "upload variable=\"field\" bytes=2048",
        "upload variable=\"weights\" bytes=4096",
        &format!("launch kernel=\"{kernel}\" groups=1"),
        "download variable=\"field\" bytes=2048",
    ];
    let events = Vec::from_iter(log.iter().map(|line| line.event.clone()));
    assert_eq!(events[..5], openmp.map(|event| format!("{relax}: {event} language=OpenMP device=0(cpu)")));

    let openacc = Vec::from_iter(log[5..].iter().map(Line::what)).join(" ");
    assert_eq!(
        openacc,
        "construct upload upload construct launch construct construct launch construct construct download"
    );
    assert!(events[5..].iter().all(|event| event.contains(" language=OpenACC device=1(cpu)")), "{events:#?}");
    assert!(events[7].starts_with(&refine) && events[7].contains(" bytes=2048 "), "{events:#?}");
    assert!(events[12].contains("kernel=\"refine #1\"") && events[12].ends_with(" async=7"), "{events:#?}");
}

#[test]
fn the_c_interface_is_logged() {
    let (program, kernels) = (c_interface::for_llvm(), c_interface::host_kernels());
    let settings = [("TEST_IMAGE", kernels.name()), ("OFFLOAD_LOG", "launch")];
    let output = run(program.on_offload().args(["cpu", "programs"]).envs(settings)).success();
    let ours = output.stderr.lines().filter(|line| line.starts_with("offload: ["));
    let log = parse(&Vec::from_iter(ours).join("\n"));
    let is_described =
        |line: &Line| [".c:", " kernel=\"", " language=ol "].iter().all(|part| line.event.contains(part));
    assert!(launches(&log).count() > 0 && launches(&log).all(is_described), "{}", output.stderr);
}

#[test]
fn topics_choose_the_lines() {
    let heard = |command: &mut Command| {
        let log = parse(&run(command).success().stderr);
        Vec::from_iter(BTreeSet::from_iter(log.iter().map(Line::what))).join(" ")
    };
    for (topics, expected) in [
        ("construct", "construct"),
        (" Launch, COPY", "download launch upload"),
        ("memory", "allocate release"),
        ("map,wait", "map unmap wait"),
        ("image,device", "finalize initialize load unload"),
        ("all", "allocate construct download finalize initialize launch load map release unload unmap upload wait"),
        ("off", ""),
    ] {
        assert_eq!(heard(pipeline(&format!("--log={topics}")).env("OFFLOAD_LOG", "all")), expected);
        assert_eq!(heard(PIPELINE.on_offload().arg("1").env("OFFLOAD_LOG", topics)), expected);
    }
}

#[test]
fn an_unknown_topic_is_named_with_the_valid_ones() {
    let refusal =
        "the log has no topic \"kernels\"; use some of construct, copy, launch, memory, map, image, wait, device";
    run(&mut pipeline("--log=copy,kernels")).exits(2).says(&["--log", refusal]);
    run(LIVES.on_offload().args(["work", "1"]).env("OFFLOAD_LOG", "kernels")).exits(1).says(&["OFFLOAD_LOG", refusal]);
}

#[test]
fn record_and_check_take_the_option() {
    let folder = Recording::new();
    for command in ["record", "check"] {
        let output = folder.run(&[command, "--log=launch", LIVES.name(), "work", "3"]).success();
        assert_eq!(output.stderr.matches(": launch kernel=").count(), 3, "{}", output.stderr);
    }
    folder.run(&["record", "--log", "--system-runtime", LIVES.name()]).exits(2).says(&["cannot be used with"]);
}

#[test]
fn a_failure_is_shown_whatever_the_topics() {
    let settings = [("OFFLOAD_LOG", "device"), ("OFFLOAD_CPU_MEMORY", "1M")];
    let failure = format!("{}: allocate failed variable=\"huge\" bytes=2097152 ", line_of(SCENES_SOURCE, "huge"));
    run(SCENES.on_offload().arg("too_big").envs(settings)).exits(1).says(&[&failure, " error=\"", " finalize "]);
}

#[test]
fn the_last_line_names_a_kernel_that_crashes() {
    let output = run(LIVES.on_offload().args(["crash", "1"]).env("OFFLOAD_LOG", "1"));
    let last = output.stderr.lines().rfind(|line| line.starts_with("offload: [")).unwrap();
    assert!(last.contains(&format!("{}: launch ", line_of("recording/lives.c", "crash"))), "{last}");
}

#[test]
fn names_stay_text() {
    let output = run(SCENES.on_offload().arg("odd_names").envs([("OFFLOAD_LOG", "copy"), ("OFFLOAD_SUMMARY", "1")]));
    let output = output.success().says(&[r#"red\u{1b}[31m\nline.c:3: upload variable="text[0:sizeof \"\\\"\"]" "#]);
    assert_eq!(output.stderr.matches(r"red\u{1b}[31m\nline.c:3").count(), 2, "{}", output.stderr);
}

#[test]
fn threads_and_children_are_told_apart_until_they_have_ended() {
    let log = parse(&run(SCENES.on_offload().arg("crowd").env("OFFLOAD_LOG", "all")).success().stderr);
    assert_eq!(launches(&log).count(), 1 + 4 * 200 + 10 + 1);
    assert_eq!(BTreeSet::from_iter(launches(&log).map(|line| &line.process)).len(), 11);
    assert_eq!(BTreeSet::from_iter(launches(&log).map(|line| &line.thread)).len(), 15);
}

/// With gcc, since libomp crashes at a construct in a thread's destructor.
#[test]
fn a_thread_that_is_exiting_is_logged() {
    let program = Binary::gcc_openmp(SCENES_SOURCE, &[]);
    let log = parse(&run(program.on_offload().arg("leaver").env("OFFLOAD_LOG", "all")).success().stderr);
    assert_eq!(launches(&log).count(), 2);
}

fn into_file(folder: &Recording, file: &str, program: &Binary, arguments: &[&str]) -> Command {
    let mut command = folder.command(&["run", "--log", program.name()]);
    command.args(arguments).env("OFFLOAD_LOG_FILE", file);
    command
}

fn read(folder: &Recording, file: &str) -> Vec<Line> {
    parse(&std::fs::read_to_string(folder.path(file)).unwrap())
}

#[test]
fn processes_share_a_file_or_have_one_each() {
    let folder = Recording::new();
    assert_eq!(run(&mut into_file(&folder, "All.log", &SCENES, &["crowd"])).success().stderr, "");
    assert_eq!(launches(&read(&folder, "All.log")).count(), 812);

    let folder = Recording::new();
    let rank = [("OMPI_COMM_WORLD_RANK", "2"), ("OMPI_COMM_WORLD_SIZE", "4")];
    run(into_file(&folder, "%r.%p", &SCENES, &["crowd"]).envs(rank)).success();
    assert_eq!(folder.files().len(), 11);
    for file in folder.files() {
        let process = format!("rank {}", file.replace('.', " pid "));
        assert!(file.starts_with("2.") && read(&folder, &file).iter().all(|line| line.process == process), "{file}");
    }
}

#[test]
fn the_file_goes_on_after_the_program_has_closed_it() {
    let folder = Recording::new();
    run(&mut into_file(&folder, "log", &LIVES, &["close", "0"])).success();
    assert_eq!(launches(&read(&folder, "log")).count(), 2001);
    assert_eq!(std::fs::read(folder.path("own.txt")).unwrap(), b"");
}

#[test]
fn a_file_that_cannot_take_the_log_gets_one_warning_and_loses_no_line() {
    let folder = Recording::new();
    std::fs::write(folder.path("solver.c"), "int main;").unwrap();
    let mut limited = isolated("sh");
    limited.args(["-c", "ulimit -f 200; exec $0 work 500", LIVES.name()]).current_dir(folder.path(""));
    limited.envs([("OFFLOAD_LOG", "1"), ("OFFLOAD_LOG_FILE", "short")]);
    limited.env("LD_LIBRARY_PATH", &*LIBDIR);
    let into = |file| into_file(&folder, file, &LIVES, &["work", "500"]);
    for (mut command, reason) in [
        (into("solver.c"), "solver.c: it exists, and is neither a log nor a summary"),
        (into("missing/log"), "missing/log: No such file"),
        (into("/dev/full"), "/dev/full: No space left"),
        (limited, "short: file too large"),
    ] {
        let stderr = run(&mut command).success().stderr;
        let (warning, rest) = stderr.split_once('\n').unwrap();
        assert!(warning.contains("warning: OFFLOAD_LOG_FILE: cannot add to") && warning.contains(reason), "{warning}");
        let written = std::fs::read_to_string(folder.path("short")).unwrap_or_default();
        assert_eq!(launches(&parse(&(written + rest))).count(), 500);
    }
    assert_eq!(std::fs::read(folder.path("solver.c")).unwrap(), b"int main;");
}

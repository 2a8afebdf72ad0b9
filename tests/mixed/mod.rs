//! OpenMP and OpenACC in one process, each with a tool.

use crate::support::{Binary, acc_logger, heard, ompt_logger, repository, run, source};

/// What a tool heard: its log's first words, for the events in `kinds`.
fn outline(log: &str, kinds: &[&str]) -> String {
    assert!(!log.contains("WRONG"), "{log}");
    let words = log.lines().filter_map(|line| line.split(' ').next());
    words.filter(|word| kinds.contains(word)).collect::<Vec<_>>().join(" ")
}

/// Runs a scenario with both tools. `check` gets the OMPT log and the acc_prof log.
fn scenario(name: &str, repetitions: usize, check: impl Fn(&str, &str)) {
    let program = Binary::mixed(&source("mixed/main.c"), &source("mixed/openacc_part.c"));
    let (ompt, prof) = (ompt_logger(&["-DPLAIN"]), acc_logger(&[]));
    for _ in 0..repetitions {
        let mut output = run(program.with_tools(&[&ompt, &prof]).arg(name)).passed();
        output.stderr.clear();
        let (openmp, openacc) = (heard(&output, "tool"), heard(&output, "acc"));
        let device_events = outline(&openmp, &["initialize", "region", "data", "finalize"]);
        assert!(device_events.starts_with("initialize ") && device_events.ends_with(" finalize"), "{openmp}");
        assert_eq!(outline(&openmp, &["initialize", "finalize"]), "initialize finalize");
        let lines: Vec<_> = openacc.lines().collect();
        assert!(lines[0].starts_with("init{") && lines[lines.len() - 2].starts_with("}shutdown"), "{openacc}");
        check(&openmp, &openacc);
    }
}

const LIFE: [&str; 3] = ["init{", "shutdown{", "end"];
const WORK: [&str; 5] = ["alloc", "upload{", "launch{", "download{", "free"];

#[test]
fn openmp_starts_first_and_owns_the_data() {
    scenario("openmp_first", 1, |openmp, openacc| {
        assert_eq!(outline(openmp, &["data", "submit"]), "data data data data");
        assert_eq!((&*outline(openacc, &WORK), &*outline(openacc, &LIFE)), ("launch{", "init{ shutdown{ end"));
        assert!(openmp.contains("initialize 1\n") && openacc.starts_with("init{ | device 1 "));
    });
}

#[test]
fn openacc_starts_first_and_owns_the_data() {
    scenario("openacc_first", 1, |openmp, openacc| {
        assert_eq!(outline(openmp, &["data", "submit"]), "submit");
        assert_eq!(outline(openacc, &WORK), "alloc upload{ download{ free");
        assert_eq!(outline(openacc, &LIFE), "init{ shutdown{ end");
    });
}

#[test]
fn both_start_at_once() {
    scenario("at_once", 30, |openmp, openacc| {
        assert_eq!(outline(openacc, &LIFE), "init{ shutdown{ end");
        assert_eq!((openmp.matches("bytes 96 ").count(), openmp.matches("bytes 100 ").count()), (20 * 5, 0));
        assert_eq!((openacc.matches("}upload 100 bytes").count(), openacc.matches(" 96 bytes").count()), (20, 0));
    });
}

#[test]
fn openacc_shuts_down_and_starts_again_under_openmp() {
    scenario("restart", 1, |openmp, openacc| {
        assert_eq!(outline(openmp, &["data", "submit"]), "data data submit data data");
        let expected = "init{ alloc upload{ launch{ shutdown{ free init{ launch{ shutdown{ end";
        assert_eq!(outline(openacc, &[&LIFE[..], &WORK].concat()), expected);
    });
}

#[test]
fn an_association_and_its_memory_last_while_the_other_language_holds_the_range() {
    scenario("openmp_keeps_an_association", 1, |_, openacc| {
        assert_eq!(outline(openacc, &["alloc", "free"]), "alloc free alloc free");
    });
    scenario("openacc_keeps_an_association", 1, |_, openacc| {
        assert_eq!(outline(openacc, &WORK), "launch{ download{");
    });
}

#[test]
fn the_example_needs_this_runtime() {
    let program = Binary::mixed(&repository("examples/mixed/main.c"), &repository("examples/mixed/scale.c"));
    assert_eq!(run(&mut program.on_offload()).success().stdout, "values[21] = 42\n");
    let mut separate = program.on_llvm();
    assert_eq!(run(separate.env_remove("LD_LIBRARY_PATH")).success().stdout, "values[21] = 21\n");
}

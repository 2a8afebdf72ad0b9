//! How many calls to the driver a construct takes. `--show-output` prints the counts.

use crate::gpu_support::{GFX90A, Program, SM_90, Session, Steady};
use drivers::Build;
use std::collections::BTreeMap;

/// Such a program could call the driver itself.
const OPENS_LIBRARIES: [&str; 1] = ["-DOPENS_LIBRARIES"];

/// As users have it, except that a wait does not poll, since how often it would depends on the machine.
fn for_counting(session: Session) -> Session {
    session.envs(&[("OFFLOAD_GPU_SLABS", ""), ("OFFLOAD_GPU_WAIT", "spin")])
}

/// The calls of each construct that the program marks.
fn counts(what: &str, session: Session) -> BTreeMap<String, usize> {
    let (output, log) = for_counting(session).logged();
    assert!(output.success().stdout.ends_with(" checks, 0 failed\n"), "{what}");
    let counts = BTreeMap::from_iter(log.marked_calls().map(|(name, calls)| (name.to_owned(), calls.len())));
    println!("{what}: {counts:?}");
    counts
}

fn openmp_programs() -> [(&'static str, Program); 3] {
    [
        ("CUDA", Program::new(SM_90, "gpu/calls.c")),
        ("HIP", Program::new(GFX90A, "gpu/calls.c")),
        ("CUDA, with dlopen", Program::with_flags(SM_90, "gpu/calls.c", &OPENS_LIBRARIES)),
    ]
}

#[test]
fn a_region_makes_one_copy_each_way() {
    let expected = [("empty", 3), ("present", 3), ("tofrom", 6), ("each_direction", 6), ("reduction", 6)];
    for (what, program) in openmp_programs() {
        assert_eq!(counts(what, program.on_offload()), expected.map(|(name, calls)| (name.to_owned(), calls)).into());
    }
}

#[test]
fn a_deep_copy_of_a_thousand_structs_takes_under_100_calls_in_all() {
    for (what, program) in openmp_programs() {
        let (output, log) = for_counting(program.on_offload()).args(&["1000"]).logged();
        output.passed();
        println!("{what}: {} calls", log.calls().len());
        assert!(log.calls().len() <= 100, "{what}: {:?}", log.calls());
    }
}

/// The array of structs is too large to be gathered, and there are more pieces than a stream holds.
#[test]
fn a_larger_deep_copy_takes_few_more() {
    let session = for_counting(Program::new(GFX90A, "gpu/calls.c").on_offload());
    let (output, log) = session.args(&["17000"]).logged();
    output.passed();
    assert!(log.calls().len() <= 200, "{} calls", log.calls().len());
}

#[test]
fn a_thousand_rows_take_under_10_calls() {
    for (what, build) in [("CUDA", SM_90), ("HIP", GFX90A)] {
        let counts = counts(what, Program::new(build, "gpu/rows.c").on_offload());
        assert!(counts.len() == 18 && counts.values().all(|calls| (3..=10).contains(calls)), "{counts:?}");
    }
}

#[test]
fn rows_go_one_by_one_if_the_driver_cannot_take_them_together() {
    let (cuda, hip) = (Program::new(SM_90, "gpu/rows.c"), Program::new(GFX90A, "gpu/rows.c"));
    for (program, name, value) in [
        (&cuda, "DOUBLE_ATTRIBUTES", "11=1199"),
        (&hip, "DOUBLE_ATTRIBUTES", "58=1199"),
        (&cuda, "DOUBLE_FAIL", "cuMemcpy3DAsync:1+:1"),
    ] {
        let counts = counts(value, program.on_offload().env(name, value).args(&["100"]));
        assert!(counts["narrow up"] > 100 && counts["planes down"] > 100, "{counts:?}");
    }
}

#[test]
fn the_log_hears_of_each_copy_and_only_a_setting_or_a_profiler_gives_each_its_own_call() {
    let program = Program::new(SM_90, "gpu/calls.c");
    let copies = |settings: &[(&str, &str)]| {
        let (output, log) = for_counting(program.on_offload()).env("OFFLOAD_LOG", "copy").envs(settings).logged();
        let heard = output.success().stderr.matches("load variable=\"c\" bytes=256 ").count();
        let (_, calls) = log.marked_calls().find(|&(name, _)| name == "tofrom").unwrap();
        (heard, calls.iter().filter(|call| call.starts_with("cuMemcpy")).count())
    };
    let profiler = ("NVTX_INJECTION64_PATH", "absent.so");
    assert_eq!([copies(&[]), copies(&[profiler, ("OFFLOAD_GPU_GATHER", "on")])], [(10, 2); 2]);
    assert_eq!([copies(&[profiler]), copies(&[("OFFLOAD_GPU_GATHER", "off")])], [(10, 8); 2]);
}

#[test]
fn openacc_takes_fewer_calls_than_on_libgomp() {
    for (flags, expected) in [(&[][..], [6, 4]), (&OPENS_LIBRARIES, [8, 5])] {
        let program = Program::with_flags(Build::Nvptx, "gpu/calls_openacc.c", flags);
        let (ours, theirs) = (counts("offload", program.on_offload()), counts("libgomp", program.on_peer()));
        assert_eq!([ours["copy"], ours["present"]], expected);
        assert!(ours.iter().all(|(name, &calls)| calls < theirs[name]), "{ours:?} against {theirs:?}");
    }
}

#[test]
fn no_construct_takes_more_driver_calls_than_on_llvm() {
    let program = Program::new(SM_90, "gpu/steady.c");
    for workload in ["empty", "tofrom", "resident", "reduction", "update", "data", "firstprivate", "chain"] {
        let [ours, theirs] = [Program::on_offload, Program::on_peer]
            .map(|runtime| Steady::measure(|| for_counting(runtime(&program)), workload).each_round(|_| true));
        println!("{workload}: {ours} calls, and {theirs} on LLVM");
        // LLVM launches in whatever context is current, which the documents do not allow. Elsewhere that is made up for.
        let allowance = usize::from(workload == "empty");
        assert!(0 < ours && ours <= theirs + allowance, "{workload} takes {ours} calls, and {theirs} on LLVM");
    }
}

//! The workloads that the bundle times. Each prints its time only if its result is right.

use crate::gpu_support::{Program, SM_90, SMALL_GPU, Steady};
use drivers::Build;

#[test]
fn the_timed_workloads_give_right_results() {
    for (build, name, workloads) in [
        (SM_90, "gpu/steady.c", &["independent", "mapper", "rectangle", "strided"][..]),
        (Build::Nvptx, "gpu/steady_openacc.c", &["independent", "eight"]),
    ] {
        let arguments = Vec::from_iter(workloads.iter().flat_map(|&workload| [workload, "1"]));
        let output = Program::new(build, name).on_offload().envs(&SMALL_GPU).args(&arguments).run().passed();
        assert_eq!(output.stdout.matches(" ns\n").count(), workloads.len());
    }
}

#[test]
fn the_bare_workloads_make_the_fewest_calls() {
    let program = Program::new(Build::NvptxOpenMp, "gpu/steady_bare.c");
    for (workload, calls) in [
        ("empty", 2),
        ("resident", 2),
        ("eight", 2),
        ("tofrom", 4),
        ("reduction", 4),
        ("mapper", 4),
        ("strided", 2),
        ("chain", 1),
    ] {
        assert_eq!(Steady::measure(|| program.on_peer(), workload).each_round(|_| true), calls, "{workload}");
    }
}

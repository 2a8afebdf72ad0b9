//! `offload run --shake`.

use crate::support::{Binary, offload, run};

#[test]
fn some_seed_shows_a_missing_dependence_and_none_a_fault_that_is_not_there() {
    const PROGRAM: &str = "robustness/unordered.c";
    for program in [Binary::program(PROGRAM), Binary::for_libgomp(PROGRAM, &[])] {
        let shaken =
            |seed: u32, how| run(offload().args(["run", "--shake", &seed.to_string(), "--", program.name(), how]));
        (0..8).for_each(|seed| _ = shaken(seed, "ordered").passed());
        assert!((0..200).any(|seed| shaken(seed, "unordered").stdout.contains("second[0] is 0, not 1")));
        run(program.on_offload().arg("ordered").env("OFFLOAD_SHAKE", "hard"))
            .exits(1)
            .says(&["OFFLOAD_SHAKE is set to 'hard'"]);
    }
}

#[test]
fn the_host_gets_ahead_of_a_queue_that_it_does_not_wait_for() {
    let program = Binary::for_libgomp("robustness/unordered.c", &[]);
    let shaken =
        |seed: u32| run(offload().args(["run", "--shake", &seed.to_string(), "--", program.name(), "unawaited"]));
    assert!((0..200).any(|seed| shaken(seed).stdout.contains("early is 0, not 1")));
}

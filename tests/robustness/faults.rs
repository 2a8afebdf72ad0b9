//! Running out of device memory, at each allocation in turn, and faults in the use of memory.

use super::with_both;
use crate::support::recording::Recording;
use crate::support::{Binary, VALGRIND, offload, place, run};
use std::collections::BTreeSet;

/// Gives the size of each allocation that was the one to fail. Every run's trace must be consistent.
fn starve(program: &Binary, limits: impl Iterator<Item = usize>) -> BTreeSet<usize> {
    let mut refused = BTreeSet::new();
    for limit in limits {
        let recording = Recording::new();
        let output = run(recording.record(&["--quiet"], &program.path).env("OFFLOAD_CPU_MEMORY", limit.to_string()));
        let sizes = output
            .stderr
            .split("is out of memory: ")
            .skip(1)
            .map(|rest| rest.split(' ').next().unwrap().parse::<usize>().unwrap());
        let sizes: Vec<_> = sizes.collect();
        let is_right = output.status == Some(0) && output.stdout.contains(" 0 failed\n");
        assert!(is_right || !sizes.is_empty() && output.status == Some(1), "with {limit} bytes: {output:?}");
        refused.extend(sizes);
        recording.run(&["verify"]).success();
    }
    refused
}

#[test]
fn each_allocation_fails_in_turn() {
    let limits = [1, 16384, 16400, 20496, 20512, 22000, 22528, 23000, 23400, 30000];
    let refused = starve(&with_both("hungry.c", &[]), limits.into_iter());
    assert_eq!(Vec::from_iter(refused), [4, 16, 100, 2048, 4096, 7000, 16384]);
}

#[test]
fn other_programs_end_well_with_any_amount_of_memory() {
    let step = super::amount(160, 16);
    let programs = ["openmp/structs.c", "openmp/mappers.c", "openmp/objects.cpp"].map(Binary::program);
    for program in programs.iter().chain([&Binary::for_libgomp("openacc/attach.cpp", &[])]) {
        assert!(!starve(program, (1..700).step_by(step)).is_empty());
    }
}

/// With no pool, each device allocation is a block of the heap, whose bounds and life valgrind knows.
#[test]
fn programs_are_clean_under_valgrind() {
    let programs =
        [with_both("hungry.c", &[]), Binary::program("openmp/mappers.c"), Binary::for_libgomp("openacc/data.c", &[])];
    for program in programs {
        let mut command = offload();
        command.args(["run", "--"]).args(VALGRIND).arg(&program.path).env("LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD", "0");
        run(&mut command).passed();
    }
}

#[test]
fn the_message_lists_the_largest_mappings() {
    let program = with_both("hungry.c", &[]);
    let starved = |limit| run(program.on_offload().env("OFFLOAD_CPU_MEMORY", limit)).exits(1);
    let declared = place("robustness/hungry.c", "arrays");
    starved(" 20k ").says(&[
        "4096 bytes for 'record.values[0:1024]'",
        "The largest mapped: 16384 bytes for 'big'",
        declared.trim_end_matches(": "),
    ]);
    starved("16 KiB").says(&["is out of memory"]);
    for nonsense in ["lots", "-1", "0", "1.5G", "99999999999G"] {
        starved(nonsense).says(&[&format!("OFFLOAD_CPU_MEMORY is set to '{nonsense}'")]);
    }
}

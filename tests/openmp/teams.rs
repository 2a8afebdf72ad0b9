//! Leagues, parallel regions and static loops on a CPU device, where this runtime does part of libomp's work.

use crate::support::{Binary, Clang, LLVM_LIBRARIES, run};

fn agrees_with_llvm(program: &Binary, settings: &[(&str, &str)]) {
    let ours = run(program.on_offload().envs(settings.iter().copied())).passed();
    let llvms = run(program.on_llvm().envs(settings.iter().copied())).passed_in(LLVM_LIBRARIES.as_ref());
    assert_eq!(ours.stdout, llvms.stdout, "{settings:?}");
}

/// libomp's warnings about the size of a team are left out, and waiting threads sleep, since there are more than cores.
const QUIET: [(&str, &str); 2] = [("KMP_WARNINGS", "off"), ("OMP_WAIT_POLICY", "passive")];

#[test]
fn each_thread_gets_the_iterations_that_libomp_would_give_it() {
    let program = Binary::program("openmp/schedules.c");
    agrees_with_llvm(&program, &QUIET);
    agrees_with_llvm(&program, &[QUIET[0], QUIET[1], ("KMP_SCHEDULE", "static,greedy")]);
}

#[test]
fn a_league_has_the_teams_and_threads_that_libomp_would_give_it() {
    let settings: [&[_]; 6] = [
        &[("OMP_NUM_THREADS", "1")],
        &[("OMP_NUM_THREADS", "5")],
        &[("OMP_NUM_THREADS", "2,1")],
        &[("OMP_NUM_THREADS", "64"), ("KMP_TEAMS_THREAD_LIMIT", "64")],
        &[("KMP_TEAMS_THREAD_LIMIT", "1")],
        &[("KMP_CONSISTENCY_CHECK", "all")],
    ];
    for flags in [&[][..], &["-DLEVELS"], &["-DTASKS"]] {
        let program = Binary::offloading(Clang::V22, "openmp/leagues.c", flags);
        for setting in settings {
            agrees_with_llvm(&program, &[&QUIET, setting].concat());
        }
    }
}

#[test]
fn a_league_of_one_team_needs_none_of_libomps() {
    for clang in [Clang::V22, Clang::V19] {
        run(&mut Binary::offloading(clang, "openmp/only_team.c", &[]).on_offload()).passed();
    }
}

#[test]
fn each_iteration_runs_once_and_reductions_end_where_libomp_fails() {
    for flags in [&[][..], &["-DLEVELS"], &["-DTASKS"]] {
        run(&mut Binary::offloading(Clang::V22, "openmp/whole_loops.c", flags).on_offload()).passed();
    }
    let program = Binary::program("openmp/whole_loops.c");
    for setting in [("OFFLOAD_DEVICE_KINDS", "isolated"), ("KMP_SCHEDULE", "static,greedy")] {
        run(program.on_offload().arg("only schedules").envs([setting])).passed();
    }
}

#[test]
fn a_tool_that_asks_for_the_hosts_events_gets_them_from_kernels() {
    let program = Binary::program("openmp/host_events.c");
    agrees_with_llvm(&program, &[]);
    agrees_with_llvm(&program, &[("LATE", "1")]);
}

#[test]
fn a_parallel_loop_in_another_image_shares_out_its_iterations() {
    let build = |flags: &[&str]| Binary::offloading(Clang::V22, "openmp/loop_in_other_image.c", flags);
    let library = build(&["-DLIBRARY", "-shared", "-fPIC"]);
    run(&mut build(&[library.name()]).on_offload()).passed();
}

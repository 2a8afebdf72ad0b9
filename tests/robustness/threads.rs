//! Threads that are cancelled, and small stacks.

use crate::support::recording::Recording;
use crate::support::{Binary, LIBDIR, acc_logger, ompt_logger, run};

#[test]
fn a_cancellation_waits_for_the_programs_own_next_point() {
    const PROGRAM: &str = "robustness/cancelled.c";
    let openacc_logger = acc_logger(&[]);
    for (program, tool) in
        [(Binary::program(PROGRAM), ompt_logger(&[])), (Binary::for_libgomp(PROGRAM, &[]), openacc_logger)]
    {
        run(&mut program.on_offload()).passed();
        run(&mut program.with_tools(&[&tool])).passed();
        run(program.on_offload().env("LIBOMPTARGET_INFO", "-1")).passed_in(&LIBDIR);
    }
}

#[test]
fn openmp_fits_in_64_kib_of_a_thread_or_a_fiber() {
    let (program, tool) = (Binary::program("robustness/small_stack.c"), ompt_logger(&[]));
    for stack in ["thread", "fiber"] {
        let recording = Recording::new();
        let mut verbose = program.on_offload();
        verbose.env("LIBOMPTARGET_INFO", "-1");
        let recorded = recording.record(&["--advise"], &program.path);
        for mut command in [program.on_offload(), program.with_tools(&[&tool]), verbose, recorded] {
            // So that `nowait` runs on the small stack too.
            run(command.arg(stack).env("LIBOMP_USE_HIDDEN_HELPER_TASK", "0")).passed_in(&LIBDIR);
        }
        recording.consistent();
    }
}

#[test]
fn a_child_can_offload_though_its_parents_threads_were_listing_the_loaded_objects() {
    run(&mut Binary::gcc_openmp("robustness/fork_beside_regions.c", &[]).on_offload()).success();
}

//! OpenMP from gcc and gfortran, on CPU devices.

mod beside_others;
mod handover;
mod tools;

use crate::support::{Binary, LIBDIR, run};

#[test]
fn data_constructs_and_routines_work_preloaded_and_linked() {
    run(&mut Binary::gcc_openmp("gcc_openmp/maps.c", &[]).on_offload()).passed();
    run(&mut Binary::linked_gcc_openmp("gcc_openmp/maps.c", &["-O2"]).alone()).passed();
}

#[test]
fn fortran_arrays_and_routines_work_preloaded_and_linked() {
    const PROGRAM: &str = "gcc_openmp/arrays.f90";
    let (preloaded, linked) = (Binary::gcc_openmp(PROGRAM, &["-O0"]), Binary::linked_gcc_openmp(PROGRAM, &["-O2"]));
    for mut command in [preloaded.on_offload(), linked.alone()] {
        let output = run(&mut command).success();
        assert_eq!((&*output.stdout, &*output.stderr), ("ok\n", ""));
    }
}

#[test]
fn a_reversed_array_gets_a_warning_or_stops_the_program() {
    let output = run(&mut Binary::gcc_openmp("gcc_openmp/reversed.f90", &["-O0"]).on_offload()).exits(1).says(&[
        "reversed.f90:15: an array has the size of -16 bytes",
        "reversed.f90:11: a Fortran pointer array runs backwards",
    ]);
    assert_eq!(output.stdout, "1230\n");
}

#[test]
fn a_region_starts_with_fresh_settings_and_its_workers_know_their_device() {
    let program = Binary::gcc_openmp("gcc_openmp/settings.c", &[]);
    run(&mut program.on_offload()).passed();
    run(program.on_offload().envs([("OMP_NUM_THREADS", "3,2"), ("OMP_DEFAULT_DEVICE", "1")])).passed();
    // An object that makes tasks gets libgomp's own fresh thread each time, and so new workers.
    let with_tasks = Binary::gcc_openmp("gcc_openmp/settings.c", &["-DWITH_A_TASK"]);
    run(with_tasks.on_offload().arg("with_new_workers")).passed();
}

#[test]
fn regions_keep_their_order_and_leave_the_hosts_tasks_loops_and_threads_alone() {
    let program = Binary::gcc_openmp("gcc_openmp/tasks.c", &[]);
    run(&mut program.on_offload()).passed();
    run(program.on_offload().env("OFFLOAD_SHAKE", "1")).passed();
}

#[test]
fn a_deferred_region_keeps_a_dummy_arrays_bounds() {
    let output = run(&mut Binary::gcc_openmp("gcc_openmp/deferred.f90", &["-O0"]).on_offload()).success();
    assert_eq!(output.stdout, "16 12 14 14 12 12\n");
}

#[test]
fn a_deferred_construct_leaves_alone_what_has_taken_its_procedures_place_on_the_stack() {
    let output = run(&mut Binary::gcc_openmp("gcc_openmp/dead_frames.f90", &["-O0"]).on_offload()).success();
    assert_eq!(output.stdout, "5 0\n10 0\n15 0\n15 0\n20 0\n25 0\n");
}

#[test]
fn a_librarys_region_leaves_the_programs_threadprivate_data_alone() {
    let library = |flag| Binary::gcc_openmp("gcc_openmp/small_team.c", &["-shared", "-fPIC", flag]);
    let (region, variable) = (library("-UVARIABLE"), library("-DVARIABLE"));
    for definition in ["-DVARIABLE", variable.name()] {
        let program = Binary::gcc_openmp("gcc_openmp/threadprivate.c", &[region.name(), definition]);
        assert_eq!(run(&mut program.on_offload()).success().stdout, "2 6\n");
    }
}

#[test]
fn libomp_can_stand_in_for_libgomp() {
    for name in ["gcc_openmp/maps.c", "gcc_openmp/settings.c", "gcc_openmp/tasks.c"] {
        run(Binary::gcc_openmp(name, &[]).on_offload().env("LD_PRELOAD", "libomp.so.5").arg("on_libomp")).passed();
    }
}

#[test]
fn a_program_with_only_host_parallelism_is_unaffected() {
    let program = Binary::gcc_openmp("gcc_openmp/host_only.c", &[]);
    let (alone, ours) = (run(&mut program.alone()).success(), run(&mut program.on_offload()).success());
    assert_eq!([alone.stdout, ours.stdout, ours.stderr], ["426 3 0\n", "426 3 0\n", ""]);
}

#[test]
fn isolated_devices_give_way_to_cpu_devices_if_the_regions_cannot_move() {
    let program = Binary::gcc_openmp("gcc_openmp/maps.c", &["-no-pie"]);
    run(program.on_offload().env("OFFLOAD_DEVICE_KINDS", "isolated"))
        .passed_in(&LIBDIR)
        .says(&["warning: gcc's kernels run on CPU devices and not on isolated ones, since"]);
}

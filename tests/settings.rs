//! The environment variables.

use crate::support::{Binary, run};

#[test]
fn each_setting_has_its_effect() {
    let program = Binary::program("openmp/settings.c");
    for (settings, expected) in [
        (&[][..], "devices 4, device 0,"),
        (&[("OMP_DEFAULT_DEVICE", "2")], "devices 4, device 2,"),
        (&[("OFFLOAD_CPU_DEVICES", "64"), ("OMP_DEFAULT_DEVICE", "63")], "devices 64, device 63,"),
        (&[("OMP_TARGET_OFFLOAD", " Disabled ")], "devices 0, device 0,"),
        (&[("OMP_TARGET_OFFLOAD", "default"), ("OFFLOAD_CPU_DEVICES", "0")], "devices 0, device 0,"),
        (
            &[("OMP_NUM_TEAMS", "3"), ("OMP_TEAMS_THREAD_LIMIT", "2"), ("KMP_TEAMS_THREAD_LIMIT", "8")],
            "teams 3, limit 2\n",
        ),
    ] {
        let output = run(program.on_offload().envs(settings.iter().copied())).success();
        assert!(output.stdout.contains(expected), "{settings:?}: {output:?}");
    }
    run(program.on_offload().env("OFFLOAD_CPU_DEVICES", "0")).exits(1).says(&["there is no device to offload to"]);
    for name in
        ["OMP_TARGET_OFFLOAD", "OFFLOAD_CPU_DEVICES", "LIBOMPTARGET_INFO", "LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD"]
    {
        run(program.on_offload().env(name, "lots"))
            .exits(1)
            .says(&[&format!("error: {name} is set to 'lots'; set it to ")]);
    }
}

/// Never under valgrind, whose heap the program cannot measure.
#[test]
fn the_threshold_limits_what_is_pooled() {
    let program = Binary::program("openmp/settings.c");
    for (threshold, expected) in [(None, "pooled 1,"), (Some("4096"), "pooled 0,"), (Some("0"), "pooled 0,")] {
        let setting = threshold.map(|bytes| ("LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD", bytes));
        assert!(run(program.on_libdir().envs(setting)).success().stdout.starts_with(expected), "{threshold:?}");
    }
}

#[test]
fn each_info_flag_adds_its_own_lines() {
    let program = Binary::program("openmp/maps.c");
    let topics = [
        ("1", "device 0:   tofrom(both), 4 bytes\n"),
        ("2", "device 0: found 'a' (declared at "),
        ("4", "device 0: mapped ranges: 1\n"),
        ("8", "device 0: unmap 'both' "),
        ("16", "device 0: launch __omp_offloading_"),
        ("0x20", "device 0: copy 4 bytes of 'out' "),
        ("64", ", is not mapped\n"),
    ];
    for flags in topics.map(|(flags, _)| flags).into_iter().chain(["-1", "0"]) {
        let output = run(program.on_offload().env("LIBOMPTARGET_INFO", flags)).success();
        for (own, line) in topics {
            assert_eq!(
                output.stderr.contains(line),
                flags == own || flags == "-1",
                "{flags}: {line}\n{}",
                output.stderr
            );
        }
    }
}

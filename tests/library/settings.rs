//! The environment variables.

use crate::support::{Binary, LIBDIR, LLVM_LIBRARIES, repository, run, scratch};
use std::collections::BTreeSet;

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
    let refusal = "error: OFFLOAD_CPU_DEVICES is set to 'lots'; set it to ";
    run(program.on_offload().env("OFFLOAD_CPU_DEVICES", "lots")).exits(1).says(&[refusal]);
}

/// The variables whose names are in a peer's library.
fn variables_of(library: &str, prefixes: &[&str]) -> Vec<String> {
    let bytes = std::fs::read(library).unwrap();
    let is_name = |text: &&str| {
        prefixes.iter().any(|prefix| text.starts_with(prefix))
            && text.bytes().all(|letter| letter.is_ascii_uppercase() || letter == b'_')
    };
    let names = bytes.split(|&byte| byte == 0).filter_map(|text| str::from_utf8(text).ok()).filter(is_name);
    BTreeSet::from_iter(names).into_iter().map(str::to_owned).collect()
}

#[test]
fn every_variable_of_llvms_is_in_the_manual_and_none_stops_the_program() {
    let names =
        variables_of(&format!("{LLVM_LIBRARIES}/libomptarget.so"), &["LIBOMPTARGET_", "OFFLOAD_", "OMP_", "OMPX_"]);
    assert!(names.len() > 30, "{names:?}");
    let manual = std::fs::read_to_string(repository("docs/settings.md")).unwrap();
    let (honoured, ignored) = manual.split_once("## Ignored").unwrap();
    let (program, folder) = (Binary::program("openmp/settings.c"), scratch());
    let with_all = |value| {
        let mut command = program.on_offload();
        run(command.envs(names.iter().map(|name| (name, value))).current_dir(&folder)).success().stderr
    };
    let warnings = with_all("lots");
    for name in &names {
        let is_in = |part: &str| {
            part.lines().filter_map(|row| row.split('|').nth(1)).any(|cell| cell.contains(&format!("`{name}`")))
        };
        assert!(is_in(honoured) != is_in(ignored), "{name}");
        let times = warnings.matches(&format!("warning: {name} is ignored")).count();
        assert_eq!(times, usize::from(is_in(ignored)), "{name}");
    }
    assert_eq!(warnings.matches("LIBOMPTARGET_INFO is set to 'lots'; set it to ").count(), 1, "{warnings}");
    for quiet in ["", "0"] {
        assert!(!with_all(quiet).contains("offload: "), "{quiet:?}");
    }
}

#[test]
fn a_pointer_is_attached_late_for_the_same_values_as_by_llvm() {
    let program = Binary::program("openmp/late_attachment.c");
    for (value, expected) in [("1", 1), ("TRUE", 1), ("On", 1), ("yes", 1), ("off", 0), ("", 0), ("2", 0)] {
        for mut command in [program.on_offload(), program.on_llvm()] {
            let output = run(command.env("LIBOMPTARGET_TREAT_ATTACH_AUTO_AS_ALWAYS", value)).success();
            assert!(output.stdout.starts_with(&format!("attached {expected}\n")), "{value:?}: {output:?}");
        }
    }
}

#[test]
fn libgomps_variables_are_honoured_or_named() {
    let program = Binary::for_libgomp("openacc/data.c", &[]);
    let settings = [("GOMP_DEBUG", "1"), ("GOMP_NVPTX_JIT", "-O0"), ("ACC_DEVICE_NUM", "first")];
    run(program.on_offload().envs(settings)).passed_in(&LIBDIR).says(&[
        "GOMP_DEBUG is ignored",
        "GOMP_NVPTX_JIT is ignored",
        "ACC_DEVICE_NUM is set to 'first'",
    ]);
    let on_host = run(program.on_offload().env("OMP_TARGET_OFFLOAD", "disabled"));
    assert!(on_host.stdout.contains("probe[0] is 1, not 0"), "{on_host:?}");
}

/// Never under valgrind, whose heap the program cannot measure.
#[test]
fn the_threshold_limits_what_is_pooled() {
    let program = Binary::program("openmp/settings.c");
    for (threshold, expected) in
        [(None, "pooled 1,"), (Some("4096"), "pooled 0,"), (Some(" 4K"), "pooled 0,"), (Some("0x0"), "pooled 0,")]
    {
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

#[test]
fn a_program_can_turn_the_log_on_and_off_after_its_first_kernel() {
    let output = run(&mut Binary::program("library/info_flag.c").on_offload()).success();
    assert_eq!(output.stderr.matches("device 0: launch ").count(), 1, "{output:?}");
}

//! The forms of OMPT besides the complete one, and which tool gets which.

use crate::support::{Binary, Output, assert_same, heard, run, scratch, source};

const SETTING: &str = "OFFLOAD_OMPT_DIALECT";

pub(super) fn printer(flags: &[&str]) -> Binary {
    Binary::tool(&source("ompt/arguments.c"), flags)
}

fn has_map_events(output: &Output) -> bool {
    heard(output, "tool").contains("\nmap\n")
}

#[test]
fn llvms_dialect_has_the_events_and_values_of_llvm_itself() {
    for name in ["ompt/constructs.c", "ompt/everything.c"] {
        let program = Binary::program(name);
        for tool in [printer(&[]), printer(&["-DPLAIN"])] {
            let llvms = heard(&run(program.on_llvm().env("OMP_TOOL_LIBRARIES", &tool.path)), "tool");
            assert!(llvms.lines().count() > 25);
            for dialect in ["llvm", " ROCm "] {
                assert_same(&heard(&run(program.with_tools(&[&tool]).env(SETTING, dialect)), "tool"), &llvms);
            }
        }
    }
}

#[test]
fn a_listed_tool_gets_llvms_dialect_unless_the_setting_says_otherwise() {
    let (program, tool, folder) = (Binary::program("ompt/constructs.c"), printer(&[]), scratch());
    let listed = folder.path().join("libompdataperf.so.1");
    std::fs::copy(&tool.path, &listed).unwrap();
    let with = |dialect| run(program.on_offload().env("OMP_TOOL_LIBRARIES", &listed).env(SETTING, dialect));
    assert!(!has_map_events(&with("")) && !has_map_events(&with("auto")) && has_map_events(&with("complete")));
    assert!(has_map_events(&run(&mut program.with_tools(&[&tool]))));

    let both = heard(&run(program.with_tools(&[&tool]).env("OMP_TOOL_LIBRARIES", &listed)), "tool");
    assert_eq!(
        ["target_map_emi 1\n", "target_map_emi 5\n", "\nunload\n"].map(|line| both.matches(line).count()),
        [1; 3]
    );
    with("lvm").exits(1).says(&["OFFLOAD_OMPT_DIALECT is set to 'lvm'; set it to auto, complete, 6.0, llvm or rocm"]);
}

/// The tool's own choice wins over the setting.
#[test]
fn each_dialect_has_its_trace_whatever_devices_and_cursors_the_tool_passes() {
    let program = Binary::program("ompt/habits.c");
    for dialect in ["complete", "llvm", "rocm", "6.0"] {
        run(program.on_offload().env("DIALECT", dialect).env(SETTING, "llvm")).passed();
    }
}

#[test]
fn what_takes_no_time_is_one_callback_for_a_tool_that_asks() {
    run(&mut Binary::program("ompt/merged.c").on_offload()).passed();
}

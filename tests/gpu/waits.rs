//! How the host waits for a GPU.

use crate::gpu_support::{Program, SM_90};

#[test]
fn a_setting_chooses_how_to_wait_and_leaves_the_programs_flags_alone() {
    let program = Program::new(SM_90, "gpu/waits.c");
    for (setting, arguments, flags, polls) in [
        ("", &[][..], 0, true),
        ("auto", &["2"], 2, false),
        ("spin", &[], 0, false),
        ("spin", &["4"], 4, false),
        ("sleep", &[], 4, false),
        ("sleep", &["16"], 20, false),
        ("sleep", &["1"], 1, true),
        ("sleep", &["0", "active"], 0, true),
    ] {
        let (output, log) = program.on_offload().env("OFFLOAD_GPU_WAIT", setting).args(arguments).logged();
        let found = (output.success().stdout, log.count("cuStreamQuery") > 0);
        assert_eq!(found, (format!("flags {flags}\n"), polls), "{setting} {arguments:?}");
    }
    let refusal = "OFFLOAD_GPU_WAIT is set to 'nap'; set it to auto, spin or sleep";
    program.on_offload().env("OFFLOAD_GPU_WAIT", "nap").run().exits(1).says(&[refusal]);
}

#[test]
fn a_kernel_is_not_waited_for_inside_a_download() {
    let (output, log) = Program::new(SM_90, "gpu/waits.c").on_offload().logged();
    output.success();
    let calls = log.calls();
    let from_launch = calls.iter().skip_while(|&&name| name != "cuLaunchKernel");
    assert!(from_launch.take_while(|name| !name.starts_with("cuMemcpyDtoH")).any(|&name| name == "cuStreamQuery"));
}

//! `offload check` on programs that use the C interface.

use crate::support::c_interface::{for_offload, host_kernels, with_own_header};
use crate::support::{Binary, Output, offload, place, run, scratch, source};
use serde_json::Value;

fn check(program: &Binary, argument: &str, kernels: &Binary) -> (Output, Value) {
    let folder = scratch();
    let json = folder.path().join("findings.json");
    let mut command = offload();
    command.args(["check", "--json"]).arg(&json).args(["--", program.name(), argument]);
    let output = run(command.env("TEST_IMAGE", &kernels.path));
    (output, serde_json::from_slice(&std::fs::read(json).unwrap()).unwrap())
}

#[test]
fn each_mistake_is_found_at_its_call_with_a_fix_in_the_interfaces_words() {
    const PROGRAM: &str = "checking/c_interface.c";
    let (program, kernels) = (with_own_header(PROGRAM), Binary::tool(&source("checking/c_kernels.c"), &[]));
    let (output, report) = check(&program, "nothing", &kernels);
    assert_eq!(report["findings"], Value::Array(Vec::new()));
    output.success().says(&["1 kernel"]);

    let launch = ("olxLaunchKernel", "the launch");
    for (kind, (routine, mark), variable, fix) in [
        ("unmapped-access", launch, "", "olxMapEnter"),
        ("outside-section", launch, "cells", "in bytes"),
        ("after-release", launch, "cells", "after this call"),
        ("unwritten-read", launch, "cells", "OLX_MAP_TO"),
        ("stale-read", launch, "cells", "olxMapUpdate"),
        ("left-mapped", ("olxMapEnter", "the entry"), "cells", "olxMapExit"),
    ] {
        let (output, report) = check(&program, kind, &kernels);
        let [finding] = &report["findings"].as_array().unwrap()[..] else { panic!("{kind}: {output:?}") };
        let text = |key: &str| finding[key].as_str().unwrap_or_default();
        assert_eq!([text("kind"), text("construct"), text("variable")], [kind, routine, variable]);
        assert!(
            format!("{}: ", text("site")).ends_with(&place(PROGRAM, mark)) && text("fix").contains(fix),
            "{finding}"
        );
        let is_in_kernel = format!("{}: ", text("accessed_at")).ends_with(&place("checking/c_kernels.c", "the read"));
        assert_eq!(is_in_kernel, routine == launch.0, "{finding}");
    }
}

#[test]
fn a_program_with_graphs_works_and_is_told_what_was_not_checked() {
    let (output, report) = check(&for_offload(), "cpu", &host_kernels());
    assert!(output.stdout.contains(" checks, 0 failed\n"), "{output:?}");
    assert!(report["findings"].as_array().unwrap().iter().all(|finding| finding["severity"] != "error"), "{report}");
    output.says(&["kernels ran on CPU devices, since the program records graphs", "not all checks were made"]);
}

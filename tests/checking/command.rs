//! What `offload check` prints, and how it ends.

use super::check;
use crate::support::{Binary, Clang, offload, repository, run};

/// The manual shows this very output.
#[test]
fn the_manuals_bug_is_found_as_it_says() {
    let (root, manual) = (repository(""), std::fs::read_to_string(repository("docs/check.md")).unwrap());
    let map = format!("-ffile-prefix-map={}/=", root.display());
    let folder = format!("-fdebug-compilation-dir={}", root.display());
    let program =
        Binary::offloading(Clang::V22, repository("examples/stale.c").to_str().unwrap(), &["-O2", &map, &folder]);
    let output = run(offload().args(["check", "--", program.name()]).current_dir(root)).exits(1);
    assert!(manual.contains(&format!("{}{}", output.stdout, output.stderr)), "{}{}", output.stdout, output.stderr);
}

#[test]
fn the_programs_own_ending_is_passed_on() {
    let shell = |script| run(offload().args(["check", "--json", "/dev/stdout", "--", "sh", "-c", script]));
    let output = shell("exit 7").exits(7).says(&["no kernel ran on a device"]);
    assert!(output.stdout.contains(r#""status": 7"#));
    assert!(shell("kill -9 $$").stdout.contains(r#""signal": 9"#));
}

#[test]
fn the_findings_of_several_processes_are_counted_together() {
    let program = Binary::program("checking/twins.c");
    let script = format!("{0} stale; {0} stale", program.name());
    run(offload().args(["check", "--", "sh", "-c", &script]))
        .exits(1)
        .says(&["6 times", "1 error and 0 warnings in 8 kernels"]);
}

#[test]
fn without_debug_information_a_finding_has_an_address() {
    let (output, report) = check(&Binary::offloading(Clang::V22, "checking/twins.c", &["-g0"]), &["stale"]);
    output.exits(1).says(&["binary+0x", "of a mapping of 800 bytes"]);
    assert!(report["findings"][0]["variable"].is_null());
}

#[test]
fn bad_arguments_are_refused_before_the_program_runs() {
    for (arguments, cause) in
        [(["--json", "/none/x"], "cannot create /none/x"), (["--device", "cpu"], "leave out --device")]
    {
        let output = run(offload().arg("check").args(arguments).args(["--", "echo", "ran"])).exits(125).says(&[cause]);
        assert_eq!(output.stdout, "");
    }
}
